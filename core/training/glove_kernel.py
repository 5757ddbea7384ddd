"""GloVe's update (Pennington et al. 2014), for the loss Σ ½ f(X[i, j]) (w[i] · c[j] + b[i] + b̃[j] - log X[i, j])².

Up to LANES cells of one row are stepped together: the row stays in registers, and their arithmetic fills a vector.
"""

from math import e, log2
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.compiled import inlined, kernel
from core.simd import (
    LANES,
    ONE_REGISTER,
    VectorShape,
    dot_lanes,
    exp2,
    load,
    maximum,
    minimum,
    panel_for,
    prefetch,
    prefetch_row,
    splat,
    store,
    total,
    totals,
)

BIAS, SQUARES = 0, 1
SPARE_CELLS = 2 * LANES + 1  # past the last, to be read ahead
_LOG2_E = log2(e)

# A batch's numbers, one lane for each cell, in one array so that the compiler sees that they do not overlap.
_DOT, _SHARE, _WEIGHT, _BIAS, _SQUARES, _G, _STEP, _END = range(0, 8 * LANES, LANES)


class Side(NamedTuple):
    """The words or the contexts."""

    vectors: Floats
    """(rows, padded dim)"""
    scalars: Floats
    """(rows, 2): BIAS, and SQUARES, which is AdaGrad's 1 + Σ (rate · gradient)², as a mean over the row."""


class Cells(NamedTuple):
    """Tile t is the cells in starts[t]:starts[t + 1]. Within it, each row's cells stand together."""

    starts: Longs
    rows: Ids
    columns: Ids
    logs: Floats


class FitConfig(NamedTuple):
    dim: int
    log_x_max: float
    alpha: float
    rate: float


def panels_for(dim: int) -> tuple[tuple[VectorShape, ...], int]:
    """A row cut into equal panels, of which three fit in registers at once, and its padded width."""
    panel, width = panel_for(dim, live_panels=3)
    return (panel,) * (width // (len(panel) * LANES)), width


@kernel
def fit_tile(
    cells: Cells, tile: int, left: Side, right: Side, settings: FitConfig, panels: tuple[VectorShape, ...]
) -> float:
    """Step left[row] and right[column] for each cell, and return their summed loss. `panels` make up one row."""
    (starts, rows, columns, logs), (ws, w_scalars), (cs, c_scalars) = cells, left, right
    panel, stride = panels[0], len(panels[0]) * LANES
    width, per_dim, rate = len(panels) * stride, np.float32(1 / (settings.dim + 1)), np.float32(settings.rate)
    products, lanes = np.zeros(LANES * LANES, np.float32), np.ones(_END, np.float32)
    gradient = np.empty(width, np.float32)
    first, stop, loss = starts[tile], starts[tile + 1], 0.0
    while first < stop:
        i, size, w_norm = _at(rows, first), 0, np.float32(1)
        store(lanes, _SHARE, splat(0, ONE_REGISTER))
        for part in range(0, width, stride):
            w, size = load(ws, i * width + part, panel), 0
            w_norm += total(dot_lanes(w, w))
            while size < min(LANES, stop - first) and _at(rows, first + size) == i:
                j = _at(columns, first + size)
                product = dot_lanes(w, load(cs, j * width + part, panel))
                store(products, size * LANES, product + load(products, size * LANES, ONE_REGISTER) if part else product)
                if not part:
                    lanes[_BIAS + size], lanes[_SQUARES + size] = c_scalars[j, BIAS], c_scalars[j, SQUARES]
                    lanes[_SHARE + size] = 0.5 if i == j else 1  # the diagonal is its own mirror image
                    prefetch_row(cs, _at(columns, first + size + LANES), width)
                size += 1
        prefetch_row(ws, _at(rows, first + size + LANES), width)
        prefetch(logs, first + 8 * LANES)
        store(lanes, _DOT, totals(products, 0) - load(logs, first, ONE_REGISTER))
        store(lanes, _WEIGHT, _weight(load(logs, first, ONE_REGISTER), settings))

        cost, g_sum, bias = np.float32(0), np.float32(0), w_scalars[i, BIAS]
        for m in range(LANES):
            error = lanes[_DOT + m] + bias + lanes[_BIAS + m]
            weighted = lanes[_WEIGHT + m] * lanes[_SHARE + m] * error
            cost += weighted * error
            g = lanes[_G + m] = rate * weighted
            g_sum += g
            # The sum grows before the step is taken, which bounds the step at any rate.
            lanes[_SQUARES + m] += g * g * w_norm * per_dim
            lanes[_STEP + m] = -g / np.sqrt(lanes[_SQUARES + m])
        loss += float(cost) / 2

        g_norm = g_sum * g_sum
        for part in range(0, width, stride):
            w, summed = load(ws, i * width + part, panel), splat(0, panel)
            for m in range(size):
                j = _at(columns, first + m)
                c = load(cs, j * width + part, panel)
                summed += c * splat(lanes[_G + m], panel)
                store(cs, j * width + part, c + w * splat(lanes[_STEP + m], panel))
                if not part:
                    c_scalars[j, BIAS], c_scalars[j, SQUARES] = lanes[_BIAS + m] + lanes[_STEP + m], lanes[_SQUARES + m]
            store(gradient, part, summed)
            g_norm += total(dot_lanes(summed, summed))
        w_scalars[i, SQUARES] += g_norm * per_dim
        step = np.float32(-1) / np.sqrt(w_scalars[i, SQUARES])
        w_scalars[i, BIAS] += step * g_sum
        for part in range(0, width, stride):
            at = i * width + part
            store(ws, at, load(ws, at, panel) + load(gradient, part, panel) * splat(step, panel))
        first += size
    return loss


@inlined
def _at(ids: Ids, cell: int) -> Any:
    # Unsigned, so that indexing skips Python's rule for negative indices.
    return np.uint32(ids[np.uint64(cell)])


@inlined
def _weight(logs: Any, settings: FitConfig) -> Any:
    """f(x) = min(1, (x / x_max) ** alpha), and no less than 2 ** -40, which keeps denormals away."""
    power = (logs - splat(settings.log_x_max, ONE_REGISTER)) * splat(settings.alpha * _LOG2_E, ONE_REGISTER)
    return exp2(maximum(minimum(power, splat(0, ONE_REGISTER)), splat(-40, ONE_REGISTER)))


@kernel
def sort_into_tiles(starts: Longs, columns: Ids, sums: Longs, rows: Longs, places: Ids, out: Cells) -> None:
    """A counting sort by column, mod the number of tiles, which is a power of 2. `out.logs` gets the sums."""
    mask = len(out.starts) - 2
    for column in columns:
        out.starts[(column & mask) + 1] += 1
    for tile in range(mask + 1):
        out.starts[tile + 1] += out.starts[tile]
    free = out.starts.copy()
    for r, row in enumerate(rows):
        for cell in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            column = np.uint32(columns[cell])
            to = np.uint64(free[column & mask])
            free[column & mask] += 1
            out.rows[to], out.columns[to], out.logs[to] = places[row], places[column], sums[cell]

"""The gradient step of every word2vec variant but the full softmax: three small matrix products, held in registers.

A few hidden vectors H meet a list of target rows V. Each pair has a signed weight w, and the loss

    |w| · -log σ(sign(w) · h · v)

so with G = rate · w · σ(-sign(w) · H Vᵀ), the step is H += G V and V += Gᵀ H. Negative sampling's targets are true keys
(w > 0) and negatives (w < 0). Hierarchical softmax's are the nodes on a path, signed by the branch taken.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.compiled import inlined, unsigned
from core.simd import (
    CACHE_LINE,
    LANES,
    ONE_REGISTER,
    VectorShape,
    add_products,
    add_to_rows,
    exp2,
    fold,
    join,
    load,
    load_rows,
    log2,
    maximum,
    minimum,
    prefetch,
    sign_of,
    splat,
    splat_each,
    store,
    total,
)

_HALF = ONE_REGISTER * (LANES // 2)
_LOG2_E, _LN_2 = 1 / log(2), log(2)
_SATURATED = 30  # σ is taken as level past 2 ** ±30, which keeps denormals out of the weights


class Step(NamedTuple):
    """Rows are given by the index of their first element, in one matrix that holds them all."""

    sources: Longs
    """Where each hidden vector is read."""
    sinks: Longs
    """Where its step is added."""
    targets: Longs
    weights: Floats
    """(targets / LANES, tile, LANES). `descend` overwrites it with G."""
    scores: Floats
    """Likewise, room for H Vᵀ."""
    upcoming: Longs
    """Rows that a later step needs, to be prefetched during this one."""


@inlined
def descend(
    matrix: Floats, step: Step, first: int, targets: int, upcoming: int, rate: float, limit: float, tile: VectorShape
) -> float:
    """Step the len(tile) hidden vectors from `first` on, an even number, and the targets, and return the loss.

    The targets are read up to a multiple of LANES; those past the last must be valid rows with weight 0.
    G is scaled down if Σ |G| would pass `limit`: pairs that are stepped at once cannot see each other overshoot.
    """
    width, pairs = matrix.shape[1], -(-targets // LANES) * LANES * len(tile)
    for group in range(0, targets, LANES):
        for m in range(0, len(tile), 2):
            a_low, b_low = _dot_products(matrix, step, first + m, group)
            a_high, b_high = _dot_products(matrix, step, first + m, group + LANES // 2)
            at = group * len(tile) + m * LANES
            store(step.scores, at, join(fold(join(a_low, a_high)), fold(join(b_low, b_high))))

    loss = size = splat(0, ONE_REGISTER)
    for at in range(0, pairs, LANES):
        g, bits = _weigh(load(step.scores, at, ONE_REGISTER), load(step.weights, at, ONE_REGISTER), rate)
        store(step.weights, at, g)
        loss, size = loss + bits, size + sign_of(g, splat(1, ONE_REGISTER))
    if total(size) > limit:
        for at in range(0, pairs, LANES):
            store(step.weights, at, load(step.weights, at, ONE_REGISTER) * splat(limit / total(size), ONE_REGISTER))

    for column in range(0, width, LANES):
        if column % CACHE_LINE == 0:
            for u in range(unsigned(upcoming)):
                prefetch(matrix, step.upcoming[u] + column)
        h, h_step = load_rows(matrix, column, step.sources, first, tile), splat(0, tile)
        for group in range(0, targets, LANES):
            for lane in range(min(LANES, targets - group)):
                at = step.targets[unsigned(group + lane)] + column
                v, g = load(matrix, at, ONE_REGISTER), splat_each(step.weights, group * len(tile) + lane, tile)
                h_step += g * v
                store(matrix, at, add_products(v, g, h))
        add_to_rows(matrix, column, step.sinks, first, h_step)
    return np.float64(total(loss)) * _LN_2


@inlined
def _dot_products(matrix: Floats, step: Step, hidden: int, target: int) -> tuple[Any, Any]:
    """Of two hidden vectors with LANES / 2 targets, each product still in two lanes."""
    with_a = with_b = splat(0, _HALF)
    a, b = step.sources[unsigned(hidden)], step.sources[unsigned(hidden + 1)]
    for column in range(0, matrix.shape[1], LANES):
        v = load_rows(matrix, column, step.targets, target, _HALF)
        with_a += v * load(matrix, a + column, ONE_REGISTER)
        with_b += v * load(matrix, b + column, ONE_REGISTER)
    return fold(with_a), fold(with_b)


@inlined
def _weigh(scores: Any, w: Any, rate: float) -> tuple[Any, Any]:
    """G, and the loss in bits, for one register of pairs. A NaN score gives a NaN loss."""
    zero, one = splat(0, ONE_REGISTER), splat(1, ONE_REGISTER)
    against = sign_of(splat(_LOG2_E, ONE_REGISTER), w) * (zero - scores)
    bounded = minimum(maximum(against, splat(-_SATURATED, ONE_REGISTER)), splat(_SATURATED, ONE_REGISTER))
    odds = exp2(bounded)  # of being wrong
    bits = log2(one + odds) + maximum(zero, against - bounded)
    return splat(rate, ONE_REGISTER) * w * odds / (one + odds), sign_of(w, one) * bits

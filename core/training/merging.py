"""What shards changed in one round, and how their changes become one.

A row's changes dᵢ are summed, and the sum is scaled by min(1, c · Σ‖dᵢ‖² / ‖Σdᵢ‖²). Shards that learnt different things
have orthogonal changes, which all count in full; shards that learnt the same thing have theirs averaged.

Every example pulls an input row along the mean output vector, and an output row along the mean input vector. All
shards agree about that direction, so it is scaled apart, with c = 1; together with the rest, it would hold them back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from core.arrays import Floats, Ids, Longs
from core.compiled import inlined, kernel

Halves = NDArray[np.uint16]
"""bfloat16, the upper half of a float32: its range, at half the bytes."""

STRETCH = 1.3
"""Word2vec's c for the rest: an agreed change is stretched by so much, which is stable below 2."""
_PARTNERS = {"input": "output", "output": "input"}
_SAMPLED_ROWS = 3000


class Change(NamedTuple):
    """The rows of one matrix that changed, and by how much."""

    rows: Ids
    deltas: Halves
    """(len(rows), width)"""


Spaced = tuple[Floats, int]
"""A matrix with padded rows, as flat memory and the distance between rows, so that its loops are vectorised."""

State = dict[str, Floats]
Changes = dict[str, Change]


def changes_since(base: State, state: State, part: int, parts: int) -> Changes:
    """The rows that differ, among those equal to `part` mod `parts`."""
    changes = {}
    for name, matrix in state.items():
        rows = np.arange(part, len(matrix), parts, dtype=np.int32)
        deltas = np.empty((len(rows), matrix.shape[1]), np.uint16)
        size = _subtract(_spaced(matrix), _spaced(base[name]), rows, deltas)
        changes[name] = Change(rows[:size], deltas[:size])
    return changes


def merge(shards: Sequence[Changes], base: State, stretch: float = 1) -> Changes:
    """One change to `base` from those of all shards. `stretch` is c."""
    return {
        name: _merge([changes[name] for changes in shards], _common_direction(base, name), stretch)
        for name in shards[0]
    }


def apply(changes: Changes, base: State, state: State) -> None:
    """Add the changes to `base`, and set the same rows of `state` to the result. The two may be one."""
    for name, (rows, deltas) in changes.items():
        _add(rows, deltas, _spaced(base[name]), _spaced(state[name]))


def size_of(changes: Changes) -> int:
    return sum(rows.nbytes + deltas.nbytes for rows, deltas in changes.values())


def _spaced(matrix: Floats) -> Spaced:
    pitch = matrix.strides[0] // 4
    return as_strided(matrix, ((len(matrix) - 1) * pitch + matrix.shape[1],), (4,)), pitch


def _common_direction(base: State, name: str) -> Floats:
    """Of unit length, or zero for a matrix that has none."""
    if name not in _PARTNERS:
        return np.zeros(base[name].shape[1], np.float32)
    mean = base[_PARTNERS[name]][:_SAMPLED_ROWS].mean(axis=0)
    return np.asarray(mean / (np.linalg.norm(mean) or 1), np.float32)


def _merge(changes: list[Change], direction: Floats, stretch: float) -> Change:
    rows = np.flatnonzero(np.bincount(np.concatenate([change.rows for change in changes]))).astype(np.int32)
    sums, squares = np.zeros((len(rows), len(direction)), np.float32), np.zeros((len(rows), 2), np.float32)
    for change in changes:
        _accumulate(np.searchsorted(rows, change.rows), change.deltas, direction, sums, squares)
    deltas = np.empty(sums.shape, np.uint16)
    _scale(sums, squares, direction, np.float32(stretch), deltas)
    return Change(rows, deltas)


@kernel
def _subtract(matrix: Spaced, base: Spaced, rows: Ids, deltas: Halves) -> int:
    size = 0
    for row in rows:
        now, before, changed = _row(matrix, row), _row(base, row), False
        for k in range(deltas.shape[1]):
            deltas[size, k] = _halved(now[k] - before[k])
            changed |= now[k] != before[k]
        rows[size] = row
        size += changed
    return size


@kernel
def _accumulate(places: Longs, deltas: Halves, direction: Floats, sums: Floats, squares: Floats) -> None:
    """`squares` is (rows, 2): Σ‖dᵢ‖² along `direction`, and across it."""
    for r, place in enumerate(places):
        square = along = np.float32(0)
        for k in range(deltas.shape[1]):
            delta = _whole(deltas[r, k])
            sums[place, k] += delta
            square += delta * delta
            along += delta * direction[k]
        squares[place, 0] += along * along
        squares[place, 1] += square - along * along


@kernel
def _scale(sums: Floats, squares: Floats, direction: Floats, stretch: np.float32, deltas: Halves) -> None:
    for r in range(len(sums)):
        square = along = np.float32(0)
        for k in range(sums.shape[1]):
            square += sums[r, k] * sums[r, k]
            along += sums[r, k] * direction[k]
        scale_along = _at_most_one(squares[r, 0], along * along)
        scale_across = _at_most_one(stretch * squares[r, 1], square - along * along)
        for k in range(sums.shape[1]):
            deltas[r, k] = _halved(scale_across * sums[r, k] + (scale_along - scale_across) * along * direction[k])


@inlined
def _at_most_one(numerator: np.float32, denominator: np.float32) -> np.float32:
    return numerator / denominator if denominator > numerator > 0 else np.float32(1)


@kernel
def _add(rows: Ids, deltas: Halves, base: Spaced, matrix: Spaced) -> None:
    for r, row in enumerate(rows):
        now, before = _row(matrix, row), _row(base, row)
        for k in range(deltas.shape[1]):
            before[k] += _whole(deltas[r, k])
        for k in range(deltas.shape[1]):
            now[k] = before[k]


@kernel
def _row(matrix: Spaced, row: int) -> Floats:
    return matrix[0][row * matrix[1] :]


@inlined
def _halved(value: float) -> np.uint16:
    return np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@inlined
def _whole(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)

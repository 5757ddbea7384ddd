"""What shards changed in one round, and how their changes become one.

A row's changes dᵢ are summed, and the sum is scaled by min(1, Σ‖dᵢ‖² / ‖Σdᵢ‖²). Shards that learnt different things
have orthogonal changes, which all count in full; shards that learnt the same thing have theirs averaged.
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


class Change(NamedTuple):
    """To one matrix."""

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


def merge(shards: Sequence[Changes]) -> Changes:
    return {name: _merge([changes[name] for changes in shards]) for name in shards[0]}


def apply(changes: Changes, base: State, state: State) -> None:
    """Add the changes to `base`, and set the same rows of `state` to the result. The two may be one."""
    for name, (rows, deltas) in changes.items():
        _add(rows, deltas, _spaced(base[name]), _spaced(state[name]))


def size_of(changes: Changes) -> int:
    return sum(rows.nbytes + deltas.nbytes for rows, deltas in changes.values())


def _spaced(matrix: Floats) -> Spaced:
    pitch = matrix.strides[0] // 4
    return as_strided(matrix, ((len(matrix) - 1) * pitch + matrix.shape[1],), (4,)), pitch


def _merge(changes: list[Change]) -> Change:
    rows = np.flatnonzero(np.bincount(np.concatenate([change.rows for change in changes]))).astype(np.int32)
    sums, squares = np.zeros((len(rows), changes[0].deltas.shape[1]), np.float32), np.zeros(len(rows), np.float32)
    for change in changes:
        _accumulate(np.searchsorted(rows, change.rows), change.deltas, sums, squares)
    deltas = np.empty(sums.shape, np.uint16)
    _scale(sums, squares, deltas)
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
def _accumulate(places: Longs, deltas: Halves, sums: Floats, squares: Floats) -> None:
    for r, place in enumerate(places):
        square = np.float32(0)
        for k in range(deltas.shape[1]):
            delta = _whole(deltas[r, k])
            sums[place, k] += delta
            square += delta * delta
        squares[place] += square


@kernel
def _scale(sums: Floats, squares: Floats, deltas: Halves) -> None:
    for r in range(len(sums)):
        square = np.float32(0)
        for k in range(sums.shape[1]):
            square += sums[r, k] * sums[r, k]
        scale = squares[r] / square if square > squares[r] else np.float32(1)
        for k in range(sums.shape[1]):
            deltas[r, k] = _halved(scale * sums[r, k])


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

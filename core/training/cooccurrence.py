"""How often keys occur near each other: X[i, j] = Σ 1 / distance.

X is symmetric, so only the cells with j ≤ i are kept. The corpus is taken a segment at a time and indexed by key, so
that each row is summed in one dense array: no hashing and no sorting. Sums are integers, and a row's cells stand in
order of first occurrence, so neither memory nor threads change the result.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from core.arrays import Ids, Longs
from core.compiled import inlined, kernel
from core.params import GloveParams
from core.progress import Tick
from core.simd import prefetch
from core.threads import thread_map
from core.training.spill import Spilled, SpillStore
from core.training.trainer import TrainingTask

UNIT = 32 * 720_720  # stands for 1; every distance up to 16 divides it
_BREAK = -1  # between lines
_INDEX_BYTES = 12  # for each token of a segment
_CELL_BYTES = 48  # for each cell of a band, while it is being worked on
_LONGEST_SEGMENT = 1 << 25
_LOOKAHEAD = 16  # occurrences


class Counts(NamedTuple):
    """Some rows of X. Row r's cells are those in starts[r]:starts[r + 1]."""

    starts: Longs
    columns: Ids
    sums: Longs
    """In units of 1 / UNIT."""


class Occurrences(NamedTuple):
    """A segment of the corpus, in pieces. Key i occurs in piece p at places[p, starts[p, i]:starts[p, i + 1]]."""

    keys: Ids
    """(pieces, room): the model's row for each token, and _BREAK around each line."""
    places: Ids
    starts: Ids


def bands_of(task: TrainingTask[GloveParams], stripes: int, memory: int) -> list[range]:
    """Every row once, in groups that all threads can work on within `memory`. A band's rows are equal mod `stripes`."""
    most = _most_cells(np.arange(len(task.vocabulary)), task.vocabulary.counts, task.params.window)
    room = max(len(most), memory // (task.params.threads * _CELL_BYTES))
    bands = []
    for stripe in range(stripes):
        rows = range(stripe, len(most), stripes)
        cuts = np.flatnonzero(np.diff(np.cumsum(most[stripe::stripes]) // room)) + 1
        bands += [rows[start:stop] for start, stop in pairwise([0, *cuts.tolist(), len(rows)])]
    return [band for band in bands if band]


def count(
    task: TrainingTask[GloveParams], bands: Sequence[range], memory: int, spill: SpillStore, tick: Tick
) -> list[Spilled[Counts]]:
    """The counts of each band, using `memory` for the index."""
    segment = min(_LONGEST_SEGMENT, max(len(task.vocabulary), memory // _INDEX_BYTES))
    segments = max(1, -(-len(task.tokens) // segment))
    marks = np.linspace(0, len(task.tokens), segments + 1).astype(int).tolist()
    weights = np.rint(UNIT / np.arange(1, task.params.window + 1)).astype(np.int64)
    piles: list[list[Spilled[Counts]]] = [[] for _ in bands]

    def count_segment(number: int) -> None:
        index = _index(task, marks[number], marks[number + 1])
        occurrences = np.diff(index.starts).sum(axis=0)

        def count_band(thread: int, band: int) -> None:
            rows, pile = np.array(bands[band], np.int64), piles[band]
            room = _most_cells(rows, occurrences[rows], task.params.window).sum()
            counts = _room_for(len(rows), room)
            _count_rows(index, rows, weights, np.zeros(len(occurrences) + 1, np.int64), counts)
            counts = _trimmed(counts)
            # As in a merge sort, like is added to like, so that a cell is read again only a few times.
            while pile and (number == segments - 1 or len(pile[-1]().columns) <= 2 * len(counts.columns)):
                counts = add(pile.pop()(), counts, len(occurrences))
            pile.append(spill.put(counts))

        thread_map(count_band, range(len(bands)), task.params.threads, lambda done: tick((number + done) / segments))

    for number in range(segments):
        count_segment(number)
    return [counts for (counts,) in piles]


def add(first: Counts, second: Counts, size: int) -> Counts:
    """The sum of two counts of the same rows, in a vocabulary of this size."""
    both = _room_for(len(first.starts) - 1, len(first.columns) + len(second.columns))
    _add_rows((_writable(first), _writable(second)), np.zeros(size, np.int64), both)
    return _trimmed(both)


def _most_cells(rows: Longs, occurrences: Longs, window: int) -> Longs:
    return np.minimum(rows + 1, 2 * window * occurrences)


def _room_for(rows: int, cells: int) -> Counts:
    return Counts(np.zeros(rows + 1, np.int64), np.empty(cells + 1, np.int32), np.empty(cells, np.int64))


def _trimmed(counts: Counts) -> Counts:
    for array in counts.columns, counts.sums:
        array.resize(counts.starts[-1], refcheck=False)  # in place
    return counts


def _writable(counts: Counts) -> Counts:
    """Dask hands over read-only arrays, for which Numba would compile a second time."""
    return Counts._make(np.require(array, requirements="W") for array in counts)


def _index(task: TrainingTask[GloveParams], start: int, stop: int) -> Occurrences:
    size, window = len(task.vocabulary), task.params.window
    pieces = min(task.params.threads, 1 + (stop - start) // (4 * size))  # each piece has a table of all keys
    marks = np.linspace(start, stop, pieces + 1).astype(int)
    longest = np.diff(marks).max()
    room = 2 * (longest + window + 1)  # every token may be a line
    index = Occurrences(*(np.zeros((pieces, width), np.int32) for width in (room, longest + _LOOKAHEAD, size + 2)))
    tokens, offsets, rows = task.tokens.view(), task.offsets.view(), task.rows.view()
    tokens.flags.writeable = offsets.flags.writeable = rows.flags.writeable = False

    def index_piece(thread: int, piece: int) -> None:
        first, last = marks[piece : piece + 2]
        if first < last:
            line = int(np.searchsorted(offsets, first, side="right")) - 1
            keys, places, starts = (array[piece] for array in index)
            _index_piece(tokens, offsets[line:], rows, first, last, window, keys, places, starts)

    thread_map(index_piece, range(pieces), pieces, lambda done: None)
    return index


@kernel
def _index_piece(
    tokens: Ids, offsets: Longs, rows: Ids, start: int, stop: int, window: int, keys: Ids, places: Ids, starts: Ids
) -> None:
    """A counting sort of the tokens in start:stop. A line that is cut keeps a window of context on either side."""
    first = window + 1
    size, place = first, start - 1
    while size > 1 and place >= offsets[0]:
        keys[size - 1] = rows[tokens[place]]
        size -= keys[size - 1] >= 0
        place -= 1
    keys[size - 1] = _BREAK

    size, line = first, 1
    for place in range(start, stop):
        if place == offsets[line]:
            keys[size] = _BREAK
            size, line = size + 1, line + 1
        keys[size] = rows[np.uint32(tokens[place])]
        size += keys[size] >= 0

    last, place = size, stop
    while size < last + window and place < offsets[line]:
        keys[size] = rows[tokens[place]]
        size += keys[size] >= 0
        place += 1
    keys[size] = _BREAK

    for place in range(first, last):
        starts[keys[place] + 2] += keys[place] >= 0
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for place in range(first, last):
        key = keys[place]
        if key != _BREAK:
            places[starts[key + 1]] = place
            starts[key + 1] += 1


@kernel
def _count_rows(index: Occurrences, rows: Longs, weights: Longs, dense: Longs, out: Counts) -> None:
    columns, cells = out.columns, np.uint64(0)
    for r, row in enumerate(rows):
        spare = np.uint32(row + 1)  # takes what lies above the diagonal, and never looks new
        dense[spare] = 1
        for piece in range(len(index.keys)):
            keys, places = index.keys[piece], index.places[piece]
            for occurrence in range(index.starts[piece, row], index.starts[piece, row + 1]):
                for offset in (-len(weights), 0, len(weights)):
                    prefetch(keys, places[occurrence + _LOOKAHEAD] + offset)
                for direction in (-1, 1):
                    place = np.int64(places[occurrence])
                    for distance in range(len(weights)):
                        place += direction
                        key = keys[np.uint64(place)]
                        if key == _BREAK:
                            break
                        cells = _tally(min(np.uint32(key), spare), weights[distance], dense, columns, cells)
        dense[spare] = 0
        _close_row(r, cells, dense, out)


@kernel
def _add_rows(parts: tuple[Counts, Counts], dense: Longs, out: Counts) -> None:
    cells = np.uint64(0)
    for r in range(len(out.starts) - 1):
        for starts, columns, sums in parts:
            for cell in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
                cells = _tally(np.uint32(columns[cell]), sums[cell], dense, out.columns, cells)
        _close_row(r, cells, dense, out)


@inlined
def _tally(column: np.uint32, amount: int, dense: Longs, columns: Ids, cells: np.uint64) -> np.uint64:
    """Add to the open row, and list the column if it is new, without a branch."""
    before = dense[column]
    dense[column] = before + amount
    columns[cells] = column
    return cells + np.uint64(before == 0)


@inlined
def _close_row(r: int, cells: np.uint64, dense: Longs, out: Counts) -> None:
    for cell in range(np.uint64(out.starts[r]), cells):
        column = np.uint32(out.columns[cell])
        out.sums[cell], dense[column] = dense[column], 0
    out.starts[r + 1] = cells

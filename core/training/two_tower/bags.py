"""Bags of weighted rows: what a history, an item or a text is to the model. Plain NumPy, so the API may import it."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.arrays import Floats, Ids, Longs

Integers = NDArray[np.integer[Any]]


class Bags(NamedTuple):
    """Bag b is rows[offsets[b]:offsets[b + 1]], each with its weight. A row may stand twice, and a bag be empty."""

    offsets: Longs
    rows: Ids
    weights: Floats

    @classmethod
    def of(cls, lengths: Integers, rows: Integers, weights: NDArray[Any] | None = None) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=offsets[1:])
        weights = np.ones(len(rows), np.float32) if weights is None else weights
        return cls(offsets, rows.astype(np.int32, copy=False), weights.astype(np.float32, copy=False))

    @classmethod
    def of_lists(cls, lists: Iterable[Sequence[int]]) -> Self:
        lengths, rows = array("q"), array("i")
        for some in lists:
            lengths.append(len(some))
            rows.extend(some)
        return cls.of(np.array(lengths, np.int64), np.array(rows, np.int32))

    @classmethod
    def of_matrix(cls, matrix: csr_array) -> Self:
        return cls.of(np.diff(matrix.indptr), matrix.indices, matrix.data)

    @classmethod
    def singles(cls, rows: Integers) -> Self:
        return cls(np.arange(len(rows) + 1), rows.astype(np.int32, copy=False), np.ones(len(rows), np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Bags"]) -> Self:
        """The bags of all parts, one after another."""
        return cls.of(*map(np.concatenate, zip(*((p.lengths, p.rows, p.weights) for p in parts), strict=True)))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Longs:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Ids:
        """The bag of each entry."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    @property
    def ages(self) -> Ids:
        """How many entries follow each entry in its bag."""
        return (np.repeat(self.offsets[1:] - 1, self.lengths) - np.arange(len(self.rows))).astype(np.int32)

    def firsts(self) -> NDArray[np.bool_]:
        """Whether each entry is its bag's first with that row."""
        return _firsts(self.owners, self.rows)

    def lasts(self) -> NDArray[np.bool_]:
        return _firsts(self.owners[::-1], self.rows[::-1])[::-1]

    def heaviest(self, most: int) -> "Bags":
        """The same bags, with at most so many entries each."""
        kept = np.ones(len(self.rows), np.bool_)
        for start, stop in pairwise(self.offsets.tolist()):
            if stop - start > most:
                kept[start + self.weights[start:stop].argpartition(-most)[:-most]] = False
        return self.where(kept)

    def of_unit_length(self) -> "Bags":
        """The same bags, scaled so that the squares of each one's weights sum to 1."""
        owners = self.owners
        lengths = np.sqrt(np.bincount(owners, self.weights**2, self.size)).astype(np.float32)
        return self._replace(weights=self.weights / lengths[owners])

    def of_unit_sum(self) -> "Bags":
        """The same bags, scaled so that each one's weights sum to 1."""
        owners = self.owners
        totals = np.bincount(owners, self.weights, self.size).astype(np.float32)
        return self._replace(weights=np.asarray(self.weights / totals[owners], np.float32))

    def take(self, bags: Integers) -> "Bags":
        starts, stops = self.offsets[bags], self.offsets[bags + 1]
        entries = ranges(starts, stops)
        return Bags.of(stops - starts, self.rows[entries], self.weights[entries])

    def where(self, kept: NDArray[np.bool_]) -> "Bags":
        """The same bags, with only these entries."""
        return Bags(np.searchsorted(np.flatnonzero(kept), self.offsets), self.rows[kept], self.weights[kept])

    def matrix(self, height: int) -> csr_array:
        """(bags, height), for a table of that many rows."""
        return csr_array((self.weights, self.rows, self.offsets), (self.size, height), copy=True)

    def sums(self, table: Floats) -> Floats:
        """(bags, dim): Σ weight · table[row]."""
        return np.asarray(self.matrix(len(table)) @ table)


def _firsts(owners: Ids, rows: Ids) -> NDArray[np.bool_]:
    first = np.zeros(len(rows), np.bool_)
    first[np.unique(owners.astype(np.int64) << 32 | rows, return_index=True)[1]] = True
    return first


def ranges(starts: Integers, stops: Integers) -> Longs:
    """range(start, stop) for each pair, one after another."""
    lengths = stops - starts
    shifts: Longs = (stops - lengths.cumsum()).repeat(lengths)
    return shifts + np.arange(len(shifts))

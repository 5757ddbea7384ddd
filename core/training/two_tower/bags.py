"""Bags of weighted rows: what a history, an item or a text is to the model. Plain NumPy, so the API may import it."""

from collections.abc import Sequence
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
        np.cumsum(lengths, out=offsets[1:])
        weights = np.ones(len(rows), np.float32) if weights is None else weights
        return cls(offsets, rows.astype(np.int32, copy=False), weights.astype(np.float32, copy=False))

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[int]]) -> Self:
        rows = np.array([row for rows in lists for row in rows], np.int32)
        return cls.of(np.array([len(rows) for rows in lists], np.int64), rows)

    @classmethod
    def of_matrix(cls, matrix: csr_array) -> Self:
        return cls.of(np.diff(matrix.indptr), matrix.indices, matrix.data)

    @classmethod
    def singles(cls, rows: Integers) -> Self:
        return cls.of(np.ones(len(rows), np.int64), rows)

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


def ranges(starts: Integers, stops: Integers) -> Longs:
    """range(start, stop) for each pair, one after another."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())

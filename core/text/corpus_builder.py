"""A corpus as it is written: ids in order of first sight, until `finish` puts the most frequent key first."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.arrays import Ids, Longs
from core.compiled import kernel
from core.text.interning import KeyTable
from core.vocabulary import Vocabulary

T = TypeVar("T")

_HEADER_BYTES = 128


class ArrayFile:
    """A .npy file of one dimension, whose length is not known in advance."""

    def __init__(self, path: Path, dtype: type) -> None:
        self._path, self._dtype = path, np.dtype(dtype)
        path.write_bytes(b"")

    def write(self, start: int, values: NDArray[Any]) -> None:
        with self._path.open("r+b") as file:
            file.seek(_HEADER_BYTES + start * self._dtype.itemsize)
            file.write(values.data)

    def mapped(self, size: int) -> NDArray[Any]:
        """The first `size` values, to be changed in place. The others are discarded."""
        header = io.BytesIO()
        fields = {"descr": self._dtype.str, "fortran_order": False, "shape": (size,)}
        np.lib.format.write_array_header_1_0(header, fields)
        with self._path.open("r+b") as file:
            file.write(header.getvalue())
        os.truncate(self._path, _HEADER_BYTES + size * self._dtype.itemsize)
        return np.load(self._path.resolve(), mmap_mode="r+")  # type: ignore[no-any-return]


class CorpusBuilder:
    def __init__(self, folder: Path, threads: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.threads = threads
        self.table = KeyTable()
        self.token_file = ArrayFile(folder / "tokens.npy", np.int32)
        self._offset_file = ArrayFile(folder / "offsets.npy", np.int64)
        self._offset_file.write(0, np.zeros(1, np.int64))
        self.size = self.lines = self._line_start = 0

    def reserve(self, size: int, breaks: Longs) -> int:
        """Make room for a block of tokens, which any thread may then write. Returns its place."""
        ends = breaks + self.size
        ends = ends[np.diff(ends, prepend=self._line_start) > 0]
        self._offset_file.write(self.lines + 1, ends)
        self._line_start = int(ends[-1]) if len(ends) else self._line_start
        self.lines += len(ends)
        self.size += size
        return self.size - size

    def arrays(self) -> tuple[Ids, Longs]:
        return self.token_file.mapped(self.size), self._offset_file.mapped(self.lines + 1)

    def each_share(self, work: Callable[[Ids, Longs], T]) -> list[T]:
        """Call work(tokens, offsets of some lines) on each thread."""
        tokens, offsets = map(np.asarray, self.arrays())
        shares = min(self.threads, 1 + self.size // (8 * len(self.table) + 1))  # each has arrays of the table's size
        bounds = np.searchsorted(offsets, np.arange(shares + 1) * self.size // shares)
        with ThreadPoolExecutor(shares) as pool:
            return list(pool.map(lambda lines: work(tokens, offsets[lines[0] : lines[1] + 1]), pairwise(bounds)))

    def count(self) -> tuple[Longs, Longs]:
        """For each key, its tokens and the lines that hold it."""
        totals, lock = np.zeros((len(self.table), 2), np.int64), Lock()

        def count_share(tokens: Ids, offsets: Longs) -> None:
            seen = np.zeros((len(self.table), 3), np.int64)
            _count(tokens, offsets, seen)
            with lock:
                np.add(totals, seen[:, :2], out=totals)

        self.each_share(count_share)
        return totals[:, 0], totals[:, 1]

    def finish(self) -> Vocabulary:
        """Renumber the tokens by count, with ties in order of first sight."""
        counts, documents = self.count()
        used = np.flatnonzero(counts)
        order = np.sort(used - counts[used] * len(counts)) % max(1, len(counts))  # far quicker than a stable argsort
        ranks = np.zeros(len(counts), np.int32)
        ranks[order] = np.arange(len(order))
        self.each_share(lambda tokens, offsets: renumber(tokens[offsets[0] : offsets[-1]], ranks))
        return Vocabulary(self.table.keys(order), counts[order], documents[order])


@kernel
def renumber(ids: Ids, numbers: Ids) -> None:
    for at in range(len(ids)):
        ids[at] = numbers[np.uint32(ids[at])]


@kernel
def _count(tokens: Ids, offsets: Longs, seen: Longs) -> None:
    """seen: (keys, 3), each key's tokens, its lines, and the last of those."""
    for line in range(1, len(offsets)):
        for at in range(offsets[line - 1], offsets[line]):
            key = np.uint32(tokens[np.uint64(at)])
            seen[key, 0] += 1
            seen[key, 1] += seen[key, 2] != line
            seen[key, 2] = line

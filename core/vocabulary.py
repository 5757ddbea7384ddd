"""Keys and their counts, as flat arrays: mapped from disk at once, and shared between processes."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice, pairwise
from typing import Annotated, Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from core.arrays import Axes, Bytes, Longs

_PAGE_KEYS = 512  # looked up together; where two checksums collide, the page is looked up key by key
_FEW_KEYS = 32  # which are found sooner one by one


@dataclass(frozen=True, eq=False)
class Keys:
    """Distinct strings in a fixed order. Key i is the UTF-8 in text[offsets[i]:offsets[i + 1]]."""

    text: Bytes
    offsets: Longs
    by_hash: NDArray[np.uint64]
    """crc32(key) << 32 | row, sorted."""

    @classmethod
    def of(cls, keys: Iterable[str]) -> Self:
        return cls.of_utf8([key.encode() for key in keys])

    @classmethod
    def of_utf8(cls, keys: Sequence[bytes]) -> Self:
        offsets = np.zeros(len(keys) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, keys), np.int64, len(keys)), out=offsets[1:])
        hashes = np.fromiter(map(crc32, keys), np.uint64, len(keys))
        by_hash = np.sort(hashes << np.uint64(32) | np.arange(len(keys), dtype=np.uint64))
        return cls(np.frombuffer(b"".join(keys), np.uint8), offsets, by_hash)

    def take(self, rows: NDArray[np.integer[Any]]) -> "Keys":
        """The keys at these distinct rows, in that order."""
        text, offsets = self._gather(rows)
        hashes = np.empty(len(self), np.uint64)
        hashes[self.by_hash.astype(np.uint32)] = self.by_hash >> np.uint64(32) << np.uint64(32)
        return Keys(text, offsets, np.sort(hashes[rows] | np.arange(len(rows), dtype=np.uint64)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> str:
        text, offsets, _ = self._views
        return str(text[offsets[row] : offsets[row + 1]], "utf-8")

    def __iter__(self) -> Iterator[str]:
        text = self.text.tobytes()
        return (text[start:stop].decode() for start, stop in pairwise(self.offsets.tolist()))

    def __contains__(self, key: str) -> bool:
        return self.find(key) is not None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # The cached memoryviews cannot travel between Dask workers.
        return Keys, (self.text, self.offsets, self.by_hash)

    def find(self, key: str) -> int | None:
        """The row of exactly this key."""
        text, offsets, by_hash = self._views
        wanted = key.encode(errors="surrogatepass")
        checksum = crc32(wanted)
        for place in range(bisect_left(by_hash, checksum << 32), len(by_hash)):
            found, row = divmod(by_hash[place], 1 << 32)
            if found != checksum:
                break
            if text[offsets[row] : offsets[row + 1]] == wanted:
                return row
        return None

    def rows_of(self, keys: Iterable[str]) -> Longs:
        """The row of each key, or -1."""
        unread = iter(keys)
        pages = iter(lambda: list(islice(unread, _PAGE_KEYS)), [])
        return np.concatenate([np.empty(0, np.int64), *map(self._rows_of_page, pages)])

    def _rows_of_page(self, keys: list[str]) -> Longs:
        if len(self) and len(keys) > _FEW_KEYS:
            encoded = [key.encode("utf-8", "surrogatepass") for key in keys]
            hashes = np.fromiter(map(crc32, encoded), np.uint64, len(keys))
            entries = self.by_hash.take(np.searchsorted(self.by_hash, hashes << np.uint64(32)), mode="clip")
            hit = entries >> np.uint64(32) == hashes
            rows = np.where(hit, entries.astype(np.uint32).astype(np.int64), -1)
            # Equal checksums nearly always mean equal keys, which one comparison confirms for them all.
            wanted, (text, offsets) = list(compress(encoded, hit.tolist())), self._gather(rows[hit])
            if text.tobytes() == b"".join(wanted) and np.diff(offsets).tolist() == list(map(len, wanted)):
                return rows
        return np.fromiter((-1 if (row := self.find(key)) is None else row for key in keys), np.int64)

    def starting_with(self, prefix: str) -> Longs:
        """The rows of the keys with this prefix, in order."""
        wanted = prefix.encode(errors="surrogatepass")
        rows = np.flatnonzero(np.diff(self.offsets) >= len(wanted))
        for place, byte in enumerate(wanted):
            rows = rows[self.text[self.offsets[rows] + place] == byte]
        return rows

    def _gather(self, rows: NDArray[np.integer[Any]]) -> tuple[Bytes, Longs]:
        """The text of these rows' keys, and its offsets."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        return self.text[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])], offsets

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview, memoryview]:
        # Indexing a memoryview is several times faster than indexing an array.
        return self.text.data, self.offsets.data, self.by_hash.data


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Keys as counted in a corpus, most frequent first."""

    keys: Keys
    counts: Annotated[Longs, Axes("counted")]
    documents: Annotated[Longs, Axes("counted")]
    """How many lines hold each key."""

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: NDArray[np.integer[Any]]) -> "Vocabulary":
        return Vocabulary(self.keys.take(rows), self.counts[rows], self.documents[rows])

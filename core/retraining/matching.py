"""Which keys two versions share."""

from functools import cached_property

import numpy as np

from core.arrays import Bytes, Longs
from core.embedding import Embedding
from core.vocabulary import Keys

_BLOCK = 1 << 16


class SharedKeys:
    """Two embeddings, and where each one's keys stand in the other."""

    def __init__(self, old: Embedding, new: Embedding) -> None:
        self.old, self.new = old, new
        self.to_new = matching_rows(old.keys, new.keys)
        """(len(old),): each old key's row in `new`, or -1."""

    @cached_property
    def to_old(self) -> Longs:
        """(len(new),): each new key's row in `old`, or -1."""
        rows = np.full(len(self.new), -1)
        kept = np.flatnonzero(self.to_new >= 0)
        rows[self.to_new[kept]] = kept
        return rows

    @property
    def vocabulary_overlap(self) -> float:
        """The share of the old keys that `new` has too."""
        return float(np.mean(self.to_new >= 0))

    @cached_property
    def ranked(self) -> Longs:
        """The old rows of the shared keys: first those that are most frequent in both versions, and so best trained."""
        rows = np.flatnonzero(self.to_new >= 0)
        return rows[np.argsort(np.maximum(rows, self.to_new[rows]), kind="stable")]

    def with_vectors(self, old_rows: Longs) -> Longs:
        """Those of these shared keys whose vector is not zero in either version."""
        return np.concatenate(
            [
                rows[self.old.vectors[rows].any(axis=1) & self.new.vectors[self.to_new[rows]].any(axis=1)]
                for rows in in_blocks(old_rows)
            ]
        )

    def most_frequent(self, limit: int) -> Longs:
        """The old rows of the first `limit` of `ranked`, less any without a vector."""
        return self.with_vectors(self.ranked[:limit])


def in_blocks(rows: Longs, size: int = 500) -> list[Longs]:
    """At least one block, of at least `size` rows if there are that many. It bounds the vectors in memory at once."""
    return np.array_split(rows, max(1, len(rows) // size))


def matching_rows(keys: Keys, other: Keys) -> Longs:
    """`other.rows_of(keys)`, in array operations: many times faster, and other threads run meanwhile."""
    rows = np.full(len(keys), -1)
    for start in range(0, len(keys), _BLOCK):
        entries = keys.by_hash[start : start + _BLOCK]
        places = np.searchsorted(other.by_hash, entries >> np.uint64(32) << np.uint64(32))
        candidates = other.by_hash[np.minimum(places, len(other) - 1)]
        same_hash = (entries ^ candidates) >> np.uint64(32) == 0
        ours, theirs = (side[same_hash].astype(np.uint32).astype(np.int64) for side in (entries, candidates))
        same_text = _equal(keys, ours, other, theirs)
        rows[ours[same_text]] = theirs[same_text]
        rows[ours[~same_text]] = other.rows_of(keys[row] for row in ours[~same_text].tolist())  # collisions
    return rows


def _equal(keys: Keys, rows: Longs, other: Keys, other_rows: Longs) -> np.typing.NDArray[np.bool_]:
    lengths = keys.offsets[rows + 1] - keys.offsets[rows]
    equal: np.typing.NDArray[np.bool_] = lengths == other.offsets[other_rows + 1] - other.offsets[other_rows]
    pair = np.repeat(np.arange(len(rows)), lengths * equal)
    within = np.arange(len(pair)) - (np.cumsum(lengths * equal) - lengths)[pair]

    def text(of: Keys, at: Longs) -> Bytes:
        return np.asarray(of.text[of.offsets[at][pair] + within])

    equal[pair[text(keys, rows) != text(other, other_rows)]] = False
    return equal

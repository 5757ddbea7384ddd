"""Which keys two versions share."""

import numpy as np

from core.arrays import Bytes, Longs
from core.embedding import Embedding
from core.vocabulary import Keys

_BLOCK = 1 << 16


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


def leading_pairs(old: Embedding, new: Embedding, new_rows: Longs, limit: int) -> tuple[Longs, Longs]:
    """The rows, in each version, of the shared keys that are most frequent in both, and so best trained."""
    old_rows = np.flatnonzero(new_rows >= 0)
    old_rows = old_rows[np.argsort(np.maximum(old_rows, new_rows[old_rows]), kind="stable")[:limit]]
    old_rows = old_rows[old.vectors[old_rows].any(axis=1) & new.vectors[new_rows[old_rows]].any(axis=1)]
    return old_rows, new_rows[old_rows]


def _equal(keys: Keys, rows: Longs, other: Keys, other_rows: Longs) -> np.typing.NDArray[np.bool_]:
    lengths = keys.offsets[rows + 1] - keys.offsets[rows]
    equal: np.typing.NDArray[np.bool_] = lengths == other.offsets[other_rows + 1] - other.offsets[other_rows]
    pair = np.repeat(np.arange(len(rows)), lengths * equal)
    within = np.arange(len(pair)) - (np.cumsum(lengths * equal) - lengths)[pair]

    def text(of: Keys, at: Longs) -> Bytes:
        return np.asarray(of.text[of.offsets[at][pair] + within])

    equal[pair[text(keys, rows) != text(other, other_rows)]] = False
    return equal

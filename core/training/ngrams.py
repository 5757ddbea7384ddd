"""The n-gram rows that each key's input vector is the mean of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Bytes, Doubles, Ids, Longs
from core.compiled import kernel
from core.params import SubwordSettings
from core.subwords import hash_ngrams
from core.vocabulary import Keys

_hash_ngrams = kernel(hash_ngrams)


@dataclass(frozen=True, eq=False)
class Ngrams:
    """The input matrix has a row for each key, then one for each of `buckets`."""

    buckets: Ids
    ends: Longs
    parts: Ids
    """Key k's rows are parts[ends[k]:ends[k + 1]]: its own, then its n-grams'."""

    def most_used_first(self, frequencies: Doubles) -> "Ngrams":
        size = len(frequencies)
        order = np.argsort(-np.bincount(self.parts, frequencies.repeat(np.diff(self.ends)))[size:], kind="stable")
        new_rows = np.concatenate([np.arange(size), size + np.argsort(order)], dtype=np.int32)
        return Ngrams(self.buckets[order], self.ends, new_rows[self.parts])

    @cached_property
    def averaging(self) -> csr_array:
        """(keys, input rows): times the input matrix, each key's mean."""
        sizes = np.diff(self.ends)
        shares = np.repeat(1 / sizes, sizes).astype(np.float32)
        return csr_array((shares, self.parts, self.ends), shape=(len(sizes), len(sizes) + len(self.buckets)))


def most_ngrams(keys: Keys, settings: SubwordSettings) -> int:
    return (len(keys.text) + 2 * len(keys)) * (settings.max_n - settings.min_n + 1)


def ngrams_of(keys: Keys, settings: SubwordSettings) -> Ngrams:
    """With the buckets in ascending order."""
    size = len(keys)
    ends, parts = np.zeros(size + 1, np.int64), np.empty(size + most_ngrams(keys, settings), np.int32)
    word = np.empty(np.diff(keys.offsets).max() + 2, np.uint8)
    _hash_keys(
        keys.text.copy(), keys.offsets.copy(), settings.min_n, settings.max_n, settings.buckets, word, ends, parts
    )
    parts = parts[: ends[-1]]
    hashed = np.ones(len(parts), bool)
    hashed[ends[:-1]] = False
    buckets, places = np.unique(parts[hashed], return_inverse=True)
    parts[hashed] = size + places
    return Ngrams(buckets, ends, parts)


@kernel
def _hash_keys(
    text: Bytes, offsets: Longs, min_n: int, max_n: int, buckets: int, word: Bytes, ends: Longs, parts: Ids
) -> None:
    for key in range(len(offsets) - 1):
        length = offsets[key + 1] - offsets[key]
        for place in range(length):
            word[1 + place] = text[offsets[key] + place]
        word[0], word[length + 1] = ord("<"), ord(">")
        parts[ends[key]] = key
        found = _hash_ngrams(word[: length + 2], min_n, max_n, buckets, parts[ends[key] + 1 :])  # type: ignore[arg-type]
        ends[key + 1] = ends[key] + 1 + found

"""Random rows that follow from the keys alone, whatever the seed and the keys' order.

An item with few events stays near where it began. If it begins in the same place every night, the vectors that callers
have stored for it keep their meaning.
"""

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.vocabulary import Keys

Hashes = NDArray[np.uint32]

_BITS = 11  # of a hash choose a row from each of three tables
_CHUNK = 1 << 14


def hashes_of(keys: Keys) -> Hashes:
    hashes = np.empty(len(keys), np.uint32)
    hashes[keys.by_hash.astype(np.uint32)] = keys.by_hash >> np.uint64(32)
    return hashes


def first_rows(hashes: Hashes, table: int, out: Floats) -> Floats:
    """Fill (hashes, dim) with rows of about length 1. Each number of a `table` gives others."""
    random, shape = np.random.default_rng(table), (1 << _BITS, out.shape[1])
    values = random.standard_normal(shape, np.float32) / np.float32(np.sqrt(out.shape[1]))
    signs = random.choice(np.array([-1, 1], np.int8), (2, *shape))
    for start in range(0, len(hashes), _CHUNK):
        some = hashes[start : start + _CHUNK] * np.uint32(2_654_435_761)  # so that every bit counts in each part
        low, middle, high = (some >> shift & (1 << _BITS) - 1 for shift in (0, _BITS, 2 * _BITS))
        out[start : start + _CHUNK] = values[middle] * (signs[0, low] * signs[1, high])
    return out

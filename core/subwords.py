"""Character n-grams, hashed as fastText hashes them (Bojanowski et al. 2017)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from core.arrays import Axes, Floats, Ids
from core.params import SubwordSettings


def hash_ngrams(word: bytes, min_n: int, max_n: int, buckets: int, out: Ids) -> int:
    """Write the bucket of each n-gram of `word`, given as UTF-8 between < and >, and return how many there are.

    Plain Python that Numba can compile: the API and the trainer run the same rule.
    """
    found = 0
    for start in range(len(word)):
        if word[start] & 0xC0 == 0x80:  # inside a character
            continue
        fnv, stop, characters = 2166136261, start, 0
        while stop < len(word) and characters < max_n:
            signed = word[stop] | 0xFFFFFF00 if word[stop] & 0x80 else word[stop]  # fastText's char is signed
            fnv = (fnv ^ signed) * 16777619 & 0xFFFFFFFF
            stop += 1
            if stop == len(word) or word[stop] & 0xC0 != 0x80:
                characters += 1
                only_a_bracket = characters == 1 and (start == 0 or stop == len(word))
                if characters >= min_n and not only_a_bracket:
                    out[found] = fnv % buckets
                    found += 1
    return found


@dataclass(frozen=True, eq=False)
class Subwords:
    """A model's vectors for character n-grams."""

    settings: SubwordSettings
    buckets: Annotated[Ids, Axes("buckets")]
    """The buckets that have a vector, in ascending order. The others count as zero."""
    vectors: Annotated[Floats, Axes("buckets", "dim")]

    def vector(self, word: str) -> Floats | None:
        """The mean of the word's n-gram vectors, or None if none of its n-grams has one."""
        bracketed = f"<{word}>".encode(errors="surrogatepass")
        hashes = np.empty(len(bracketed) * self.settings.max_n, np.int32)
        hashes = hashes[
            : hash_ngrams(bracketed, self.settings.min_n, self.settings.max_n, self.settings.buckets, hashes)
        ]
        rows = np.searchsorted(self.buckets, hashes)
        rows = rows[np.searchsorted(self.buckets, hashes, side="right") > rows]
        return self.vectors[rows].sum(axis=0) / np.float32(len(hashes)) if len(rows) else None

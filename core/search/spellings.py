"""The keys that are spelt most like one that does not exist."""

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA

from core.vocabulary import Keys

_SHORTLIST = 400
_BLOCK = 1 << 16
_SPACE = ord(" ")


class Spellings:
    """An index of keys by spelling.

    Each key's pairs of adjacent bytes set bits in a 64-bit signature. An edit changes only a few of those, so comparing
    signatures gives a shortlist, and only the shortlist needs true edit distances.
    """

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.signatures = np.concatenate([_signatures(keys, start) for start in range(0, len(keys), _BLOCK)])

    def close_to(self, key: str, count: int = 5) -> list[str]:
        """The closest keys: the fewest edits first, and then the most frequent. Letter case is ignored."""
        wanted = key.lower()
        differences = np.bitwise_count(self.signatures ^ _signatures(Keys.of([wanted]), 0)[0])
        bound = next((bits for bits in range(10) if np.count_nonzero(differences <= bits) >= _SHORTLIST), 10)
        rows = np.flatnonzero(differences <= bound)
        rows = np.sort(rows[np.argsort(differences[rows], kind="stable")[:_SHORTLIST]])
        most_edits = min(3, (len(wanted) + 2) // 3)
        shortlist = [self.keys[row] for row in rows.tolist()]
        edits = {other: OSA.distance(wanted, other.lower(), score_cutoff=most_edits) for other in shortlist}
        return sorted((other for other in shortlist if edits[other] <= most_edits), key=edits.__getitem__)[:count]


def _signatures(keys: Keys, start: int) -> NDArray[np.uint64]:
    """The signatures of one block of keys, each with a space on either side."""
    offsets = keys.offsets[start : start + _BLOCK + 1]
    text = keys.text[offsets[0] : offsets[-1]]
    bounds = offsets - offsets[0]
    spaced = (np.insert(text, bounds, _SPACE) | 0x20).astype(np.uint32)  # that bit is ASCII's letter case
    pairs = (spaced[:-1] << 8 | spaced[1:]) * np.uint32(0x9E3779B1) >> 26
    return np.bitwise_or.reduceat(np.uint64(1) << pairs, bounds[:-1] + np.arange(len(bounds) - 1))

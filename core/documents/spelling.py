"""The known word that a misspelt one stands for.

Two words that are one slip apart become equal once each has lost at most one letter. So a table of what every known
word can become finds the candidates, in a time that does not grow with the vocabulary.
"""

from array import array
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from rapidfuzz.distance import OSA

from core.arrays import Longs
from core.vocabulary import Keys

_MOST_WORDS = 100_000
_SHORTEST, _LONGEST = 4, 24
_TWO_SLIPS_FROM = 8  # letters


def spelling_table(words: Sequence[str]) -> Longs:
    """checksum << 32 | row, sorted, for each shortened form of the first words."""
    entries = array("q")
    for row, word in enumerate(words[:_MOST_WORDS]):
        entries.extend([form | row for form in _shortened(word)])
    return np.sort(np.array(entries, np.int64))


def closest_word(word: str, words: Keys, table: Longs) -> int | None:
    """The row of the word that is fewest slips away; of several, the first, which is the most frequent."""
    if not (forms := _shortened(word)):
        return None
    starts, stops = table.searchsorted([forms, [form | 0xFFFFFFFF for form in forms]]).tolist()
    rows = {entry & 0xFFFFFFFF for at in map(slice, starts, stops) for entry in table[at].tolist()}
    found = [(OSA.distance(word, words[row]), row) for row in rows]
    return min(((slips, row) for slips, row in found if _is_slip(word, words[row], slips)), default=(0, None))[1]


def _is_slip(typed: str, known: str, slips: int) -> bool:
    if len(typed) == len(known) == _SHORTEST:  # `crad` is `card`, but `cart` is a word of its own
        return slips == 1 and sorted(typed) == sorted(known)
    return slips <= 1 + (len(typed) >= _TWO_SLIPS_FROM)


def _shortened(word: str) -> list[int]:
    """Codes and numbers have no forms: one that is nearly the same is another thing."""
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isalpha()):
        return []
    forms = {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}
    return [crc32(form.encode()) >> 1 << 32 for form in forms]

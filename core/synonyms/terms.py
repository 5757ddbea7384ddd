"""The terms of a corpus that may be synonyms, beyond its common words: rare spellings, and terms of several words."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from core.arrays import Bytes, Ids, Longs
from core.compiled import kernel
from core.search.scan import Mask
from core.synonyms.analyzers import ENGLISH_STOP_WORDS
from core.vocabulary import Keys

_SPELT_WORDS = 2_000_000
_WORD_BYTES = 4, 48  # of a word that is compared by spelling
_HASH_BITS = 24
_HYPHEN = ord("-")
_ACRONYM_BYTES = 2, 6
_MOST_SIGHTINGS = 20_000  # of an acronym after its words
_MOST_SPLIT_FORMS = 40_000


def lookalikes(keys: Keys, common: int) -> Longs:
    """The rows of the rarer words that may be one edit from a common word, hyphens aside. A few others slip in."""
    found = np.zeros(min(len(keys), _SPELT_WORDS), np.bool_)
    _mark_lookalikes(keys.text, keys.offsets, common, np.zeros(1 << _HASH_BITS, np.bool_), found)
    return np.flatnonzero(found)


def split_forms(keys: Keys, common: int) -> Iterator[tuple[int, ...]]:
    """Each way to write a common word as several, such as `top up` for `top-up` and `topup`. Most never occur."""
    rows = {word: row for row, word in enumerate(keys.take(np.arange(common)))}
    parts = {word: row for word, row in rows.items() if len(word) > 1 and word not in ENGLISH_STOP_WORDS}

    def forms(word: str) -> Iterator[tuple[int, ...]]:
        if "-" in word:
            if all(part in parts for part in word.split("-")):
                yield tuple(parts[part] for part in word.split("-"))
        elif len(word) <= _WORD_BYTES[1]:
            cuts = (cut for cut in range(2, len(word) - 1) if word[:cut] in parts and word[cut:] in parts)
            yield from ((parts[word[:cut]], parts[word[cut:]]) for cut in cuts)

    return islice((form for word in rows for form in forms(word)), _MOST_SPLIT_FORMS)


def definitions(
    tokens: Ids, offsets: Longs, keys: Keys, common: int, function_words: Longs
) -> Counter[tuple[int, tuple[int, ...]]]:
    """How often each word directly follows common words that have its letters as their initials."""
    is_function_word = np.zeros(common, np.bool_)
    is_function_word[function_words] = True
    found = np.empty((_MOST_SIGHTINGS, 2), np.int64)
    size = _find_definitions(tokens, offsets, keys.text, keys.offsets, is_function_word, found)
    return Counter((int(tokens[at]), tuple(tokens[start:at].tolist())) for start, at in found[:size].tolist())


@kernel
def _mark_lookalikes(text: Bytes, offsets: Longs, common: int, seen: Mask, found: Mask) -> None:
    """Two words are at most one edit apart only if each, less at most one character, gives the same string.

    The common words come first, and mark the hashes of those strings in `seen`.
    """
    for word in range(len(found)):
        start, stop = offsets[word], offsets[word + 1]
        if not _WORD_BYTES[0] <= stop - start <= _WORD_BYTES[1]:
            continue
        for omitted in range(start, stop + 1):
            code, character = 0, start
            for at in range(start, stop):
                if text[at] & 0xC0 != 0x80:  # in UTF-8, not a later byte of a character
                    character = at
                if character != omitted and text[at] != _HYPHEN:
                    code = (code * 1_000_003 + text[at]) & (len(seen) - 1)
            if word < common:
                seen[code] = True
            elif seen[code]:
                found[word] = True


@kernel
def _find_definitions(
    tokens: Ids, offsets: Longs, text: Bytes, key_offsets: Longs, is_function_word: Mask, found: Longs
) -> int:
    """Fill `found` with where the words start, and where their acronym stands. Returns how many there are.

    Letters are matched from the last. A function word between two words need not have one.
    """
    common, size = len(is_function_word), 0
    for line in range(len(offsets) - 1):
        for at in range(offsets[line] + 2, offsets[line + 1]):
            acronym = tokens[at]
            if acronym >= common or is_function_word[acronym]:
                continue
            first, letter = key_offsets[acronym], key_offsets[acronym + 1] - 1
            if not _ACRONYM_BYTES[0] <= letter + 1 - first <= _ACRONYM_BYTES[1] or text[first] >= 0x80:
                continue
            start, may_skip = at, False
            while letter >= first and start > offsets[line] and tokens[start - 1] < common:
                start -= 1
                word = tokens[start]
                if word != acronym and text[key_offsets[word]] == text[letter]:
                    letter, may_skip = letter - 1, True
                elif may_skip and is_function_word[word]:
                    may_skip = False
                else:
                    break
            if letter < first and size < len(found):
                found[size, 0], found[size, 1] = start, at
                size += 1
    return size

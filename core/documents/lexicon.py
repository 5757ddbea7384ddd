"""What each word of a text counts as: a term, which is a stem that has a row, or else a hash of its stem."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Annotated, Literal
from zlib import crc32

import numpy as np
import Stemmer

from core.arrays import Axes, Floats, Ids, Longs
from core.documents.spelling import closest_word
from core.documents.words import Numbering
from core.text.reader import Reader
from core.text.tokenizer import RuleTokenizer, tokenizer_for
from core.vocabulary import Keys

# A term's number is its row. A stem without a row has its hash plus one of these.
UNLISTED = 1 << 29
MISSPELT = 2 * UNLISTED
NUMBERS = 3 * UNLISTED

_STEMMING = Lock()  # a stemmer keeps state


@dataclass(frozen=True, eq=False)
class Lexicon:
    """It is stored with its version, so its fields' names are a format."""

    words: Keys
    """Of the training texts, most frequent first."""
    numbers: Annotated[Ids, Axes("lexicon_words")]
    """Each word's."""
    terms: Keys
    """A stop word is a term of its own, with a space before it: `can` is not the stem of `cans`."""
    spellings: Annotated[Longs, Axes("spellings")]
    """The `spelling_table` of `words`."""
    language: str | None
    """The Snowball stemmer's name."""
    tokenizer: Literal["words", "whitespace"]
    tokenizer_rules: Literal[1, 2]
    markup: Literal["html"] | None

    @cached_property
    def splitter(self) -> RuleTokenizer:
        return tokenizer_for(Reader(tokenizer=self.tokenizer, tokenizer_rules=self.tokenizer_rules, markup=self.markup))

    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.splitter, self.numbers_of)

    def numbers_of(self, word: str) -> list[int]:
        """A word that seems misspelt counts as the known one, and a little as itself, in case that it is a new word."""
        if (row := self.words.find(word)) is not None:
            return [self.numbers.item(row)]
        stem = self._stem(word)
        if (term := self.terms.find(stem)) is not None:
            return [term]
        if self.tokenizer == "words" and (row := closest_word(word, self.words, self.spellings)) is not None:
            return [self.numbers.item(row), MISSPELT + hash_of(stem)]
        return [UNLISTED + hash_of(stem)]

    def _stem(self, word: str) -> str:
        with _STEMMING:
            return str(self._stemmer.stemWord(word)) if self.language else word

    @cached_property
    def _stemmer(self) -> Stemmer.Stemmer:
        return Stemmer.Stemmer(self.language, 0)


def hash_of(stem: str) -> int:
    return crc32(stem.encode(errors="surrogatepass")) % UNLISTED


def signs(hashes: Ids, width: int) -> Floats:
    """(hashes, width): for each hash a vector of length 1 that is nearly orthogonal to any other's. By SplitMix64."""
    state = (hashes.astype(np.uint64) % np.uint64(UNLISTED) << np.uint64(16))[:, None]
    state = (state + np.arange(1, width // 64 + 2, dtype=np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    bits = np.unpackbits(state.astype("<u8", copy=False).view(np.uint8), axis=1, count=width)
    return np.asarray((bits.astype(np.float32) - 0.5) * np.float32(2 / max(width, 1) ** 0.5))

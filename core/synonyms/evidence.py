"""What a version keeps of its corpus, so that synonyms can be judged without it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from core.arrays import Axes, Bytes, Floats, Ids, Longs
from core.vocabulary import Keys

COMMON_WORDS = 20_000
"""Only so many of the most frequent words are counted in pairs, and compared with each other."""
MOST_TERMS = 200_000
DISTANCES = 3
PASSAGES_PER_WORD = 2


@dataclass(frozen=True, eq=False)
class Usage:
    """How a corpus uses its words.

    `offsets`, `followers` and `counts` are a sparse matrix in CSR form, of how often each common word follows each
    other one. Its row (distance - 1) * common + w has the words that follow word w at that distance.
    """

    words: Keys
    """The common words; then rarer ones that are spelt like one of them; then some terms of several words."""
    word_counts: Annotated[Longs, Axes("usage words")]
    """In the lines that were counted, which in a large corpus are a sample."""
    offsets: Annotated[Longs, Axes("usage rows + 1")]
    followers: Annotated[Ids, Axes("word pairs")]
    counts: Annotated[Ids, Axes("word pairs")]
    function_words: Annotated[Longs, Axes("function words")]
    """Rows of `words`."""
    sides: Annotated[Ids, Axes("usage words", "quoted uses", 2)]
    """The common word before, and the one after, each of a few uses. `common` stands for none."""
    definitions: Annotated[Longs, Axes("definitions", "definition fields")]
    """The row of an acronym, that of the words that it stands for, and how often it directly follows them."""
    topics: Annotated[Floats, Axes("common words", "topics")]
    """Alike for words that occur in the same lines or, with `from_pairs`, in texts that led to the same keys."""
    from_pairs: bool = False

    @property
    def common(self) -> int:
        return len(self.topics)

    def check(self) -> None:
        """Raise ValueError unless it is sound. Its arrays are known to fit their `Axes`, and to have no row below 0."""
        size, common, offsets = len(self.words), self.common, self.offsets
        if not (common <= min(size, COMMON_WORDS) and size == len(self.word_counts) <= MOST_TERMS):
            raise ValueError("usage has the wrong number of words")
        spanning = len(offsets) == DISTANCES * common + 1 and offsets[0] == 0 and offsets[-1] == len(self.followers)
        if not spanning or (np.diff(offsets) < 0).any():
            raise ValueError("usage.offsets is out of order")
        if self.definitions.shape[1] != 3 or self.sides.shape[1] != PASSAGES_PER_WORD:
            raise ValueError("usage has an array of the wrong shape")
        last_common = max(self.followers.max(initial=-1), self.function_words.max(initial=-1))
        if last_common >= common or self.sides.max(initial=0) > common or (self.definitions[:, :2] >= size).any():
            raise ValueError("usage names a word that it lacks")


@dataclass(frozen=True, eq=False)
class Passages:
    """A few tokens round some uses of each word. They quote a dataset's rows, so they never leave in a bundle."""

    words: Keys
    text: Bytes
    offsets: Longs
    """Passage i of word w is the UTF-8 from offsets[w * PASSAGES_PER_WORD + i] to the next offset. It may be empty."""

    def of(self, word: str) -> list[str]:
        if (row := self.words.find(word)) is None:
            return []
        places = range(row * PASSAGES_PER_WORD, (row + 1) * PASSAGES_PER_WORD)
        found = (self.text[self.offsets[at] : self.offsets[at + 1]].tobytes().decode().rstrip() for at in places)
        return [passage for passage in dict.fromkeys(found) if passage]

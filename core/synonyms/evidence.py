"""What a version keeps of its corpus, so that synonyms can be judged without it."""

from dataclasses import dataclass
from typing import Annotated

from core.arrays import Axes, Bytes, Ids, Longs
from core.vocabulary import Keys

COMMON_WORDS = 20_000
"""Only so many of the most frequent words are counted in pairs, and compared with each other."""
DISTANCES = 3
PASSAGES_PER_WORD = 2


@dataclass(frozen=True, eq=False)
class Usage:
    """How often each common word follows each other one, at each distance up to DISTANCES.

    It is a sparse matrix in CSR form. Row (distance - 1) * len(words) + w has the words that follow word w.
    """

    words: Keys
    word_counts: Annotated[Longs, Axes("common words")]
    """In the lines that were counted, which in a large corpus are a sample."""
    offsets: Annotated[Longs, Axes("usage rows + 1")]
    followers: Annotated[Ids, Axes("word pairs")]
    counts: Annotated[Ids, Axes("word pairs")]
    function_words: Annotated[Longs, Axes("function words")]
    """Rows of `words`."""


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

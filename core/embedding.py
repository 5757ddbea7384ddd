"""A model's keys and vectors: what every trainer and import makes, and every query, evaluation and export reads."""

from dataclasses import dataclass
from functools import cached_property

from core.arrays import Floats, Ids, Longs
from core.params import Params
from core.senses.table import Senses
from core.subwords import Subwords
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.text.tokenizer import Tokenizer, tokenizer_for
from core.vocabulary import Keys, Vocabulary

_LONGEST_SUBWORD_KEY = 256  # characters; nothing longer is a misspelt word


@dataclass(frozen=True, eq=False)
class Weights:
    """The matrices as training left them: never centred or averaged."""

    input: Floats
    """(size, dim). With subwords, the mean of a key's own row and its n-grams' rows."""
    output: Floats
    """(size, dim), or (size - 1, dim) for the inner nodes of `tree`."""
    input_bias: Floats | None = None
    """GloVe: log X[i, j] ≈ input[i] · output[j] + input_bias[i] + output_bias[j]"""
    output_bias: Floats | None = None
    tree: Ids | None = None
    """Hierarchical softmax: (size - 1, 2), the children of each inner node. A child c < size is key c, any other is
    inner node c - size. Children precede parents, so the root is last. P(first child) = σ(input · output[node])."""


@dataclass(frozen=True, eq=False)
class Embedding:
    keys: Keys
    """Most frequent first; for an import, in the file's order."""
    vectors: Floats
    """(size, dim), as served and exported."""
    counts: Longs | None = None
    documents: Longs | None = None
    """How many of the corpus's `lines` hold each key."""
    lines: int | None = None
    rare: Vocabulary | None = None
    """The keys that min_count and max_vocab left out."""
    weights: Weights | None = None
    center: Floats | None = None
    """(dim,), what was subtracted to give `vectors`."""
    subwords: Subwords | None = None
    senses: Senses | None = None
    params: Params | None = None
    reader: Reader | None = None
    phrases: Phrases | None = None

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_for(self.reader, self.phrases)

    def row(self, key: str) -> int | None:
        """The row of a key as typed or, failing that, as the corpus would have spelt it."""
        if (row := self.keys.find(key)) is not None:
            return row
        return next((row for row in map(self.keys.find, self.tokenizer.spellings(key)) if row is not None), None)

    def compose(self, key: str) -> Floats | None:
        """A vector from its n-grams for a key that has no row, if the model has subwords and the key is a word."""
        if self.subwords is None or len(key) > _LONGEST_SUBWORD_KEY or key.split() != [key]:
            return None
        vector = self.subwords.vector(next(self.tokenizer.spellings(key), key) if self.reader else key)
        return vector if vector is None or self.center is None else vector - self.center

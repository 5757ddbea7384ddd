"""A model's keys and vectors: what every trainer and import makes, and every query, evaluation and export reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from core.arrays import Axes, Floats, Ids, Longs
from core.catalog import Catalog
from core.documents.model import TextModel
from core.params import ResolvedParams
from core.search.encoders import PieceEncoder, TextEncoder
from core.senses.table import Senses
from core.subwords import Subwords
from core.synonyms.evidence import Passages, Usage
from core.text.phrases import Phrases
from core.text.pieces import PieceTokenizer
from core.text.reader import Reader
from core.text.tokenizer import Tokenizer, tokenizer_for
from core.training.two_tower.recommender import Recommender
from core.vocabulary import Keys, Vocabulary

_LONGEST_SUBWORD_KEY = 256  # characters; nothing longer is a misspelt word


@dataclass(frozen=True, eq=False)
class Weights:
    """The matrices as training left them: never centred or averaged."""

    input: Annotated[Floats, Axes("keys", "dim")]
    """With subwords, the mean of a key's own row and its n-grams' rows."""
    output: Annotated[Floats, Axes("outputs", "dim")]
    """A row for each key, or for each inner node of `tree`."""
    input_bias: Annotated[Floats | None, Axes("keys")] = None
    """GloVe: log X[i, j] ≈ input[i] · output[j] + input_bias[i] + output_bias[j]"""
    output_bias: Annotated[Floats | None, Axes("keys")] = None
    tree: Annotated[Ids | None, Axes("outputs", 2)] = None
    """Hierarchical softmax: the children of each inner node. A child c < len(keys) is key c, any other is inner
    node c - len(keys). Children precede parents, so the root is last. P(first child) = σ(input · output[node])."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """All that a version stores. Each array's field states its type and shape, which an import is checked against."""

    keys: Keys
    """Most frequent first; for an import, in the file's order."""
    vectors: Annotated[Floats, Axes("keys", "dim")]
    """As served and exported."""
    counts: Annotated[Longs | None, Axes("keys")] = None
    documents: Annotated[Longs | None, Axes("keys")] = None
    """How many of the corpus's `lines` hold each key."""
    lines: int | None = None
    rare: Vocabulary | None = None
    """The keys that min_count and max_vocab left out."""
    weights: Weights | None = None
    center: Annotated[Floats | None, Axes("dim")] = None
    """What was subtracted to give `vectors`."""
    subwords: Subwords | None = None
    senses: Senses | None = None
    params: ResolvedParams | None = None
    reader: Reader | None = None
    phrases: Phrases | None = None
    pieces: PieceTokenizer | None = None
    """A pretrained tokenizer, whose pieces are the keys."""
    usage: Usage | None = None
    passages: Passages | None = None
    recommender: Recommender | None = None
    """Of two-tower on events. Its `answers` are `vectors`, and a key that only the catalog has counts 0."""
    texts: TextModel | None = None
    """Of two-tower on documents or pairs."""
    catalog: Catalog | None = None
    recent: Annotated[Floats | None, Axes("keys")] = None
    """Of word vectors on a log with times: how popular each key has been lately."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.pieces or tokenizer_for(self.reader, self.phrases)

    @cached_property
    def text_encoder(self) -> TextEncoder | None:
        """Only a model that is made for whole texts has one. Any other pools its keys: see `core.search.texts`."""
        return self.texts or (PieceEncoder(self.pieces, self.vectors) if self.pieces else None)

    def row(self, key: str) -> int | None:
        """The row of a key as typed or, failing that, as the corpus would have spelt it."""
        if (row := self.keys.find(key)) is not None:
            return row
        return next((row for row in map(self.keys.find, self.tokenizer.spellings(key)) if row is not None), None)

    def compose(self, key: str) -> Floats | None:
        """A vector from its n-grams or pieces for a key that has no row, if the model has them and it is a word."""
        if len(key) > _LONGEST_SUBWORD_KEY or key.split() != [key]:
            return None
        if self.subwords is None:
            return PieceEncoder(self.pieces, self.vectors).compose(key) if self.pieces else None
        vector = self.subwords.vector(next(self.tokenizer.spellings(key), key) if self.reader else key)
        return vector if vector is None or self.center is None else vector - self.center

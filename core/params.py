"""The settings of a training run: `Params` as a user gives them, and a complete type for each algorithm.

`core.training.defaults` makes the second from the first, and holds every default.
"""

from math import inf, log
from typing import ClassVar, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from core.schema import Schema

Algorithm = Literal["skipgram", "cbow", "glove", "two-tower"]
Loss = Literal["negative", "hierarchical", "softmax"]
ServedVectors = Literal["input", "output", "average"]
SolverName = Literal["softmax", "least-squares"]
LineShape = Literal["sequence", "basket", "visits"]

MAX_THREADS = 1024
_NEGATIVE_SAMPLING_ONLY = {"negative", "ns_exponent"}


class SubwordSettings(Schema):
    min_n: int = Field(3, ge=1, le=16)
    """The shortest character n-gram."""
    max_n: int = Field(6, ge=1, le=16)
    """The longest character n-gram."""
    buckets: int = Field(2_000_000, ge=1, le=100_000_000)
    """The range of the n-grams' hash. Only buckets that some key uses take memory."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_n > self.max_n:
            raise ValueError("min_n must not exceed max_n")
        return self


class _OnlyWhatWasSet(Schema):
    """Is serialised without the fields that were left out, so that they stay so in the job queue and in a version."""

    @model_serializer(mode="wrap")
    def _only_what_was_set(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, the OpenAPI document would show that in place of the fields.
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}


class Params(_OnlyWhatWasSet):
    """Whatever is left out is chosen for the algorithm and the corpus, and recorded with the version."""

    algorithm: Algorithm | None = None
    """By default skipgram for text, and two-tower for events, pairs and a catalog alone. A setting that two-tower
    lacks, such as `window`, means skipgram."""
    loss: Loss = "negative"
    """Negative sampling, hierarchical softmax, or the exact softmax for small vocabularies."""
    dim: int | None = Field(None, ge=1, le=65_536)
    window: int | None = Field(None, ge=1, le=1000)
    """The greatest distance between a token and its context."""
    basket: bool | None = None
    """Treat each whole line or session as one window, whatever its order."""
    damping: float | None = Field(None, ge=0, le=1)
    """A line longer than the median counts (median / length) ** damping, so that huge orders do not drown the rest."""
    recency: float | None = Field(None, ge=0, le=20)
    """The first line counts exp(-recency) times as much as the last."""
    negative: int | None = Field(None, ge=1, le=1000)
    """Negative samples for each true key."""
    ns_exponent: float = 0.75
    """Negatives are drawn in proportion to count ** ns_exponent."""
    sample: float | None = Field(None, ge=0, le=1)
    """Keys more frequent than this share of the corpus are subsampled. 0 keeps every token."""
    min_count: int | None = Field(None, ge=1, le=2**62)
    max_vocab: int | None = Field(None, ge=2, le=2**31 - 1)
    """Keep only this many of the most frequent keys."""
    epochs: int | None = Field(None, ge=1, le=10_000)
    learning_rate: float | None = Field(None, gt=0, le=1)
    subwords: bool | SubwordSettings | None = None
    """Also learn character n-grams, so that unknown words get vectors."""
    x_max: float | None = Field(None, gt=0)
    """GloVe: the co-occurrence count at which a pair reaches full weight."""
    alpha: float | None = Field(None, ge=0, le=10)
    """GloVe: the exponent of the weight."""
    vectors: ServedVectors | None = None
    """Which matrix is served."""
    center: bool | None = None
    """Subtract the mean from the served vectors."""
    temperature: float | None = Field(None, ge=0.01, le=10)
    """Two-tower: the softmax is of cosines divided by this."""
    dropout: float | None = Field(None, ge=0, le=0.9)
    """Two-tower: the share of a query that each step leaves out."""
    negatives: int | None = Field(None, ge=1, le=8192)
    """Two-tower: how many negative samples a block of queries shares."""
    solver: SolverName | None = None
    """Two-tower on events: a sampled softmax, or a regression of each item on the others of its line."""
    shape: LineShape | None = None
    """Two-tower on events: whether a line is events one by one, a set of items, or a customer's several orders."""
    half_life: float | None = Field(None, ge=0)
    """Two-tower on events: an event that is this many seconds old counts half. With 0, all count alike."""
    trend: float | None = Field(None, ge=0, le=4)
    """Two-tower on events: how much an item gains from selling more lately than it used to."""
    decay: float | None = Field(None, ge=0, le=10)
    """Two-tower on events: the event at position p from a history's end weighs p ** -decay."""
    side: float | None = Field(None, ge=0, le=10)
    """Two-tower on events: how far an item as a query may differ from the same item as an answer."""
    ridge: float | None = Field(None, ge=0.001, le=1e6)
    """Two-tower on events: the penalty of least squares, in units of the mean item's count."""
    threads: int | None = Field(None, ge=1, le=MAX_THREADS)
    seed: int | None = Field(None, ge=0, le=2**63 - 1)

    @property
    def implied_algorithm(self) -> Algorithm | None:
        """As named, or as the other settings leave no choice. None if the data is to decide."""
        if self.algorithm:
            return self.algorithm
        if self.model_fields_set - TwoTowerParams.model_fields.keys():
            return "skipgram"
        return "two-tower" if self.model_fields_set - Word2VecParams.model_fields.keys() else None

    def with_algorithm(self, default: Algorithm) -> Self:
        return self.model_copy(update={"algorithm": self.implied_algorithm or default})

    @property
    def subword_settings(self) -> SubwordSettings | None:
        return SubwordSettings() if self.subwords is True else self.subwords or None

    @property
    def inapplicable(self) -> set[str]:
        """The fields that mean nothing for this algorithm and loss."""
        unused = Params.model_fields.keys() - PARAMS_TYPES[self.implied_algorithm or "skipgram"].model_fields.keys()
        return unused if self.loss == "negative" else unused | _NEGATIVE_SAMPLING_ONLY

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if stray := sorted(self.model_fields_set & self.inapplicable):
            algorithm = self.implied_algorithm
            method = algorithm if "loss" in self.inapplicable else f"{algorithm} with the {self.loss} loss"
            raise ValueError(f"{', '.join(stray)} does not apply to {method}: leave it out")
        serves_outputs = self.vectors in ("output", "average")
        if serves_outputs and self.loss == "hierarchical":
            raise ValueError("with the hierarchical loss the output rows are tree nodes: vectors must be 'input'")
        if serves_outputs and self.subwords:
            raise ValueError("n-grams have only input vectors: with subwords, vectors must be 'input'")
        return self


class _Resolved(_OnlyWhatWasSet):
    """The settings that every algorithm has. `Params` says what each field means."""

    has_biases: ClassVar[bool] = False
    """Whether the model has a bias for each key's input and output."""

    algorithm: Algorithm
    dim: int
    min_count: int
    max_vocab: int | None
    epochs: int
    learning_rate: float
    threads: int
    seed: int

    @property
    def has_tree(self) -> bool:
        """Whether the output rows are the nodes of a Huffman tree, and not keys."""
        return False

    @property
    def subword_settings(self) -> SubwordSettings | None:
        return None

    @property
    def negative_exponent(self) -> float:
        """input · output leaves out log count(output) times this, as negative sampling does."""
        return 0

    @property
    def why_not_continued(self) -> str | None:
        """Why a version with these settings cannot be trained further, if it cannot."""
        return None

    def untrained_loss(self, keys: int) -> float:
        """The most that the mean loss can be for vectors of zeros."""
        return inf

    @model_validator(mode="after")
    def _within_bounds(self) -> Self:
        Params(**{name: getattr(self, name) for name in self.model_fields_set})
        return self


class Word2VecParams(_Resolved):
    """The settings of skip-gram or CBOW."""

    algorithm: Literal["skipgram", "cbow"]
    loss: Loss
    window: int
    vectors: ServedVectors
    center: bool
    basket: bool
    damping: float
    recency: float
    sample: float
    subwords: bool | SubwordSettings
    negative: int = 0
    """Left out unless the loss is negative sampling, and so is `ns_exponent`."""
    ns_exponent: float = 0

    @property
    def has_tree(self) -> bool:
        return self.loss == "hierarchical"

    @property
    def subword_settings(self) -> SubwordSettings | None:
        return SubwordSettings() if self.subwords is True else self.subwords or None

    @property
    def negative_exponent(self) -> float:
        return self.ns_exponent

    @property
    def why_not_continued(self) -> str | None:
        if self.has_tree:
            return "new counts would change its Huffman tree, and the output vectors belong to the old tree's nodes"
        return None

    def untrained_loss(self, keys: int) -> float:
        # One bit for each yes-or-no question. A Huffman path has fewer than log₂ keys + 1 of them, on average.
        return log(2) * (1 + self.negative) if self.loss == "negative" else log(2 * keys)


class GloveParams(_Resolved):
    """The settings of GloVe."""

    has_biases: ClassVar[bool] = True

    algorithm: Literal["glove"]
    window: int
    x_max: float
    alpha: float
    vectors: ServedVectors
    center: bool

    @property
    def why_not_continued(self) -> str | None:
        return "GloVe fits the co-occurrences of the whole corpus, and a version does not keep them"


class TwoTowerParams(_Resolved):
    """The settings of a two-tower model. Those from `solver` on are left out unless it is trained on events."""

    algorithm: Literal["two-tower"]
    temperature: float
    dropout: float
    negatives: int
    solver: SolverName | None = None
    shape: LineShape | None = None
    half_life: float | None = None
    trend: float | None = None
    decay: float | None = None
    side: float | None = None
    ridge: float | None = None


WordVectorParams = Word2VecParams | GloveParams
ResolvedParams = WordVectorParams | TwoTowerParams

PARAMS_TYPES: dict[Algorithm, type[ResolvedParams]] = {
    "skipgram": Word2VecParams,
    "cbow": Word2VecParams,
    "glove": GloveParams,
    "two-tower": TwoTowerParams,
}

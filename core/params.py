"""The settings of a training run."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from core.schema import Schema

Algorithm = Literal["skipgram", "cbow", "glove"]
Loss = Literal["negative", "hierarchical", "softmax"]

_WORD2VEC_ONLY = {"loss", "negative", "ns_exponent", "sample", "subwords", "basket", "damping", "recency"}
_NEGATIVE_ONLY = {"negative", "ns_exponent"}
_GLOVE_ONLY = {"x_max", "alpha"}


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


def _hide_defaults(schema: dict[str, Any]) -> None:
    for field in schema.get("properties", {}).values():
        field.pop("default", None)


class Params(Schema):
    """Whatever is left out is chosen for the algorithm and the corpus, and recorded with the version."""

    # The values below hold only where core.training.defaults has no better one. Only fields that were given or
    # resolved are serialised, so that "left out" survives the job queue.
    model_config = ConfigDict(json_schema_extra=_hide_defaults)

    algorithm: Algorithm = "skipgram"
    loss: Loss = "negative"
    """Negative sampling, hierarchical softmax, or the exact softmax for small vocabularies."""
    dim: int = Field(128, ge=1, le=65_536)
    window: int = Field(5, ge=1, le=1000)
    """The greatest distance between a token and its context."""
    basket: bool = False
    """Treat each whole line or session as one window, whatever its order."""
    damping: float = Field(0, ge=0, le=1)
    """A line longer than the median counts (median / length) ** damping, so that huge orders do not drown the rest."""
    recency: float = Field(0, ge=0, le=20)
    """The first line counts exp(-recency) times as much as the last."""
    negative: int = Field(5, ge=1, le=1000)
    """Noise keys for each true one."""
    ns_exponent: float = 0.75
    """Noise is drawn in proportion to count ** ns_exponent."""
    sample: float = Field(1e-4, ge=0, le=1)
    """Keys more frequent than this share of the corpus are thinned out. 0 keeps every token."""
    min_count: int = Field(5, ge=1, le=2**62)
    max_vocab: int | None = Field(None, ge=2, le=2**31 - 1)
    """Keep only this many of the most frequent keys."""
    epochs: int = Field(5, ge=1, le=10_000)
    learning_rate: float = Field(0.05, gt=0, le=1)
    subwords: bool | SubwordSettings = False
    """Also learn character n-grams, so that unknown words get vectors."""
    x_max: float = Field(10, gt=0)
    """GloVe: the co-occurrence count at which a pair reaches full weight."""
    alpha: float = Field(0.75, ge=0, le=10)
    """GloVe: the exponent of the weight."""
    vectors: Literal["input", "output", "average"] = "input"
    """Which matrix is served."""
    center: bool = True
    """Subtract the mean from the served vectors."""
    threads: int = Field(1, ge=1, le=1024)
    seed: int = Field(1, ge=0, le=2**63 - 1)

    @property
    def inapplicable(self) -> set[str]:
        """The fields that mean nothing for this algorithm and loss."""
        if self.algorithm == "glove":
            return _WORD2VEC_ONLY
        return _GLOVE_ONLY | (set() if self.loss == "negative" else _NEGATIVE_ONLY)

    @property
    def subword_settings(self) -> SubwordSettings | None:
        return SubwordSettings() if self.subwords is True else self.subwords or None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if stray := sorted(self.model_fields_set & self.inapplicable):
            method = "glove" if self.algorithm == "glove" else f"{self.algorithm} with the {self.loss} loss"
            raise ValueError(f"{', '.join(stray)} does not apply to {method}: leave it out")
        if self.vectors != "input" and self.loss == "hierarchical":
            raise ValueError("with the hierarchical loss the output rows are tree nodes: vectors must be 'input'")
        if self.vectors != "input" and self.subwords:
            raise ValueError("n-grams have only input vectors: with subwords, vectors must be 'input'")
        return self

    @model_serializer(mode="wrap")
    def _only_what_was_set(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}

"""The model's queries as HTTP carries them. A call is one query and its options in a URL; a batch is a JSON body."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field, Json, PlainValidator

from app.routes.pages import Limit, NumberCursor
from core.arrays import Floats
from core.schema import Schema
from core.search.attributes import Where
from core.search.queries import (
    AnalogyOptions,
    AnalogyQuery,
    ContextsQuery,
    Key,
    KeyList,
    NeighborsOptions,
    NeighborsQuery,
    RankingOptions,
    RankingQuery,
    RecommendOptions,
    RecommendQuery,
    SearchOptions,
    SearchQuery,
    SimilarityQuery,
    Text,
    TextOptions,
    VocabularyQuery,
    Weight,
    as_tuple,
    parse_vector,
)
from core.search.search_params import QueryKind
from core.search.texts import Weighting

VectorEncoding = Literal["float", "base64"]

_MOST_WEIGHTS = 500_000
_FEW_KEYS = 16
_FEW_EVENTS = 64
_FEW_CHARACTERS = 256


def example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


def few(keys: tuple[str, ...]) -> bool:
    """Whether their vectors are quick to find, even from subwords."""
    return len(keys) <= _FEW_KEYS and sum(map(len, keys)) <= _FEW_CHARACTERS


def short(texts: Iterable[str | None], weighting: Weighting) -> bool:
    """Whether their vectors are quick to find. Other scripts may load a dictionary, and other weightings a table."""
    joined = "".join(filter(None, texts))
    return not joined or (len(joined) <= _FEW_CHARACTERS and joined.isascii() and weighting == "mean")


class RankingCall(RankingOptions, RankingQuery):
    """A query that is its own options."""

    kind: ClassVar[QueryKind] = "neighbors"
    """What it is to the index."""

    where: Json[Where] | None = None
    """Conditions on the model's attributes, as JSON."""

    @property
    def is_short(self) -> bool:
        """Whether the vectors of the query's words are quick to find."""
        return False


class NeighborsCall(RankingCall, NeighborsOptions, NeighborsQuery):
    positive: KeyList = ()
    negative: KeyList = ()
    vector: Annotated[Floats, PlainValidator(parse_vector, json_schema_input_type=list[float])] | None = None

    @property
    def is_short(self) -> bool:
        keys = as_tuple(self.key) + self.positive + self.negative
        return few(keys) and self.context is None and (self.text is None or short([self.text], self.weighting))


class NeighborsBatch(NeighborsOptions):
    model_config = example(
        queries=[{"positive": ["king", {"key": "woman", "weight": 0.5}], "negative": ["man"]}, {"text": "red wine"}],
        k=5,
    )

    queries: list[NeighborsQuery]


class AnalogyCall(RankingCall, AnalogyOptions, AnalogyQuery):
    kind = "analogies"

    @property
    def is_short(self) -> bool:
        return few((self.a, self.b, self.c))


class AnalogyBatch(AnalogyOptions):
    model_config = example(queries=[{"a": "man", "b": "king", "c": "woman"}], k=3)

    queries: list[AnalogyQuery]


class ContextsCall(RankingCall, ContextsQuery):
    @property
    def is_short(self) -> bool:
        return few(as_tuple(self.key))


class ContextsBatch(RankingOptions):
    model_config = example(queries=[{"key": "coffee"}, {"key": ["bread", "butter"]}], k=5)

    queries: list[ContextsQuery]


class RecommendCall(RankingCall, RecommendOptions, RecommendQuery):
    kind = "recommend"

    @property
    def is_short(self) -> bool:
        return len(self.history) + len(self.basket) <= _FEW_EVENTS


class RecommendBatch(RecommendOptions):
    model_config = example(queries=[{"history": ["22423", "22699"]}, {"basket": ["85123A"]}], k=5)

    queries: list[RecommendQuery]


class SearchCall(RankingCall, SearchOptions, SearchQuery):
    kind = "search"

    @property
    def is_short(self) -> bool:
        return short([self.text], self.weighting)


class SearchBatch(SearchOptions):
    model_config = example(queries=[{"text": "red wine"}], k=5)

    queries: list[SearchQuery]


class SimilarityCall(TextOptions, SimilarityQuery):
    @property
    def is_short(self) -> bool:
        plain = self.a_context is None and self.b_context is None
        return plain and few(as_tuple(self.a) + as_tuple(self.b)) and short([self.a_text, self.b_text], self.weighting)


class SimilarityBatch(TextOptions):
    model_config = example(queries=[{"a": "cat", "b": "dog"}, {"a": ["bread", "butter"], "b_text": "red wine"}])

    queries: list[SimilarityQuery]


class VectorOptions(Schema):
    normalize: bool = False
    """Scale to length 1."""
    encoding_format: VectorEncoding = "float"
    """With `base64`, a vector is the base64 of its little-endian float32."""


class VectorsCall(VectorOptions):
    key: KeyList = Field(examples=[["cat", "dog"]])


class VectorsBatch(VectorOptions):
    model_config = example(keys=["cat", "dog"])

    keys: list[Key]


class EmbedCall(TextOptions, VectorOptions):
    text: Text = Field(examples=["red wine"])


def _not_too_many(weights: Any) -> Any:
    """Checked first, where `max_length` would let them all be copied."""
    if isinstance(weights, dict) and len(weights) > _MOST_WEIGHTS:
        raise ValueError(f"give at most {_MOST_WEIGHTS:,}: those of the tokens that the texts hold")
    return weights


class EmbedBatch(TextOptions, VectorOptions):
    model_config = example(texts=["red wine", "bread and butter"], weighting="sif")

    texts: list[Text]
    weights: Annotated[dict[Key, Weight], BeforeValidator(_not_too_many)] = Field({})
    """Your own weight for a token, in place of the one from `weighting`."""
    default_weight: Weight | None = None
    """The weight of every token that `weights` lacks."""


class OddOneOutCall(Schema):
    key: KeyList = Field(examples=[["bread", "butter", "king"]])


class OddOneOutQuery(Schema):
    keys: KeyList


class OddOneOutBatch(Schema):
    model_config = example(queries=[{"keys": ["bread", "butter", "king"]}])

    queries: list[OddOneOutQuery]


class VocabularyCall(VocabularyQuery):
    limit: Limit = 100
    cursor: NumberCursor = None

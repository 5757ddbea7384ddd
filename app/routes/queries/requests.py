"""What a query may say. A single call is one query and its options in the URL; a batch has them in its body."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, Json

from app.routes.pages import Limit, NumberCursor
from core.schema import Schema
from core.search.analogy import Method
from core.search.attributes import Where
from core.search.texts import Weighting

MOST_TERMS = 1000

Key = Annotated[str, Field(max_length=10_000)]
Keys = Annotated[tuple[Key, ...], Field(max_length=MOST_TERMS)]
Text = Annotated[str, Field(max_length=1_000_000)]
Sense = Annotated[int, Field(ge=0, le=1000)]
Weight = Annotated[float, Field(ge=-1e9, le=1e9)]


def example(**body: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [body]})


class Term(Schema):
    key: Key
    weight: Weight = 1
    sense: Sense | None = None
    context: Text | None = None


Terms = Annotated[tuple[Key | Term, ...], Field(max_length=MOST_TERMS)]


class RankingOptions(Schema):
    k: int = Field(10, ge=1)
    """How many results."""
    among: tuple[Key, ...] | None = None
    """Only these keys may be results. Those that the version lacks are passed over."""
    exclude: tuple[Key, ...] = ()
    """These keys are never results."""
    where: Where | None = None
    """Conditions on the model's attributes, all of which must hold."""
    min_count: int | None = Field(None, ge=0, le=2**62)
    """Only keys that the corpus has so many times."""
    min_score: float | None = Field(None, ge=-1e30, le=1e30)

    @property
    def filtered(self) -> bool:
        return self.among is not None or bool(self.exclude or self.where or self.min_count)


class _WhereInUrl(Schema):
    where: Json[Where] | None = None
    """Conditions on the model's attributes, as JSON."""


class TextOptions(Schema):
    weighting: Weighting = "mean"
    """How much each token of a text counts."""


class NeighborsQuery(Schema):
    """The unit vectors of all that is given are summed."""

    key: Key | Keys = Field((), examples=["king"])
    sense: Sense | None = None
    """One of the key's senses, by id."""
    context: Text | None = None
    """A text that picks one of the key's senses."""
    positive: Terms = ()
    negative: Terms = ()
    vector: tuple[float, ...] | None = None
    text: Text | None = None


class NeighborsOptions(RankingOptions, TextOptions):
    exact: bool = False
    """Scan every key instead of using the index."""


class NeighborsCall(_WhereInUrl, NeighborsOptions, NeighborsQuery):
    positive: Keys = ()
    negative: Keys = ()


class NeighborsBatch(NeighborsOptions):
    model_config = example(
        queries=[{"positive": ["king", {"key": "woman", "weight": 0.5}], "negative": ["man"]}, {"text": "red wine"}],
        k=5,
    )

    queries: list[NeighborsQuery]


class AnalogyQuery(Schema):
    """a is to b as c is to what?"""

    a: Key = Field(examples=["man"])
    b: Key = Field(examples=["king"])
    c: Key = Field(examples=["woman"])


class AnalogyOptions(RankingOptions):
    method: Method = "add"
    """3CosAdd, or 3CosMul, which always scans every key."""
    exact: bool = False
    """Scan every key instead of using the index."""


class AnalogyCall(_WhereInUrl, AnalogyOptions, AnalogyQuery):
    pass


class AnalogyBatch(AnalogyOptions):
    model_config = example(queries=[{"a": "man", "b": "king", "c": "woman"}], k=3)

    queries: list[AnalogyQuery]


class ContextsQuery(Schema):
    key: Key | Keys = Field(examples=["coffee"])
    """Several keys stand for a basket."""


class ContextsCall(_WhereInUrl, RankingOptions, ContextsQuery):
    pass


class ContextsBatch(RankingOptions):
    model_config = example(queries=[{"key": "coffee"}, {"key": ["bread", "butter"]}], k=5)

    queries: list[ContextsQuery]


class SimilarityQuery(Schema):
    """Each side is a key, a set of keys, or a text. One key may come with a sense, or a context that picks one."""

    a: Key | Keys = Field((), examples=["cat"])
    a_text: Text | None = None
    a_sense: Sense | None = None
    a_context: Text | None = None
    b: Key | Keys = Field((), examples=["dog"])
    b_text: Text | None = None
    b_sense: Sense | None = None
    b_context: Text | None = None


class SimilarityCall(TextOptions, SimilarityQuery):
    pass


class SimilarityBatch(TextOptions):
    model_config = example(queries=[{"a": "cat", "b": "dog"}, {"a": ["bread", "butter"], "b_text": "red wine"}])

    queries: list[SimilarityQuery]


class VectorOptions(Schema):
    normalize: bool = False
    """Scale to length 1."""


class VectorsCall(VectorOptions):
    key: Keys = Field(examples=[["cat", "dog"]])


class VectorsBatch(VectorOptions):
    model_config = example(keys=["cat", "dog"])

    keys: list[Key]


class EmbedCall(TextOptions, VectorOptions):
    text: Text = Field(examples=["red wine"])


class EmbedBatch(TextOptions, VectorOptions):
    model_config = example(texts=["red wine", "bread and butter"], weighting="sif")

    texts: list[Text]
    weights: dict[Key, Weight] = Field({})
    """Your own weight for a token, in place of the one from `weighting`."""
    default_weight: Weight | None = None
    """The weight of every token that `weights` lacks."""


class OddOneOutCall(Schema):
    key: Keys = Field(examples=[["bread", "butter", "king"]])


class OddOneOutQuery(Schema):
    keys: Keys


class OddOneOutBatch(Schema):
    model_config = example(queries=[{"keys": ["bread", "butter", "king"]}])

    queries: list[OddOneOutQuery]


class VocabularyCall(Schema):
    prefix: Key = Field("", examples=["k"])
    limit: Limit = 100
    cursor: NumberCursor = None

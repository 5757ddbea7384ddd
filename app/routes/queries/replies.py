"""The shapes of the replies, for the OpenAPI document. `rendering` builds them as plain dicts, which is much faster."""

from typing import Generic, Literal, TypeVar

from pydantic import Field

from app.errors import ErrorReply
from core.schema import Schema
from core.search.attributes import Value

T = TypeVar("T")


class FromVersion(Schema):
    model: str = Field(examples=["wiki"])
    version: int = Field(examples=[3])


class Batch(FromVersion, Generic[T]):
    data: list[T | ErrorReply]
    """One entry for each query, in order."""


class Notes(Schema):
    """What became of the query's words. Each is left out when there is nothing to say."""

    composed: tuple[str, ...] = ()
    """Words that are not keys, whose vectors were built from subwords."""
    unknown: tuple[str, ...] = ()
    """Tokens of a text, or keys of a history, that have no vector and were left out."""


class FilterNotes(Schema):
    unknown_attributes: tuple[str, ...] = ()
    """Names in `where` or `include` that no key of this version has."""


class Scored(Schema):
    key: str = Field(examples=["queen"])
    score: float = Field(examples=[0.74])


class Hit(Scored):
    attributes: dict[str, Value | str] = Field({})
    """With `include`, those of its attributes that the key has."""


class Ranking(Notes, FilterNotes):
    results: list[Hit]
    """Best first."""
    sense: int | None = None
    """The sense of `key` that was used."""
    fallback: Literal["popular"] | None = None
    """Of /recommend, when no key of the query is known: the results are what has been popular lately."""


class RankingReply(Ranking, FromVersion):
    pass


class RankingBatch(Batch[Ranking], FilterNotes):
    pass


class Similarity(Notes):
    score: float = Field(examples=[0.74])
    """The cosine."""
    a_sense: int | None = None
    b_sense: int | None = None


class SimilarityReply(Similarity, FromVersion):
    pass


class KeyVector(Notes):
    key: str = Field(examples=["cat"])
    vector: list[float] | str = Field(examples=[[0.12, -0.4, 0.03]])
    """Numbers, or base64 if `encoding_format` asks for it."""


class VectorsReply(FromVersion):
    results: list[KeyVector]


class TextVector(Notes):
    vector: list[float] | str = Field(examples=[[0.12, -0.4, 0.03]])
    """Numbers, or base64 if `encoding_format` asks for it."""


class TextVectorReply(TextVector, FromVersion):
    pass


class OddOneOut(Notes):
    key: str = Field(examples=["king"])
    results: list[Scored] = Field(description="Each key's cosine with the mean of them all, the least first.")


class OddOneOutReply(OddOneOut, FromVersion):
    pass


class Counted(Schema):
    key: str = Field(examples=["king"])
    count: int | None = Field(examples=[7456])
    """Null in an imported version that has no counts."""
    attributes: dict[str, Value | str] = Field({})
    """With `include`, those of its attributes that the key has."""


class VocabularyPage(FromVersion):
    data: list[Counted]
    next: str | None

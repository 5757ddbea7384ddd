"""The shapes of the replies, for the OpenAPI document. Routes build them as plain dicts, which is much faster."""

from typing import Generic, TypeVar

from pydantic import Field

from app.errors import ErrorReply
from core.schema import Schema

T = TypeVar("T")


class FromVersion(Schema):
    model: str
    version: int


class Batch(FromVersion, Generic[T]):
    data: list[T | ErrorReply]
    """One entry for each query, in order."""


class Notes(Schema):
    """What became of the query's words. Each is left out when there is nothing to say."""

    composed: tuple[str, ...] = ()
    """Words that are not keys, whose vectors were built from subwords."""
    unknown: tuple[str, ...] = ()
    """Tokens of a text that have no vector, and were left out."""


class FilterNotes(Schema):
    unknown_attributes: tuple[str, ...] = ()
    """Names in `where` that no key of this version has."""


class Scored(Schema):
    key: str
    score: float


class Ranking(Notes):
    results: list[Scored]
    """Best first."""
    sense: int | None = None
    """The sense of `key` that was used."""


class RankingReply(Ranking, FilterNotes, FromVersion):
    pass


class RankingBatch(Batch[Ranking], FilterNotes):
    pass


class Similarity(Notes):
    score: float
    """The cosine."""
    a_sense: int | None = None
    b_sense: int | None = None


class SimilarityReply(Similarity, FromVersion):
    pass


class KeyVector(Notes):
    key: str
    vector: list[float]


class VectorsReply(FromVersion):
    results: list[KeyVector]


class TextVector(Notes):
    vector: list[float]


class TextVectorReply(TextVector, FromVersion):
    pass


class OddOneOut(Notes):
    key: str
    results: list[Scored] = Field(description="Each key's cosine with the mean of them all, the least first.")


class OddOneOutReply(OddOneOut, FromVersion):
    pass


class Counted(Schema):
    key: str
    count: int | None
    """Null in an imported version that has no counts."""


class VocabularyPage(FromVersion):
    data: list[Counted]
    next: str | None

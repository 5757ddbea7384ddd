"""What a model can be asked. A query is one question, and options hold for all the queries of a batch."""

from base64 import b64decode
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter

from core.arrays import Floats
from core.schema import Schema
from core.search.analogy import Method
from core.search.attributes import Where
from core.search.texts import Weighting

MOST_TERMS = 1000
MOST_EVENTS = 100_000

Key = Annotated[str, Field(max_length=10_000)]
KeyList = Annotated[tuple[Key, ...], Field(max_length=MOST_TERMS)]
Events = Annotated[tuple[Key, ...], Field(max_length=MOST_EVENTS, fail_fast=True)]
Text = Annotated[str, Field(max_length=1_000_000)]
SenseId = Annotated[int, Field(ge=0, le=1000)]
Weight = Annotated[float, Field(ge=-1e9, le=1e9)]

_NUMBERS = TypeAdapter(Annotated[list[float], Field(max_length=100_000, fail_fast=True)])


def parse_vector(given: Any) -> Floats:
    """A caller's own vector. Only its direction counts, so it is scaled to fit float32."""
    if isinstance(given, str):
        try:
            numbers = np.frombuffer(b64decode(given, validate=True), "<f4")
        except ValueError:
            raise ValueError("give a list of numbers, or the base64 of little-endian float32") from None
    else:
        numbers = np.array(_NUMBERS.validate_python(given))
    if not np.isfinite(largest := np.abs(numbers).max(initial=0)):
        raise ValueError("every number must be finite")
    return np.asarray(numbers / (largest or 1), np.float32)


Vector = Annotated[Floats, PlainValidator(parse_vector, json_schema_input_type=list[float] | str)]


def as_tuple(keys: str | tuple[str, ...]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else keys


class TextOptions(Schema):
    weighting: Weighting = "mean"
    """How much each token of a text counts."""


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
    include: tuple[Key, ...] = Field((), max_length=100)
    """Attributes to return with each result."""

    @property
    def filtered(self) -> bool:
        return self.among is not None or bool(self.exclude or self.where or self.min_count)

    @property
    def scans(self) -> bool:
        """Whether every key is scored, even in a version that has an index."""
        return True


class IndexOptions(RankingOptions):
    """The options of a ranking that the index serves."""

    exact: bool = False
    """Scan every key instead of using the index."""

    @property
    def scans(self) -> bool:
        return self.exact


class RankingQuery(Schema):
    """A question whose answer is a list of keys, best first. Its filters hold as well as its batch's."""

    exclude: KeyList = ()
    """These keys are not results of this query."""
    where: Where | None = None
    """Conditions on the attributes of this query's results."""


class Term(Schema):
    """A key with a weight, or in one of its senses."""

    key: Key
    weight: Weight = 1
    sense: SenseId | None = None
    context: Text | None = None


Terms = Annotated[tuple[Key | Term, ...], Field(max_length=MOST_TERMS)]


class NeighborsQuery(RankingQuery):
    """The unit vectors of all that is given are summed."""

    key: Key | KeyList = Field((), examples=["king"])
    sense: SenseId | None = None
    """One of the key's senses, by id."""
    context: Text | None = None
    """A text that picks one of the key's senses."""
    positive: Terms = ()
    negative: Terms = ()
    vector: Vector | None = None
    """Numbers, or the base64 of their little-endian float32."""
    text: Text | None = None


class NeighborsOptions(IndexOptions, TextOptions):
    pass


class AnalogyQuery(RankingQuery):
    """a is to b as c is to what?"""

    a: Key = Field(examples=["man"])
    b: Key = Field(examples=["king"])
    c: Key = Field(examples=["woman"])


class AnalogyOptions(IndexOptions):
    method: Method = "add"
    """3CosAdd, or 3CosMul, which always scans every key."""

    @property
    def scans(self) -> bool:
        return self.exact or self.method == "mul"


class ContextsQuery(RankingQuery):
    key: Key | KeyList = Field(examples=["coffee"])
    """Several keys stand for a basket."""


class RecommendQuery(RankingQuery):
    """A history or a basket. With neither, or with no key that is known, the answer is what has been popular lately."""

    history: Events = Field((), examples=[["22423", "22699"]])
    """What someone has bought, seen or played, oldest first."""
    basket: Events = ()
    """Keys in no order, such as a cart's."""


class RecommendOptions(IndexOptions):
    repeat: bool = False
    """Allow the query's own keys as results."""


class SearchQuery(RankingQuery):
    text: Text = Field(examples=["red wine"])


class SearchOptions(IndexOptions, TextOptions):
    pass


class SimilarityQuery(Schema):
    """Each side is a key, a set of keys, or a text. One key may come with a sense, or a context that picks one."""

    a: Key | KeyList = Field((), examples=["cat"])
    a_text: Text | None = None
    a_sense: SenseId | None = None
    a_context: Text | None = None
    b: Key | KeyList = Field((), examples=["dog"])
    b_text: Text | None = None
    b_sense: SenseId | None = None
    b_context: Text | None = None


class VocabularyQuery(Schema):
    prefix: Key = Field("", examples=["k"])
    contains: str = Field("", max_length=200)
    """Words, or parts of words, in any case. Each must be in the key or in an attribute that `include` names."""
    include: tuple[Key, ...] = Field((), max_length=100)
    """Attributes to return with each key. Without any, `contains` looks in all that hold text."""

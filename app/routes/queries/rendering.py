"""The model's typed results as the fields of a reply. `replies` documents the same shapes."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from app.routes.queries.requests import VectorEncoding
from app.routes.queries.running import Fields, Listing
from core.arrays import Floats
from core.errors import EmbedloomError
from core.model import Model
from core.search.lookup import UnknownKey
from core.search.results import Cosine, KeyVector, Notes, Ranking, TextVector

Result = TypeVar("Result")

_SUGGESTIONS_PER_BATCH = 20  # unknown keys


def checked(outcome: Result | EmbedloomError) -> Result:
    """For a call that fails whole if any of its queries does."""
    if isinstance(outcome, EmbedloomError):
        raise outcome
    return outcome


def batch(
    model: Model, outcomes: Iterable[Result | EmbedloomError], render: Callable[[Result], Fields | Listing]
) -> Listing:
    """`data`, with an error in the place of each query that failed."""

    def entries() -> Iterator[Fields | Listing]:
        unknown_keys = 0
        for outcome in outcomes:
            if isinstance(outcome, UnknownKey) and (unknown_keys := unknown_keys + 1) <= _SUGGESTIONS_PER_BATCH:
                model.add_suggestions(outcome)
            yield {"error": outcome.as_json()} if isinstance(outcome, EmbedloomError) else render(outcome)

    return Listing({}, "data", entries())


def notes(noted: Notes) -> Fields:
    fields: Fields = dict(noted.senses) if noted.senses else {}
    if noted.composed:
        fields["composed"] = noted.composed
    if noted.unknown:
        fields["unknown"] = noted.unknown
    if noted.unknown_attributes:
        fields["unknown_attributes"] = noted.unknown_attributes
    if noted.fallback:
        fields["fallback"] = noted.fallback
    return fields


def scored(found: Ranking) -> list[Fields]:
    return [{"key": key, "score": score} for key, score in zip(found.keys, found.scores, strict=True)]


def ranking(found: Ranking) -> Fields | Listing:
    if found.attributes is None:
        return notes(found.notes) | {"results": scored(found)}
    return Listing(notes(found.notes), "results", map(with_attributes, scored(found), found.attributes))


def with_attributes(entry: Fields, values: Fields) -> Fields:
    return entry | {"attributes": values}


def odd_one_out(found: Ranking) -> Fields:
    return {"key": found.keys[0], "results": scored(found)} | notes(found.notes)


def cosine(found: Cosine) -> Fields:
    return {"score": found.score} | notes(found.notes)


def vector(numbers: Floats, encoding: VectorEncoding | None) -> Floats | str:
    return b64encode(numbers.astype("<f4", copy=False).tobytes()).decode() if encoding == "base64" else numbers


def key_vector(encoding: VectorEncoding, found: KeyVector) -> Fields:
    entry = {"key": found.key, "vector": vector(found.vector, encoding)}
    return entry | notes(found.notes) if found.notes.composed else entry


def text_vector(encoding: VectorEncoding, found: TextVector) -> Fields:
    return {"vector": vector(found.vector, encoding), "unknown": []} | notes(found.notes)

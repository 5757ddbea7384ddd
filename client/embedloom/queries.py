"""How queries travel: one in a URL where it fits, and many in parts that the server accepts, all from one version."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from embedloom import errors, wire
from embedloom.errors import TooLarge
from embedloom.wire import Floats, Json

if TYPE_CHECKING:
    from embedloom.connection import Connection

T = TypeVar("T")
R = TypeVar("R")
Missing = Literal["raise", "nan", "zero"]

_KEY_LISTS = ("key", "keys", "positive", "negative", "history", "basket", "among", "exclude", "include")
_LONGEST_URL_QUERY = 500  # characters of JSON. Escaped, they are still within what any proxy lets through.
_PART_SIZE = 10_000
_RESULTS_PER_PART = 1_000_000


async def ask(connection: "Connection", ref: str, question: str, query: Json, options: Json) -> dict[str, Any]:
    """The answer to one query."""
    query, options = on_the_wire(query), on_the_wire(options)
    if _fits_a_url(fields := {**query, **options}):
        return await connection.get("models", ref, question, query=fields)
    (answer,) = await ask_many(connection, ref, question, [query], options)
    if "error" in answer:
        raise errors.from_json(answer["error"])
    return answer


def _fits_a_url(fields: Json) -> bool:
    """A URL has no way to say a vector's bytes, a weighted key, or an empty list such as `among=[]`."""
    lists = [value for value in fields.values() if isinstance(value, list)]
    are_plain = all(entries and all(isinstance(entry, str) for entry in entries) for entries in lists)
    return are_plain and "vector" not in fields and len(wire.as_json(fields)) <= _LONGEST_URL_QUERY


def on_the_wire(fields: Json) -> dict[str, Any]:
    sent = wire.given(**fields)
    for name, value in sent.items():
        if name in _KEY_LISTS:
            sent[name] = wire.as_keys(value)
        elif name in ("a", "b", "c"):
            sent[name] = wire.as_keys(value) if _is_several(value) else wire.as_text(value)
        elif name == "vector" and not isinstance(value, str):
            sent[name] = wire.encode_vector(value)
    return sent


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def spelt_out(batch: Iterable[Any], as_query: Callable[[Any], Json]) -> list[Json]:
    """A batch's queries as dicts, of which each may have been given in a short form, such as a key alone."""
    if isinstance(batch, str):
        raise errors.Invalid("invalid_request", "A batch is a list of queries, and this is one text.")
    return [query if isinstance(query, Mapping) else as_query(query) for query in batch]


async def ask_many(
    connection: "Connection", ref: str, question: str, queries: Iterable[Any], options: Json, field: str = "queries"
) -> list[dict[str, Any]]:
    """For each query its answer or its error, with what the reply says of them all, such as the version."""
    entries = [on_the_wire(query) if isinstance(query, Mapping) else query for query in queries]
    options = on_the_wire(options)

    async def ask_part(part: list[Any]) -> list[dict[str, Any]]:
        nonlocal ref
        reply = await connection.send("POST", "models", ref, question, body={field: part, **options}, repeatable=True)
        ref = f"{reply['model']}@{reply['version']}"  # an alias may move between two parts
        return [reply | answer for answer in reply.pop("data")]

    size = min(_PART_SIZE, _RESULTS_PER_PART // max(1, int(options.get("k", 1))))
    return [answer for answers in await in_parts(entries, max(1, size), ask_part) for answer in answers]


async def in_parts(entries: list[T], size: int, send: Callable[[list[T]], Awaitable[R]]) -> list[R]:
    """Send `size` entries at a time, and half as many whenever the server, whose limits are its own, says too large."""
    replies, start = [], 0
    while part := entries[start : start + size]:
        try:
            replies.append(await send(part))
            start += len(part)
        except TooLarge as error:
            if len(part) == 1 or error.code == "k_too_large":
                raise
            size = (len(part) + 1) // 2
    return replies


async def ask_vectors(
    connection: "Connection", ref: str, question: str, field: str, given: object, missing: Missing, options: Json
) -> Floats:
    """The vectors of keys or texts: shape (dim,) for one, and (n, dim) for a list."""
    import numpy as np

    if missing not in ("raise", "nan", "zero"):
        raise errors.Invalid("invalid_request", f"missing is 'raise', 'nan' or 'zero', and not {missing!r}.")
    inputs = wire.as_keys(given)
    answers = await ask_many(connection, ref, question, inputs, {**options, "encoding_format": "base64"}, field)
    if missing == "raise":
        _raise_first_error(answers, field)
    found = {row: wire.decode_vector(answer["vector"]) for row, answer in enumerate(answers) if "vector" in answer}
    dim = len(next(iter(found.values()))) if found else await _dim(connection, ref)
    vectors = np.full((len(answers), dim), np.nan if missing == "nan" else 0, np.float32)
    for row, vector in found.items():
        vectors[row] = vector
    return vectors if _is_several(given) else vectors.reshape(dim)


async def embed(connection: "Connection", ref: str, given: object, missing: Missing, options: Json) -> Floats:
    """As `ask_vectors`. Many texts come as a bare matrix, which is much quicker to write and to read."""
    import numpy as np

    texts = wire.as_keys(given)
    if len(texts) < 2 or missing not in ("raise", "nan", "zero"):
        return await ask_vectors(
            connection, ref, "embed", "texts", texts if _is_several(given) else given, missing, options
        )
    options = on_the_wire(options)

    async def ask_part(part: list[str]) -> Floats:
        nonlocal ref
        content, version = await connection.ask_for_bytes("models", ref, "embed", body={"texts": part, **options})
        ref = f"{ref.partition('@')[0]}@{version}"  # an alias may move between two parts
        return np.frombuffer(content, "<f4").reshape(len(part), -1)

    vectors = np.concatenate(await in_parts(texts, _PART_SIZE, ask_part))
    failed = np.flatnonzero(~vectors.any(axis=1))
    if missing == "raise" and len(failed):  # the matrix does not say why
        (answer,) = await ask_many(connection, ref, "embed", [texts[failed[0]]], options, "texts")
        raise _first_error(answer, "texts", failed.tolist())
    vectors[failed] = np.nan if missing == "nan" else 0
    return vectors


def _first_error(answer: Json, field: str, failed: list[int]) -> errors.EmbedloomError:
    error = errors.from_json(answer["error"])
    error.add_note(f"That is {field}[{failed[0]}], of {len(failed):,} with no vector. missing='nan' fills them in.")
    return error


def _raise_first_error(answers: Sequence[Json], field: str) -> None:
    if failed := [row for row, answer in enumerate(answers) if "error" in answer]:
        first = answers[failed[0]]
        raise _first_error(first, field, failed) if len(answers) > 1 else errors.from_json(first["error"])


async def _dim(connection: "Connection", ref: str) -> int:
    """Found by queries, since a key with the query scope may not read the version's record."""
    (first,) = await connection.get_all(dict, "models", ref, "vocabulary", limit=1)
    reply = await connection.get("models", ref, "vectors", query={"key": first["key"]})
    return len(reply["results"][0]["vector"])

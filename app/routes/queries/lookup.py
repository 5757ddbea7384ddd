"""From a query's words to vectors, noting on the way what the reply should say of them."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid, NotFound
from core.search import texts
from core.search.spellings import Spellings
from core.search.texts import Bag
from core.senses.choice import disambiguate, sense_vector

Build = TypeVar("Build", bound=Callable[..., Any])

_SHOWN = 100  # characters of a key, or tokens of a text, that an error quotes


def per_embedding(build: Build) -> Build:
    """Remember what `build(embedding, ...)` gives, for as long as that version is loaded."""
    known: WeakKeyDictionary[Embedding, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(build)
    def remembered(embedding: Embedding, *arguments: Hashable) -> Any:
        built = known.setdefault(embedding, {})
        if arguments not in built:
            built[arguments] = build(embedding, *arguments)
        return built[arguments]

    return cast(Build, remembered)


key_weights = per_embedding(texts.key_weights)


@per_embedding
def _spellings(embedding: Embedding) -> Spellings:
    return Spellings(embedding.keys)


class UnknownKey(NotFound):
    """Cheap to raise. `explained` adds the close spellings, which are too slow to find on the event loop."""

    def __init__(self, key: str) -> None:
        message = f"The key {key[:_SHOWN]!r} is not in this version."
        if key != key.strip():
            message += " In a URL, + stands for a space: send the key with `curl -G --data-urlencode 'key=c++'`."
        else:
            message += " /vocabulary?prefix= lists the keys."
        super().__init__("unknown_key", message, key=key[:1024])


def explained(embedding: Embedding, error: EmbedloomError) -> EmbedloomError:
    if isinstance(error, UnknownKey):
        close = error.details["suggestions"] = _spellings(embedding).close_to(error.details["key"].strip())
        if close:
            error.message += f" Close spellings: {', '.join(repr(key[:_SHOWN]) for key in close)}."
    return error


def row_of(embedding: Embedding, key: str) -> int:
    if (row := embedding.row(key)) is None:
        raise UnknownKey(key)
    return row


def as_tuple(keys: str | tuple[str, ...]) -> tuple[str, ...]:
    return (keys,) if isinstance(keys, str) else keys


def no_direction(what: str) -> Invalid:
    return Invalid("zero_vector", f"{what} has a zero vector, which has no cosine with any other. Ask about another.")


class Lookup:
    """For one query."""

    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding
        self.rows: list[int] = []
        """The query's own keys, which are not to be among its results."""
        self.notes: dict[str, Any] = {}

    def find(self, key: str) -> tuple[int | None, Floats]:
        """The key's row and vector. A word that is built from subwords has no row."""
        if (row := self.embedding.row(key)) is not None:
            self.rows.append(row)
            return row, self.embedding.vectors[row]
        if (vector := self.embedding.compose(key)) is None:
            raise UnknownKey(key)
        self._note("composed", [key])
        return None, vector

    def vector(self, key: str, sense: int | None = None, context: str | None = None, note: str | None = None) -> Floats:
        """The key's vector or that of one of its senses, whose id is then noted under `note`."""
        if sense is None and context is None:
            return self.find(key)[1]
        if sense is not None and context is not None:
            raise Invalid("invalid_query", "A context picks the sense. Give either a sense or a context, not both.")
        self.rows.append(row := row_of(self.embedding, key))
        if sense is None:
            sense, _ = disambiguate(self.embedding, row, context or "")
        if note:
            self.notes[note] = sense
        return sense_vector(self.embedding, row, sense)

    def vectors(self, keys: str | tuple[str, ...], sense: int | None, context: str | None, note: str) -> list[Floats]:
        keys = as_tuple(keys)
        if len(keys) != 1 and (sense is not None or context is not None):
            raise Invalid("invalid_query", "A sense or a context belongs to one key. Give exactly one with it.")
        return [self.vector(key, sense, context, note) for key in keys]

    def bag(self, text: str) -> Bag:
        bag = texts.bag_of(self.embedding, self.embedding.tokenizer.tokens(text))
        if not bag.tokens:
            message = "The text has no token that this version knows, so it has no vector. Try other words."
            raise Invalid("no_known_tokens", message, unknown=[token[:_SHOWN] for token in bag.unknown[:_SHOWN]])
        self.rows += bag.rows[bag.rows >= 0].tolist()
        self._note("composed", bag.composed)
        self._note("unknown", bag.unknown)
        return bag

    def text(self, text: str, weights: Floats) -> Floats:
        bag = self.bag(text)
        return bag.mean(weights[bag.rows])

    def _note(self, name: str, words: list[str]) -> None:
        if words:
            self.notes.setdefault(name, []).extend(words)


def raw_vector(embedding: Embedding, numbers: tuple[float, ...]) -> Floats:
    """A caller's own vector, scaled to fit float32."""
    if len(numbers) != embedding.dim:
        message = f"The vector has {len(numbers)} numbers and this version's have {embedding.dim}. Send that many."
        raise Invalid("wrong_dimension", message, dim=embedding.dim)
    vector = np.array(numbers)
    scaled: Floats = (vector / (np.abs(vector).max() or 1)).astype(np.float32)
    return scaled

"""From a query's words to vectors."""

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import Invalid, NotFound
from core.search.added_keys import NO_ADDED_KEYS, AddedKeys
from core.search.queries import as_tuple
from core.search.results import Notes
from core.search.texts import Pooled, Pooler
from core.senses.choice import disambiguate, sense_vector

SHOWN = 100  # characters of a key, or tokens of a text, that an error quotes


class UnknownKey(NotFound):
    """A key that has no vector. It is cheap to raise: finding close spellings is left to `Model.add_suggestions`."""

    def __init__(self, key: str) -> None:
        message = f"The key {key[:SHOWN]!r} is not in this version."
        if key != key.strip():
            message += " In a URL, + stands for a space: send the key with `curl -G --data-urlencode 'key=c++'`."
        else:
            message += " /vocabulary?prefix= lists the keys."
        super().__init__("unknown_key", message, key=key[:1024])


def no_direction(what: str) -> Invalid:
    return Invalid("zero_vector", f"{what} has a zero vector, which has no cosine with any other. Ask about another.")


def no_keys() -> Invalid:
    return Invalid("invalid_query", "The query is empty. Give at least one key.")


def no_known_tokens(unknown: list[str]) -> Invalid:
    message = "The text has no token that this version knows, so it has no vector. Try other words."
    return Invalid("no_known_tokens", message, unknown=[token[:SHOWN] for token in unknown[:SHOWN]])


class Lookup:
    """Finds the vectors of one query's words, and notes on the way what the answer should say of them."""

    def __init__(self, embedding: Embedding, added: AddedKeys = NO_ADDED_KEYS) -> None:
        self._embedding, self._added = embedding, added
        self.rows: list[int] = []
        """The query's own keys, which are not to be among its results."""
        self.notes = Notes()

    def row(self, key: str) -> int:
        """The row of a key that must have one."""
        if (row := self._embedding.row(key)) is None:
            raise UnknownKey(key)
        self.rows.append(row)
        return row

    def find(self, key: str) -> tuple[int | None, Floats]:
        """The key's row and vector. A word that is built from subwords has no row."""
        if (row := self._embedding.row(key)) is not None:
            self.rows.append(row)
            return row, self._embedding.vectors[row]
        if (place := self._added.places.get(key)) is not None:
            self.rows.append(row := len(self._embedding) + place)
            return row, self._added.vectors[place]
        if (vector := self._embedding.compose(key)) is None:
            raise UnknownKey(key)
        self.notes.composed += (key,)
        return None, vector

    def vector(self, key: str, sense: int | None = None, context: str | None = None, note: str | None = None) -> Floats:
        """The key's vector or that of one of its senses, whose id is then noted under `note`."""
        if sense is None and context is None:
            return self.find(key)[1]
        if sense is not None and context is not None:
            raise Invalid("invalid_query", "A context picks the sense. Give either a sense or a context, not both.")
        row = self.row(key)
        if sense is None:
            sense, _ = disambiguate(self._embedding, row, context or "")
        if note:
            self.notes.senses += ((note, sense),)
        return sense_vector(self._embedding, row, sense)

    def vectors(self, keys: str | tuple[str, ...], sense: int | None, context: str | None, note: str) -> list[Floats]:
        keys = as_tuple(keys)
        if len(keys) != 1 and (sense is not None or context is not None):
            raise Invalid("invalid_query", "A sense or a context belongs to one key. Give exactly one with it.")
        return [self.vector(key, sense, context, note) for key in keys]

    def text(self, text: str, pooler: Pooler) -> Pooled:
        pooled = pooler.pool_text(text)
        if not pooled.tokens:
            raise no_known_tokens(pooled.unknown)
        self.rows += pooled.rows
        self.notes.composed += tuple(pooled.composed)
        self.notes.unknown += tuple(pooled.unknown)
        return pooled

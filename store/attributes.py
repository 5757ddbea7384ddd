"""Facts about a model's keys, such as category or stock. They belong to the model, and outlast its versions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, Text, cast, select, text

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.search.attributes import Attributes, Page
from store import registry
from store.tables import attributes

Fields = dict[str, Any]
Changes = Mapping[str, Mapping[str, Any] | None]

_KEYS_PER_STATEMENT = 2000

# A page of keys travels as one JSON object, which costs a fraction of binding its values one by one.
_GIVEN = {
    "sqlite": "(SELECT key, value FROM json_each(:given)) AS given",
    "postgresql": "(SELECT key, CAST(value AS json) AS value FROM json_each_text(CAST(:given AS json))) AS given",
}
_READ = """
    SELECT key, CAST(fields AS text) AS fields, revision FROM attributes
    WHERE model = :model AND key IN (SELECT key FROM {given})
"""
# SQLite needs the WHERE to tell ON CONFLICT from a join's ON.
_WRITE = """
    INSERT INTO attributes (model, key, fields, revision) SELECT :model, key, value, :revision FROM {given} WHERE true
    ON CONFLICT (model, key) DO UPDATE SET fields = excluded.fields, revision = excluded.revision
"""


def read(connection: Connection, model: str, keys: Iterable[str]) -> dict[str, Fields]:
    """Those of the keys that have ever had attributes, the least recently changed first."""
    query = text(_READ.format(given=_GIVEN[connection.dialect.name]))
    found = connection.execute(query, {"model": model, "given": _json(dict.fromkeys(keys))})
    return {key: orjson.loads(fields) for key, fields, _ in sorted(found, key=lambda row: (row[2], row[0]))}


def merge(connection: Connection, model: str, changes: Changes) -> int:
    """None removes an attribute, or all of a key's. Returns how many keys changed. Call inside `Database.write`."""
    revision = registry.attributes_revision(connection, model) + 1
    write = text(_WRITE.format(given=_GIVEN[connection.dialect.name]))
    unread, changed = iter(changes.items()), 0
    while page := dict(islice(unread, _KEYS_PER_STATEMENT)):
        stored = read(connection, model, page)
        # Compared as JSON, since True == 1. A key whose attributes are all gone keeps an empty row: that is how other
        # processes learn of it.
        rows = {
            key: after.decode()
            for key, change in page.items()
            if (after := orjson.dumps(_merged(before := stored.get(key, {}), change))) != orjson.dumps(before)
        }
        if rows:
            connection.execute(write, {"model": model, "revision": revision, "given": _json(rows)})
            changed += len(rows)
    if changed:
        registry.announce_attributes(connection, model)
    return changed


class VersionAttributes:
    """A model's attributes on one version's rows, kept current by reading only what has changed.

    `King` and `king` may both stand for one row. It then has the attributes of both and, of one that both have, the
    value under the spelling that was changed last.
    """

    def __init__(self, model: str, embedding: Embedding) -> None:
        self.attributes = Attributes(len(embedding))
        self.revision = 0
        self._model, self._embedding = model, embedding
        self._respelt: dict[int, tuple[str, ...]] = {}  # by row, the spellings that are not the version's own

    def refresh(self, connection: Connection, revision: int) -> None:
        """Catch up with at least this revision. One thread at a time; others may read `attributes` meanwhile."""
        changed = [np.empty(0, np.int32)]
        updated = self.attributes.updated_by_page(self._changes(connection, changed))
        # A first reading has met every spelling. A later one has not met those that did not change.
        rows, times = np.unique(np.concatenate(changed), return_counts=True)
        shared = [row for row in rows[times > (0 if self.revision else 1)].tolist() if row in self._respelt]
        self.attributes = updated.updated(self._of_all_spellings(connection, shared)) if shared else updated
        self.revision = revision

    def _changes(self, connection: Connection, changed: list[Ids]) -> Iterator[Page]:
        """The changed keys' rows and attributes. The rows are also added to `changed`."""
        query = select(attributes.c.key, cast(attributes.c.fields, Text)).where(
            attributes.c.model == self._model, attributes.c.revision > self.revision
        )
        with connection.execute(query) as result:
            # The driver's own tuples: wrapping each in a Row would double the time.
            while page := result.cursor.fetchmany(_KEYS_PER_STATEMENT):
                rows, respelt = rows_of(self._embedding, keys := [key for key, _ in page])
                for place, row in zip(respelt, rows[respelt].tolist(), strict=True):
                    self._respelt[row] = tuple({*self._respelt.get(row, ()), keys[place]})
                texts = [fields for _, fields in compress(page, (rows >= 0).tolist())]
                changed.append(rows[rows >= 0].astype(np.int32))
                yield changed[-1], orjson.loads(f"[{','.join(texts)}]")

    def _of_all_spellings(self, connection: Connection, rows: list[int]) -> Iterator[tuple[int, Fields]]:
        for start in range(0, len(rows), _KEYS_PER_STATEMENT):
            merged: dict[int, Fields] = {row: {} for row in rows[start : start + _KEYS_PER_STATEMENT]}
            row_of = {key: row for row in merged for key in (self._embedding.keys[row], *self._respelt[row])}
            for key, fields in read(connection, self._model, row_of).items():
                merged[row_of[key]] |= fields
            yield from merged.items()


def rows_of(embedding: Embedding, keys: Sequence[str]) -> tuple[Longs, list[int]]:
    """As `Embedding.row` for each key, with -1 for none; and the places of those that the version spells otherwise."""
    rows, respelt = embedding.keys.rows_of(keys), []
    for place in np.flatnonzero(rows < 0).tolist():
        if (row := embedding.row(keys[place])) is not None:
            rows[place] = row
            respelt.append(place)
    return rows, respelt


def _merged(fields: Mapping[str, Any], change: Mapping[str, Any] | None) -> Fields:
    if change is None:
        return {}
    merged = {**fields, **change}
    return {name: value for name, value in merged.items() if value is not None} if None in change.values() else merged


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()

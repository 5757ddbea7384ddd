"""Facts about a model's keys, such as category or stock. They belong to the model, and outlast its versions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, CursorResult, Text, cast, select, text

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.search.attributes import Attributes, Page
from core.search.index import VectorIndex
from core.search.key_space import KeySpace
from store import registry
from store.tables import attributes

Fields = dict[str, Any]
Changes = Mapping[str, Mapping[str, Any] | None]

# A page of keys is kept small in each of these ways, since it is held in memory, and parsed with the GIL.
_PAGE_KEYS, _PAGE_FIELDS, _PAGE_CHARACTERS = 2000, 20_000, 1 << 20

# A page of keys travels as one JSON object, which costs a fraction of binding its values one by one.
_GIVEN = {
    "sqlite": "(SELECT key, value FROM json_each(:given)) AS given",
    "postgresql": "(SELECT key, CAST(value AS json) AS value FROM json_each_text(CAST(:given AS json))) AS given",
}
# A subquery for each key, not a join, which a planner may turn into a scan of the model's every key for each page.
_OF_KEY = "FROM attributes WHERE model = :model AND attributes.key = given.key"
_READ = f"SELECT key, (SELECT CAST(fields AS text) {_OF_KEY}) FROM {{given}}"
_SIZE = f"SELECT coalesce(sum((SELECT length(CAST(fields AS text)) {_OF_KEY})), 0) FROM {{given}}"
_OLDEST_FIRST = f"{_READ} ORDER BY (SELECT revision {_OF_KEY}), key"
# SQLite needs the WHERE to tell ON CONFLICT from a join's ON.
_WRITE = """
    INSERT INTO attributes (model, key, fields, revision) SELECT :model, key, value, :revision FROM {given} WHERE true
    ON CONFLICT (model, key) DO UPDATE SET fields = excluded.fields, revision = excluded.revision
"""


def read(connection: Connection, model: str, keys: Iterable[str], oldest_first: bool = False) -> dict[str, str]:
    """As JSON, the attributes of those keys that have ever had any."""
    with _execute(connection, _OLDEST_FIRST if oldest_first else _READ, dict.fromkeys(keys), model=model) as found:
        return {key: fields for key, fields in found.cursor.fetchall() if fields is not None}


def merge(connection: Connection, model: str, changes: Changes) -> int:
    """None removes an attribute, or all of a key's. Returns how many keys changed. Call inside `Database.write`."""
    revision = registry.attributes_revision(connection, model) + 1
    unread, changed = iter(changes.items()), 0
    runs = iter(lambda: dict(islice(unread, _PAGE_KEYS)), {})
    for page in (page for run in runs for page in _small_pages(connection, model, run)):
        stored = {key: orjson.loads(fields) for key, fields in read(connection, model, page).items()}
        # Compared as JSON, since True == 1. A key whose attributes are all gone keeps an empty row: that is how other
        # processes learn of it.
        rows = {
            key: after.decode()
            for key, change in page.items()
            if (after := orjson.dumps(_merged(before := stored.get(key, {}), change))) != orjson.dumps(before)
        }
        if rows:
            _execute(connection, _WRITE, rows, model=model, revision=revision)
            changed += len(rows)
    if changed:
        registry.announce_attributes(connection, model)
    return changed


class VersionAttributes:
    """A model's attributes on one version's rows, kept current by reading only what has changed.

    `King` and `king` may both stand for one row. It then has the attributes of both and, of one that both have, the
    value under the spelling that was changed last.
    """

    def __init__(self, model: str, embedding: Embedding, index: VectorIndex) -> None:
        self.space = KeySpace(embedding, index, Attributes(len(embedding)))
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
        self.space = replace(self.space, attributes=self.attributes)
        self.revision = revision

    def _changes(self, connection: Connection, changed: list[Ids]) -> Iterator[Page]:
        """The changed keys' rows and attributes. The rows are also added to `changed`."""
        query = select(attributes.c.key, cast(attributes.c.fields, Text)).where(
            attributes.c.model == self._model, attributes.c.revision > self.revision
        )
        with connection.execute(query) as result:
            # The driver's own tuples: wrapping each in a Row would double the time.
            step = 16
            while page := result.cursor.fetchmany(step):
                rows, respelt = rows_of(self._embedding, keys := [key for key, _ in page])
                for place, row in zip(respelt, rows[respelt].tolist(), strict=True):
                    self._respelt[row] = tuple({*self._respelt.get(row, ()), keys[place]})
                texts = [fields for _, fields in compress(page, (rows >= 0).tolist())]
                changed.append(rows[rows >= 0].astype(np.int32))
                yield changed[-1], orjson.loads(records := f"[{','.join(texts)}]")
                step = min(2 * step, _PAGE_KEYS, _PAGE_CHARACTERS * step // len(records) + 1)

    def _of_all_spellings(self, connection: Connection, rows: list[int]) -> Iterator[tuple[int, Fields]]:
        for start in range(0, len(rows), _PAGE_KEYS):
            merged: dict[int, Fields] = {row: {} for row in rows[start : start + _PAGE_KEYS]}
            row_of = {key: row for row in merged for key in (self._embedding.keys[row], *self._respelt[row])}
            for key, fields in read(connection, self._model, row_of, oldest_first=True).items():
                merged[row_of[key]] |= orjson.loads(fields)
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


def _small_pages(connection: Connection, model: str, changes: Changes) -> Iterator[Changes]:
    """Halved until neither the changes nor what their keys hold already is large."""
    if len(changes) == 1 or (
        sum(map(len, filter(None, changes.values()))) <= _PAGE_FIELDS
        and _execute(connection, _SIZE, dict.fromkeys(changes), model=model).scalar_one() <= _PAGE_CHARACTERS
    ):
        yield changes
        return
    items = list(changes.items())
    for half in items[: len(items) // 2], items[len(items) // 2 :]:
        yield from _small_pages(connection, model, dict(half))


def _execute(
    connection: Connection, statement: str, given: Mapping[str, str | None], **values: Any
) -> CursorResult[Any]:
    sql = text(statement.format(given=_GIVEN[connection.dialect.name]))
    return connection.execute(sql, values | {"given": orjson.dumps(given).decode()})

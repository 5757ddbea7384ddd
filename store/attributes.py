"""Facts about a model's keys, such as category or stock. They belong to the model, and outlast its versions.

A key's row holds a JSON object. A value that a version's catalog may have too is dated, as
`{"value": …, "at": seconds since 1970}`, so that the later of the two can hold. A dated null hides the catalog's value.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, CursorResult, Text, cast, func, select, text

from core.arrays import Longs
from core.catalog import Catalog
from core.embedding import Embedding
from store import registry
from store.database import Now
from store.tables import aliases, attributes, versions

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
    dated, now = _catalog_columns(connection, model), connection.execute(select(Now())).scalar_one()
    written = False
    unread, changed = iter(changes.items()), 0
    runs = iter(lambda: dict(islice(unread, _PAGE_KEYS)), {})
    for page in (page for run in runs for page in _small_pages(connection, model, run)):
        stored = {key: orjson.loads(fields) for key, fields in read(connection, model, page).items()}
        # Compared as JSON, since True == 1. A key whose attributes are all gone keeps an empty row: that is how other
        # processes learn of it.
        rows = {}
        for key, change in page.items():
            fields = stored.get(key, {})
            if (after := orjson.dumps(_merged(fields, change, dated, now))) != (before := orjson.dumps(fields)):
                rows[key] = after.decode()
                changed += not dated or _undated(after) != _undated(before)
        if rows:
            _execute(connection, _WRITE, rows, model=model, revision=revision)
            written = True
    if written:
        registry.announce_attributes(connection, model)
    return changed


def changed_since(connection: Connection, model: str, revision: int) -> Iterator[tuple[list[str], list[str]]]:
    """Pages of keys and their stored JSON, in the order of their last changes."""
    query = select(attributes.c.key, cast(attributes.c.fields, Text)).order_by(attributes.c.revision)
    with connection.execute(query.where(attributes.c.model == model, attributes.c.revision > revision)) as result:
        # The driver's own tuples: wrapping each in a Row would double the time.
        step = 16
        while page := result.cursor.fetchmany(step):
            yield [key for key, _ in page], (texts := [fields for _, fields in page])
            step = min(2 * step, _PAGE_KEYS, _PAGE_CHARACTERS * step // sum(map(len, texts)) + 1)


def has_dates(stored: str) -> bool:
    """Whether this JSON may hold a dated value. Without any, and without a catalog, it needs no resolving."""
    return '{"value":' in stored


def resolved(stored: Fields, row: int | None = None, catalog: Catalog | None = None) -> Fields:
    """A key's attributes, from those that are stored and its row of a catalog. Of the two, the later holds."""
    fields = {} if catalog is None or row is None else catalog.record(row)
    contested, uploaded_at = (catalog.columns, catalog.uploaded_at) if catalog and fields else ((), 0)
    for name, entry in stored.items():
        value, set_at = (entry["value"], entry["at"]) if isinstance(entry, dict) else (entry, -1)
        if set_at >= uploaded_at or name not in contested:
            fields[name] = value
    return {name: value for name, value in fields.items() if value is not None}


def rows_of(embedding: Embedding, keys: Sequence[str]) -> tuple[Longs, list[int]]:
    """As `Embedding.row` for each key, with -1 for none; and the places of those that the version spells otherwise."""
    rows, respelt = embedding.keys.rows_of(keys), []
    for place in np.flatnonzero(rows < 0).tolist():
        if (row := embedding.row(keys[place])) is not None:
            rows[place] = row
            respelt.append(place)
    return rows, respelt


def _merged(fields: Fields, change: Mapping[str, Any] | None, dated: Collection[str], now: float) -> Fields:
    if change is None:
        fields, change = {}, dict.fromkeys(dated)
    merged = {**fields, **change}
    for name in dated:
        if name in change:
            merged[name] = {"value": change[name], "at": now}
    return {name: value for name, value in merged.items() if value is not None} if None in change.values() else merged


def _undated(stored: bytes) -> bytes:
    entries = orjson.loads(stored).items()
    return orjson.dumps({name: entry["value"] if isinstance(entry, dict) else entry for name, entry in entries})


def _catalog_columns(connection: Connection, model: str) -> list[str]:
    """Those of the latest version, and of each that has an alias."""
    latest = select(func.max(versions.c.number)).where(versions.c.model == model).scalar_subquery()
    in_use = versions.c.number.in_(select(aliases.c.version).where(aliases.c.model == model))
    query = select(versions.c.manifest).where(versions.c.model == model, in_use | (versions.c.number == latest))
    catalogs = filter(None, (manifest.get("catalog") for manifest in connection.scalars(query)))
    return sorted({name for catalog in catalogs for name in catalog["attributes"]})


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

"""Facts about a model's keys, such as category or stock. They belong to the model, and outlast its versions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from store import registry
from store.tables import attributes

Changes = Mapping[str, Mapping[str, Any] | None]

_KEYS_PER_STATEMENT = 5000


def read(connection: Connection, model: str, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    query = select(attributes.c.key, attributes.c.fields).where(attributes.c.model == model, attributes.c.key.in_(keys))
    return dict(connection.execute(query).all())


def merge(connection: Connection, model: str, changes: Changes) -> int:
    """None removes an attribute, or all of a key's. Returns how many keys changed. Call inside `Database.write`."""
    revision = registry.get_model(connection, model).attributes_revision + 1
    all_keys, changed = list(changes), 0
    for start in range(0, len(all_keys), _KEYS_PER_STATEMENT):
        keys = all_keys[start : start + _KEYS_PER_STATEMENT]
        stored = read(connection, model, keys)
        # A key whose attributes are all gone keeps an empty row: that is how other processes learn of it.
        rows = [
            {"model": model, "key": key, "fields": fields, "revision": revision}
            for key in keys
            if _typed(fields := _merged(stored.get(key, {}), changes[key])) != _typed(stored.get(key, {}))
        ]
        if rows:
            if replaced := [row["key"] for row in rows if row["key"] in stored]:
                connection.execute(
                    delete(attributes).where(attributes.c.model == model, attributes.c.key.in_(replaced))
                )
            connection.execute(insert(attributes), rows)
            changed += len(rows)
    if changed:
        registry.announce_attributes(connection, model)
    return changed


def changed_since(connection: Connection, model: str, revision: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each such key with all its attributes, the latest change first."""
    query = select(attributes.c.key, attributes.c.fields).where(
        attributes.c.model == model, attributes.c.revision > revision
    )
    return iter(connection.execute(query.order_by(attributes.c.revision.desc())))


def _merged(fields: Mapping[str, Any], change: Mapping[str, Any] | None) -> dict[str, Any]:
    return {} if change is None else {name: value for name, value in {**fields, **change}.items() if value is not None}


def _typed(fields: Mapping[str, Any]) -> str:
    return repr(fields)  # to ==, True is 1

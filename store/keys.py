"""API keys. Only their hashes are stored; they are random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, RowMapping, func, insert, select, tuple_, update

from core.errors import Conflict, NotFound
from store.database import Now, announce_change
from store.tables import api_keys

Scope = Literal["query", "read", "write", "admin"]
"""Each includes those before it."""


@dataclass(frozen=True)
class Grant:
    """What a key that has not been revoked allows."""

    id: str
    scope: Scope
    models: frozenset[str] | None
    """The only models that it may use, or None for all."""
    suspended: bool


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(
    connection: Connection, name: str, scope: Scope, models: Sequence[str] | None = None
) -> tuple[RowMapping, str]:
    """The new row, and the key itself, which cannot be had again."""
    key = f"el_{secrets.token_urlsafe(32)}"
    row = {"id": secrets.token_hex(8), "name": name, "scope": scope, "models": models, "sha256": digest(key.encode())}
    created = insert(api_keys).values(**row, created_at=Now(), revision=announce_change(connection))
    return connection.execute(created.returning(api_keys)).mappings().one(), key


def get(connection: Connection, key_id: str) -> RowMapping:
    if key_id.isprintable() and (row := connection.execute(select(api_keys).filter_by(id=key_id)).mappings().first()):
        return row
    raise NotFound("unknown_api_key", "No API key has this id. GET /v1/keys lists the ids.")


def revoke(connection: Connection, key_id: str) -> None:
    _change(connection, key_id, revoked_at=func.coalesce(api_keys.c.revoked_at, Now()))


def suspend_all(connection: Connection) -> None:
    """For a copy of an installation, which cannot know what keys the original has revoked since."""
    usable = update(api_keys).filter_by(revoked_at=None, suspended_at=None)
    connection.execute(usable.values(suspended_at=Now(), revision=announce_change(connection)))


def reinstate(connection: Connection, key_id: str) -> RowMapping:
    """End a suspension."""
    if get(connection, key_id)["revoked_at"] is not None:
        raise Conflict("key_revoked", "This key was revoked, which is for good. Make a new one with POST /v1/keys.")
    return _change(connection, key_id, suspended_at=None)


def _change(connection: Connection, key_id: str, **columns: Any) -> RowMapping:
    get(connection, key_id)
    changed = update(api_keys).filter_by(id=key_id).values(**columns, revision=announce_change(connection))
    return connection.execute(changed.returning(api_keys)).mappings().one()


def page(connection: Connection, after_id: str, limit: int) -> Sequence[RowMapping]:
    """Oldest first."""
    order = (api_keys.c.created_at, api_keys.c.id)
    query = select(api_keys).order_by(*order).limit(limit)
    if after_id:
        query = query.where(tuple_(*order) > (get(connection, after_id)["created_at"], after_id))
    return connection.execute(query).mappings().all()


def catch_up(connection: Connection, known: dict[str, Grant], revision: int) -> dict[str, Grant]:
    """The grants by their keys' digests, given those `known` at an earlier `revision`: `known` itself if no news."""
    changed = connection.execute(select(api_keys).where(api_keys.c.revision > revision)).all()
    grants = dict(known) if changed else known
    for key in changed:
        if key.revoked_at is None:
            models = None if key.models is None else frozenset(key.models)
            grants[key.sha256] = Grant(key.id, key.scope, models, suspended=key.suspended_at is not None)
        else:
            grants.pop(key.sha256, None)
    return grants

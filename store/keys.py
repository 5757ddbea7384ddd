"""API keys. Only their hashes are stored; they are random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, RowMapping, func, insert, select, update

from core.errors import NotFound
from store.database import Now, announce_change
from store.tables import api_keys

Scope = Literal["read", "write", "admin"]


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def create(connection: Connection, name: str, scope: Scope) -> tuple[RowMapping, str]:
    """The new row, and the key itself, which cannot be had again."""
    key = f"el_{secrets.token_urlsafe(32)}"
    row = {"id": secrets.token_hex(8), "name": name, "scope": scope, "sha256": digest(key.encode())}
    created = connection.execute(insert(api_keys).values(**row, created_at=Now()).returning(api_keys)).mappings().one()
    announce_change(connection)
    return created, key


def revoke(connection: Connection, key_id: str) -> None:
    revoked = update(api_keys).filter_by(id=key_id).values(revoked_at=func.coalesce(api_keys.c.revoked_at, Now()))
    if not key_id.isprintable() or not connection.execute(revoked).rowcount:
        raise NotFound("unknown_api_key", "No API key has this id. GET /v1/keys lists the ids.")
    announce_change(connection)


def listing(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(select(api_keys).order_by(api_keys.c.created_at)).mappings().all()


def scopes_by_digest(connection: Connection) -> dict[str, Scope]:
    return {row["sha256"]: row["scope"] for row in listing(connection) if row["revoked_at"] is None}

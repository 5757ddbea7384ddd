"""Names that move between a model's versions, and their history. Changes belong inside `Database.write`."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, RowMapping, delete, insert, select

from core.errors import Conflict
from store import registry
from store.database import Now
from store.tables import alias_moves, aliases

Cause = Literal["job", "request", "rollback"]


def target(connection: Connection, model: str, alias: str) -> int | None:
    return connection.execute(select(aliases.c.version).filter_by(model=model, name=alias)).scalar()


def expect(connection: Connection, model: str, alias: str, expected: int | None) -> None:
    if (current := target(connection, model, alias)) != expected:
        state = "is not set" if current is None else f"is at version {current}"
        message = (
            f"The alias {model}@{alias} {state}, which is not what you expected. Look at it again before moving it."
        )
        raise Conflict("alias_moved", message, current=current, expected=expected)


def move(connection: Connection, model: str, alias: str, version: int | None, cause: Cause) -> int | None:
    """Point an alias at a version, or remove it. Returns where it was."""
    previous = target(connection, model, alias)
    if previous != version:
        connection.execute(delete(aliases).filter_by(model=model, name=alias))
        if version is not None:
            connection.execute(insert(aliases).values(model=model, name=alias, version=version))
        row: dict[str, Any] = {"model": model, "alias": alias, "version": version, "previous": previous, "cause": cause}
        connection.execute(insert(alias_moves).values(**row, moved_at=Now()))
        registry.announce(connection, model)
    return previous


def history(
    connection: Connection, model: str, alias: str, before: int | None = None, limit: int | None = None
) -> Sequence[RowMapping]:
    """Newest first."""
    query = select(alias_moves).filter_by(model=model, alias=alias).order_by(alias_moves.c.position.desc())
    if before is not None:
        query = query.where(alias_moves.c.position < before)
    return connection.execute(query.limit(limit)).mappings().all()


def way_back(connection: Connection, model: str, alias: str) -> list[int]:
    """The versions that one rollback after another would go to: where the alias was before each move not yet undone."""
    versions: list[int] = []
    undone = 0
    for entry in history(connection, model, alias):
        if entry["cause"] == "rollback":
            undone += 1
        elif undone:
            undone -= 1
        elif entry["previous"] is None:
            break
        else:
            versions.append(entry["previous"])
    return versions

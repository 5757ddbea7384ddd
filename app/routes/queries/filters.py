"""Which keys a query may return."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from starlette.datastructures import State

from app.routes.queries.lookup import per_embedding
from app.routes.queries.requests import RankingOptions
from core.embedding import Embedding
from core.search.attributes import Attributes
from core.search.scan import Mask
from core.search.texts import missing_counts
from store import attributes as stored
from store.database import Database
from store.versions import Published


@dataclass(eq=False)
class _Copy:
    """A model's attributes on one version's rows, as of a revision."""

    attributes: Attributes
    revision: int = 0
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


@per_embedding
def _copy_for(embedding: Embedding) -> _Copy:
    return _Copy(Attributes(len(embedding)))


async def current_attributes(state: State, version: Published) -> Attributes:
    """Needs no SQL unless they have changed, and then reads only the changes."""
    copy = _copy_for(version.embedding)
    model = state.registry_cache.models.get(version.model)  # None if it was deleted a moment ago
    if model and copy.revision < model.attributes_revision:
        async with copy.reading:
            if copy.revision < model.attributes_revision:
                changes = _changes(state.store.database, version, copy.revision)
                copy.attributes = await asyncio.to_thread(copy.attributes.updated, changes)
                copy.revision = model.attributes_revision
    return copy.attributes


def _changes(database: Database, version: Published, revision: int) -> Iterator[tuple[int, dict[str, Any]]]:
    seen = set()  # `Oak` and `oak` may be one key, and the later change holds
    with database.connect() as connection:
        for key, fields in stored.changed_since(connection, version.model, revision):
            if (row := version.embedding.row(key)) is not None and row not in seen:
                seen.add(row)
                yield row, fields


def allowed_keys(embedding: Embedding, options: RankingOptions, attributes: Attributes | None) -> Mask | None:
    if not options.filtered:
        return None

    def rows(keys: tuple[str, ...]) -> list[int]:
        return [row for row in map(embedding.row, keys) if row is not None]

    allowed = np.full(len(embedding), options.among is None)
    allowed[rows(options.among or ())] = True
    allowed[rows(options.exclude)] = False
    if options.min_count:
        if embedding.counts is None:
            raise missing_counts("min_count")
        allowed &= embedding.counts >= options.min_count
    if attributes is not None and options.where:
        allowed &= attributes.matching(options.where)
    return allowed

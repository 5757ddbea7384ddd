"""Deleting versions and models, and clearing away the blobs that nothing names."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from sqlalchemy import Connection, delete, select

from core.errors import Conflict, Unavailable
from store import jobs, registry, tables
from store.database import announce_change
from store.datasets import Dataset
from store.registry import Model, VersionRef
from store.store import UPLOAD, Store, maker

GRACE_SECONDS = 6 * 3600
"""An upload is in the storage a moment before its row is. This is that moment, and any difference between clocks."""


def needs(connection: Connection, model: Model) -> dict[int, str]:
    """For each version that cannot be deleted, what needs it."""
    return _needed_by_jobs(connection, model) | {
        number: f"the alias {alias}" for alias, number in model.aliases.items()
    }


def _needed_by_jobs(connection: Connection, model: Model) -> dict[int, str]:
    return {
        pinned.number: f"the job {job.id}"
        for job in jobs.active(connection)
        for pinned in job.pins.versions.values()
        if pinned.model == model.name
    }


def delete_version(connection: Connection, version: VersionRef) -> list[VersionRef]:
    model = registry.get_model(connection, version.model)
    if need := needs(connection, model).get(version.number):
        message = (
            f"{version} is needed by {need}. Move the alias or let the job end first; "
            f"to delete the whole model, DELETE /v1/models/{model.name}?all_versions=true."
        )
        raise Conflict("version_in_use", message)
    return _delete(connection, model, [version.number])


def delete_model(connection: Connection, model: Model) -> list[VersionRef]:
    for number, need in _needed_by_jobs(connection, model).items():
        raise Conflict("version_in_use", f"{model.name}@{number} is needed by {need}. Cancel it, or let it end.")
    return _delete(connection, model, model.versions)


def prune(connection: Connection, model: Model, keep: int) -> list[VersionRef]:
    """Delete all but the newest `keep` versions and those that are needed."""
    return _delete(connection, model, set(sorted(model.versions)[:-keep]) - needs(connection, model).keys())


def _delete(connection: Connection, model: Model, numbers: Collection[int]) -> list[VersionRef]:
    if len(numbers) == len(model.versions):  # a model made later under this name starts clean
        for table in (tables.aliases, tables.alias_moves, tables.attributes):
            connection.execute(delete(table).filter_by(model=model.name))
        registry.announce_attributes(connection, model.name)
    connection.execute(delete(tables.versions).filter_by(model=model.name).where(tables.versions.c.number.in_(numbers)))
    announce_change(connection)
    return [model.versions[number] for number in sorted(numbers)]


def in_use(connection: Connection) -> dict[str, Dataset | VersionRef]:
    """By blob, every dataset and version that exists or that an active job pins."""
    named = [Dataset(*row) for row in connection.execute(select(tables.datasets))]
    published = [version for model in registry.read_models(connection).values() for version in model.versions.values()]
    contents: list[Dataset | VersionRef] = [*named, *published]
    for job in jobs.active(connection):
        contents += [*job.pins.datasets.values(), *job.pins.versions.values()]
    return {content.blob: content for content in contents}


def release(store: Store, blobs: Iterable[str]) -> None:
    """Free the blobs of rows just deleted. Whatever a job still pins, or an outage leaves, falls to `sweep`."""
    with suppress(Unavailable):
        with store.database.write() as connection:
            unused = set(blobs) - in_use(connection).keys()
        for blob in unused:
            store.blobs.delete(blob)


def sweep(store: Store) -> list[str]:
    """Delete the blobs that no row names and no job may yet name. Returns them."""
    written_at = store.blobs.written_at(store.prefix)
    # Listed first, and judged under the write lock: a blob made meanwhile is not listed, and none changes hands.
    with store.database.write() as connection:
        unused = written_at.keys() - in_use(connection).keys()
        ended = jobs.ended_among(connection, {maker(blob) for blob in unused})
        # A child's checkpoint is for its parent to read.
        ended -= {child.id for job in jobs.active(connection) for child in jobs.children(connection, job.id)}
    old = {blob for blob in unused if written_at[blob] < time.time() - GRACE_SECONDS}
    orphans = [blob for blob in unused if maker(blob) in ended or (maker(blob) == UPLOAD and blob in old)]
    for blob in orphans:
        store.blobs.delete(blob)
    return orphans

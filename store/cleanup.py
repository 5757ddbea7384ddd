"""Deleting versions and models, and clearing away the blobs that nothing names."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from sqlalchemy import Connection, delete, select

from core.errors import Conflict, Unavailable
from store import jobs, registry, tables
from store.database import announce_change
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


def release(store: Store, blobs: Iterable[str]) -> None:
    """Free the blobs of rows just deleted. Whatever a job still pins, or an outage leaves, falls to `sweep`."""
    with suppress(Unavailable):
        with store.database.connect() as connection:
            pinned = _pinned(jobs.active(connection))
        for blob in set(blobs) - pinned:
            store.blobs.delete(blob)


def sweep(store: Store) -> list[str]:
    """Delete the blobs that no row names and no job may yet name. Returns them."""
    written_at = store.blobs.written_at(store.prefix)
    # Listed first, and judged under the write lock: a blob made meanwhile is not listed, and none changes hands.
    with store.database.write() as connection:
        active = jobs.active(connection)
        named = _pinned(active)
        named.update(connection.scalars(select(tables.versions.c.blob)))
        named.update(connection.scalars(select(tables.datasets.c.blob)))
        working = {job.id for job in active}
        children = select(tables.jobs.c.id).where(tables.jobs.c.parent_id.in_(working))
        working.update(connection.scalars(children))
        ours = {maker(blob) for blob in written_at.keys() - named}
        ended = jobs.ended_among(connection, ours) - working
    orphans = [
        blob
        for blob, when in written_at.items()
        if blob not in named
        and (maker(blob) in ended or (maker(blob) == UPLOAD and when < time.time() - GRACE_SECONDS))
    ]
    for blob in orphans:
        store.blobs.delete(blob)
    return orphans


def _pinned(active: list[jobs.JobRecord]) -> set[str]:
    datasets = {dataset.blob for job in active for dataset in job.pins.datasets.values()}
    return datasets | {version.blob for job in active for version in job.pins.versions.values()}

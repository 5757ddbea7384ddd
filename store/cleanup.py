"""Deleting versions and models, and clearing away the blobs that nothing names."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from sqlalchemy import Connection, bindparam, delete

from core.errors import Conflict, Unavailable
from store import aliases, datasets, jobs, registry, tables
from store.datasets import Dataset
from store.registry import ModelRecord, VersionRef
from store.store import UPLOAD, Store, maker

GRACE_SECONDS = 6 * 3600
"""An upload is in the storage a moment before its row is. This is that moment, and any difference between clocks."""


def needs(connection: Connection, model: ModelRecord) -> dict[int, str]:
    """For each version that cannot be deleted, what needs it."""
    return _needed_by_jobs(connection, model) | {
        number: f"the alias {alias}" for alias, number in model.aliases.items()
    }


def _needed_by_jobs(connection: Connection, model: ModelRecord) -> dict[int, str]:
    return {
        pinned.number: f"the job {job_id}"
        for job_id, pins in jobs.active_pins(connection).items()
        for pinned in pins.versions.values()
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


def delete_model(connection: Connection, model: ModelRecord) -> list[VersionRef]:
    for number, need in _needed_by_jobs(connection, model).items():
        raise Conflict("version_in_use", f"{model.name}@{number} is needed by {need}. Cancel it, or let it end.")
    for job_id, pins in jobs.active_pins(connection).items():
        if pins.target_model == model.name:
            message = f"The job {job_id} would bring {model.name} back with a new version. Cancel it, or let it end."
            raise Conflict("version_in_use", message, job=job_id)
    return _delete(connection, model, model.versions)


def prune(connection: Connection, model: ModelRecord, keep: int) -> list[VersionRef]:
    """Delete all but the newest `keep` versions, those that are needed, and each alias's way back.

    An alias keeps the last `keep` versions that it pointed at, and always enough for one rollback.
    """
    kept = {*sorted(model.versions)[-keep:], *needs(connection, model)}
    for alias in {registry.LIVE, *model.aliases}:
        kept.update(aliases.way_back(connection, model.name, alias)[: max(1, keep - 1)])
    return _delete(connection, model, model.versions.keys() - kept)


def _delete(connection: Connection, model: ModelRecord, numbers: Collection[int]) -> list[VersionRef]:
    if len(numbers) == len(model.versions):  # a model made later under this name starts clean
        for table in (tables.aliases, tables.alias_moves, tables.attributes, tables.synonyms):
            connection.execute(delete(table).filter_by(model=model.name))
        registry.announce_attributes(connection, model.name)
    if numbers:
        one = delete(tables.versions).filter_by(model=model.name, number=bindparam("doomed"))
        connection.execute(one, [{"doomed": number} for number in numbers])
    registry.announce(connection, model.name)
    return [model.versions[number] for number in sorted(numbers)]


def in_use(connection: Connection) -> dict[str, Dataset | VersionRef]:
    """By blob, every dataset and version that exists or that an active job pins."""
    published = [version for model in registry.read_models(connection).values() for version in model.versions.values()]
    contents: list[Dataset | VersionRef] = [*datasets.stored(connection), *published]
    return {content.blob: content for content in contents + _pinned(connection)}


def _pinned(connection: Connection) -> list[Dataset | VersionRef]:
    pinned: list[Dataset | VersionRef] = []
    for pins in jobs.active_pins(connection).values():
        pinned += [*pins.datasets.values(), *pins.versions.values()]
    return pinned


def delete_dataset(store: Store, name: str) -> None:
    """The bytes that it has replaced go too."""
    with store.database.write() as connection:
        blobs = [datasets.remove(connection, name).blob, *datasets.forget_replaced(connection, name)]
    release(store, blobs)


def release(store: Store, blobs: Iterable[str]) -> None:
    """Free the blobs of rows just deleted. Whatever a job still pins, or an outage leaves, falls to `sweep`."""
    with suppress(Unavailable):
        with store.database.write() as connection:
            unused = set(blobs) - {content.blob for content in _pinned(connection)}
            for table in (tables.datasets, tables.replaced_datasets, tables.versions):
                unused -= jobs.found_in(connection, table.c.blob, unused)
        for blob in unused:
            store.blobs.delete(blob)


def sweep(store: Store) -> list[str]:
    """Delete the blobs that no row names and no job may yet name. Returns them."""
    written_at = store.blobs.written_at(store.prefix)
    # Listed first, and judged under the write lock: a blob made meanwhile is not listed, and none changes hands.
    with store.database.write() as connection:
        expired = datasets.forget_replaced(connection)
        unused = written_at.keys() - in_use(connection).keys()
        ended = jobs.ended_among(connection, {maker(blob) for blob in unused})
        # A child's checkpoint is for its parent to read.
        ended -= jobs.children_of_active(connection)
    old = {blob for blob in unused if written_at[blob] < time.time() - GRACE_SECONDS}.union(expired)
    orphans = [blob for blob in unused if maker(blob) in ended or (maker(blob) == UPLOAD and blob in old)]
    for blob in orphans:
        store.blobs.delete(blob)
    return orphans

"""Copies a whole installation into an empty one, of either kind. A backup is an ordinary data folder.

The copy keeps its own prefix in the storage, so it shares no file with the original, even in the same bucket.
"""

import shutil
from contextlib import ExitStack
from typing import Any

from sqlalchemy import Connection, insert, select, update

from core.errors import Conflict, Unavailable
from store import cleanup, datasets, keys, tables
from store.database import announce_change
from store.registry import VersionRef
from store.store import Store
from store.versions import open_published

_ROWS_PER_STATEMENT = 2000


def copy_installation(source: Store, target: Store) -> None:
    """The source may be in use. Rows go last and all at once, so a copy that breaks off leaves the target empty."""
    with target.database.connect() as connection:
        _check_empty(connection)
    prefix = target.prefix
    copied: set[str] = set()
    failures: dict[str, Unavailable] = {}
    while True:
        with source.database.write() as reading:
            wanted = [content for blob, content in cleanup.in_use(reading).items() if blob not in copied]
            if not wanted:
                with target.database.write() as writing:
                    _copy_rows(reading, writing, prefix)
                return
        for content in wanted:
            if content.blob in failures:  # it is still wanted, so the cause was not that someone deleted it
                raise failures[content.blob]
            try:
                _copy_blob(source, target, content)
                copied.add(content.blob)
            except Unavailable as error:
                failures[content.blob] = error


def _check_empty(connection: Connection) -> None:
    for table in (tables.datasets, tables.jobs, tables.models, tables.api_keys):
        if connection.execute(select(table).limit(1)).first():
            raise Conflict("not_empty", "The destination already holds data. Choose a new folder or database.")


def _copy_blob(source: Store, target: Store, content: datasets.Dataset | VersionRef) -> None:
    with ExitStack() as held, target.cache.scratch() as scratch:
        if isinstance(content, VersionRef):
            version = open_published(source, content)
            folder = version.folder
        else:
            folder = held.enter_context(datasets.opened(source, content)).path.parent
        copy = shutil.copytree(folder, scratch / "blob")  # real copies, never links
        target.blobs.put(_moved(content.blob, target.prefix), copy)


def _copy_rows(reading: Connection, writing: Connection, prefix: str) -> None:
    _check_empty(writing)
    if reading.dialect.name == "postgresql":  # it is idle, but not frozen, while a long table is written
        reading.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    for table in tables.metadata.sorted_tables:
        if table is tables.installation:
            continue
        # The target numbers the rows itself, in the same order, so that its counters stay right.
        columns = [column for column in table.columns if column is not table.autoincrement_column]
        found = reading.execute(select(*columns).order_by(*table.primary_key)).mappings()
        for rows in found.partitions(_ROWS_PER_STATEMENT):
            writing.execute(insert(table), [_for_copy(dict(row), prefix) for row in rows])
    revision = announce_change(writing)  # the target's revisions are its own, too
    for table in (tables.models, tables.api_keys):
        writing.execute(update(table).values(revision=revision))
    keys.suspend_all(writing)


def _for_copy(row: dict[str, Any], prefix: str) -> dict[str, Any]:
    """A row that names none of the original's blobs. Checkpoints are not copied."""
    if "checkpoint" in row:
        row["checkpoint"] = None
    pinned = [pin for kind in ("datasets", "versions") for pin in row["pins"][kind].values()] if "pins" in row else []
    for holder in (row, *pinned):
        if "blob" in holder:
            holder["blob"] = _moved(holder["blob"], prefix)
    return row


def _moved(blob: str, prefix: str) -> str:
    return f"{prefix}/{blob.partition('/')[2]}"

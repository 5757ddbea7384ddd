"""Copies a whole installation into an empty one, of either kind. A backup is an ordinary data folder."""

import shutil
from contextlib import ExitStack

from sqlalchemy import Connection, delete, insert, select

from core.errors import Conflict, Unavailable
from store import cleanup, datasets, tables
from store.database import announce_change
from store.registry import VersionRef
from store.store import Store
from store.versions import open_published

_ROWS_PER_STATEMENT = 2000


def copy_installation(source: Store, target: Store) -> None:
    """The source may be in use. Rows go last and all at once, so a copy that breaks off leaves the target empty."""
    with target.database.connect() as connection:
        _check_empty(connection)
    copied: set[str] = set()
    failures: dict[str, Unavailable] = {}
    while True:
        with source.database.write() as reading:
            wanted = [content for blob, content in cleanup.in_use(reading).items() if blob not in copied]
            if not wanted:
                with target.database.write() as writing:
                    _copy_rows(reading, writing)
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
        target.blobs.put(content.blob, shutil.copytree(folder, scratch / "blob"))  # real copies, never links


def _copy_rows(reading: Connection, writing: Connection) -> None:
    _check_empty(writing)
    if reading.dialect.name == "postgresql":  # it is idle, but not frozen, while a long table is written
        reading.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    writing.execute(delete(tables.installation))
    for table in tables.metadata.sorted_tables:
        # The target numbers the rows itself, in the same order, so that its counters stay right.
        columns = [column for column in table.columns if column is not table.autoincrement_column]
        for rows in (
            reading.execute(select(*columns).order_by(*table.primary_key)).mappings().partitions(_ROWS_PER_STATEMENT)
        ):
            writing.execute(insert(table), [dict(row) for row in rows])
    announce_change(writing)

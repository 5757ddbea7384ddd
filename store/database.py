"""Connections to SQLite or PostgreSQL, and the few places where the two differ."""

import mmap
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, Double, create_engine, event, make_url, select, update
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from core.errors import Invalid, Unavailable
from store.settings import Settings
from store.tables import installation

SQLITE_FILE = "embedloom.db"
_WRITE_LOCK = int.from_bytes(b"embloom")
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_SERIALIZATION_FAILURE = "40001"

write_check: ContextVar[Callable[[Connection], None] | None] = ContextVar("write_check", default=None)
"""Called in every `write` once it has the lock, and raises if whoever asked for the write may no longer make it."""


class Now(FunctionElement[float]):
    """Seconds since 1970 by the database's clock, the only one that all hosts share."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    """A pool of connections to the installation's database."""

    def __init__(self, settings: Settings) -> None:
        url = make_url(settings.database_url or "sqlite://")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        options: dict[str, Any]
        if self.is_sqlite:
            url = url.set(database=url.database or str(settings.data_dir / SQLITE_FILE))
            options = {"timeout": 30}
        else:
            url = url.set(drivername="postgresql+psycopg")
            options = {
                "connect_timeout": 5,
                "tcp_user_timeout": 15_000,
                "client_encoding": "utf8",
                "prepare_threshold": None,  # behind PgBouncer, the next statement may reach another session
            }
        self.engine = create_engine(
            url,
            connect_args=options,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            isolation_level="AUTOCOMMIT",  # `write` begins transactions itself, to take the lock first
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            event.listen(self.engine, "do_execute", _execute_until_serialized)
        self.change_token = _shared_bytes(settings.data_dir / "embedloom.bell")
        """Changes whenever a process on this host commits a `write`. Looking at it costs far less than a query."""

    def check_supported(self) -> None:
        """Refuse a database that would fail later, in the middle of someone's request."""
        if self.is_sqlite:
            if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
                message = (
                    f"This Python has SQLite {sqlite3.sqlite_version}, and Embedloom needs 3.35 or later. "
                    "Use a newer Python, or PostgreSQL through EMBEDLOOM_DATABASE_URL."
                )
                raise Invalid("unsupported_database", message)
            return
        with self.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            message = (
                f"The database's encoding is {encoding}, and Embedloom needs UTF8. "
                "Make one with: CREATE DATABASE embedloom ENCODING 'UTF8' TEMPLATE template0"
            )
            raise Invalid("unsupported_database", message)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """For reads, and for writes of a single statement."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DBAPIError, PoolTimeout) as error:
            if isinstance(error, DBAPIError) and not (
                isinstance(error, OperationalError) or error.connection_invalidated
            ):
                raise
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable("database_unavailable", f"The database failed: {cause}. Try again shortly.") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. They run one at a time on both databases, so what one has read holds until it commits."""
        with self.connect() as connection:  # leaving it rolls back whatever was not committed
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # At a stricter level, which may be the default, it would not see what was written while it waited.
                connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
                # The timeout takes the lock away from a process that froze while it held it.
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            if check := write_check.get():
                check(connection)
            yield connection
            connection.exec_driver_sql("COMMIT")
        self.change_token[:] = os.urandom(len(self.change_token))


class Polling:
    """Tells a loop when to ask the database again: at once after a write on this host, else after a while."""

    GLANCE_SECONDS = 0.005

    def __init__(self, database: Database, seconds: float) -> None:
        self._change_token, self._seconds = database.change_token, seconds
        self._seen_token, self._asked_at = b"", 0.0

    def is_due(self) -> bool:
        token, now = self._change_token[:], time.monotonic()
        if token == self._seen_token and now < self._asked_at + self._seconds:
            return False
        self._seen_token, self._asked_at = token, now
        return True


def _shared_bytes(path: Path) -> mmap.mmap:
    with path.open("a+b", buffering=0) as file:
        if not file.tell():
            file.write(bytes(8))
        return mmap.mmap(file.fileno(), 8)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")


def _execute_until_serialized(cursor: Any, statement: str, parameters: Any, _: object) -> bool:
    """Where the default is stricter than READ COMMITTED, a lone statement that meets another fails, with no effect.

    Changing the default would take a SET, which does not last behind PgBouncer.
    """
    while True:
        try:
            cursor.execute(statement, parameters)
        except cursor.connection.OperationalError as error:
            if error.sqlstate != _SERIALIZATION_FAILURE:
                raise
        else:
            return True


def revision(connection: Connection) -> int:
    """How many changes have been announced."""
    return int(connection.execute(select(installation.c.revision)).scalar_one())


def announce_change(connection: Connection) -> int:
    """Have every API process look for changed models and keys. Returns the revision to mark their rows with."""
    raised = update(installation).values(revision=installation.c.revision + 1)
    return int(connection.execute(raised.returning(installation.c.revision)).scalar_one())

"""Brings the database up to date, safely beside other processes that do the same."""

from contextlib import nullcontext
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, inspect

import migrations
from core.errors import Conflict
from store.database import Database

_SCRIPTS = Path(migrations.__file__).parent


def migrate(database: Database) -> None:
    database.check_supported()
    # Scripts are named NNNN_what.py after their revision. Knowing that spares most starts the import of Alembic.
    known = sorted(script.name[:4] for script in _SCRIPTS.glob("versions/[0-9]*.py"))
    # SQLite does not wait for its own lock when it changes the journal mode.
    with FileLock(f"{database.engine.url.database}.lock") if database.is_sqlite else nullcontext():
        if database.is_sqlite:
            with database.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with database.write() as connection:
            current = _current_revision(connection)
            if current is not None and current not in known:
                raise Conflict("newer_database", f"A later release wrote this database ({current}). Upgrade Embedloom.")
            if current != known[-1]:
                _upgrade(connection)


def _current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(migrations.VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {migrations.VERSION_TABLE}").scalar()


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, "head")

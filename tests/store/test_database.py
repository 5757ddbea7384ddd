"""Databases as others set them up: pooled, strict, or too old."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from core.errors import Invalid
from store.database import Database, revision
from store.migrate import migrate
from store.settings import Settings
from store.tables import installation
from tests.services import PgBouncer, running


@pytest.fixture
def migrated(tmp_path):
    opened = []

    def open_database(url=None):
        opened.append(Database(Settings(data_dir=tmp_path, database_url=url)))
        migrate(opened[-1])
        return opened[-1]

    yield open_database
    for database in opened:
        database.engine.dispose()


@pytest.fixture(scope="module")
def pgbouncer(postgres):
    with running(PgBouncer, postgres) as server:
        yield server


@pytest.mark.services
@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "PgBouncer"])
@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_concurrent_writes_all_count(migrated, postgres, pgbouncer, pooled, level):
    url = postgres.new_database(default_transaction_isolation=level)
    database = migrated(url.replace(postgres.url, pgbouncer.url) if pooled else url)

    def read_then_write(_):
        with database.write() as connection:
            connection.execute(update(installation).values(revision=revision(connection) + 1))

    def lone_statement(_):
        with database.connect() as connection:
            connection.execute(update(installation).values(revision=installation.c.revision + 1))

    with database.connect() as connection:
        before = revision(connection)
    with ThreadPoolExecutor(5) as pool:
        for increment in (read_then_write, lone_statement):
            list(pool.map(increment, range(60)))
    with database.connect() as connection:
        assert revision(connection) == before + 120


@pytest.mark.services
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_refused(migrated, postgres, encoding):
    with pytest.raises(Invalid, match=f"{encoding}.*CREATE DATABASE"):
        migrated(postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0"))


def test_an_sqlite_without_returning_is_refused(migrated, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Invalid, match=r"needs 3\.35"):
        migrated()

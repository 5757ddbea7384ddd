from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchmarks.service import command
from core.errors import Conflict
from migrations import VERSION_TABLE
from store.migrate import migrate
from store.tables import metadata


def test_the_migrations_give_the_declared_schema(store):
    with store.database.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_later_release_s_database_is_refused(store):
    with store.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(Conflict, match="Upgrade"):
        migrate(store.database)


def test_a_transaction_that_fails_changes_nothing(store):
    with pytest.raises(ZeroDivisionError), store.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
        raise ZeroDivisionError
    with store.database.connect() as connection:
        assert connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() != "9999"


@pytest.mark.slow
def test_processes_that_start_together_all_succeed(backend, tmp_path):
    def run(_):
        with command("migrate", log=tmp_path / "log", data_dir=tmp_path / "data", **backend) as (process, _):
            return process.wait()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [0] * 4

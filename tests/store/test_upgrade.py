"""The first release's database, from first_format.tar.xz, through every migration."""

import tarfile
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, delete, insert, select

import migrations
from store import keys, registry
from store.migrate import migrate
from store.settings import Settings
from store.store import Store

OLD_KEY = {"id": "1", "name": "front", "scope": "read", "sha256": "digest", "created_at": 1.0, "revoked_at": None}


def test_every_row_of_the_first_schema_is_kept(backend, tmp_path):
    with tarfile.open(Path(__file__).with_name("first_format.tar.xz")) as archive:
        archive.extractall(tmp_path / "sample", filter="data")
    sample = create_engine(f"sqlite:///{tmp_path}/sample/data/embedloom.db")
    store, first_schema = Store(Settings(data_dir=tmp_path / "data", **backend)), MetaData()
    with sample.connect() as reading, store.database.write() as writing:
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0001")
        first_schema.reflect(writing, only=lambda name, _: name != migrations.VERSION_TABLE)
        first_sample = MetaData()
        first_sample.reflect(reading)
        for table in first_schema.sorted_tables:
            writing.execute(delete(table))
            for row in reading.execute(select(first_sample.tables[table.name])).mappings():
                writing.execute(insert(table).values(**row))
        writing.execute(insert(first_schema.tables["api_keys"]).values(**OLD_KEY))
    sample.dispose()

    def rows():
        with store.database.connect() as connection:
            queries = [select(table).order_by(*table.primary_key) for table in first_schema.sorted_tables]
            return [connection.execute(query).all() for query in queries]

    before = rows()
    migrate(store.database)
    assert rows() == before
    with store.database.connect() as connection:
        assert registry.read_models(connection)
        assert keys.catch_up(connection, {}, -1)["digest"] == keys.Grant("1", "read", models=None, suspended=False)
    store.database.engine.dispose()

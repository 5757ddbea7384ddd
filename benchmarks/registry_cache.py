"""The CPU time that an API process takes to catch up with one change, with 20,000 versions in the database.

python -m benchmarks.registry_cache
"""

import asyncio
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, update

from app.state.registry_cache import RegistryCache
from store import aliases, attributes, keys, registry, tables
from store.migrate import migrate
from store.settings import Settings
from store.store import Store

VERSIONS = 20_000


def add_versions(connection: Connection, name: str, count: int) -> None:
    """Rows alone, with no files behind them."""
    counted = update(tables.models).filter_by(name=name).values(last_version=tables.models.c.last_version + count)
    if (last := connection.scalar(counted.returning(tables.models.c.last_version))) is None:
        connection.execute(insert(tables.models).values(name=name, last_version=(last := count), attributes_revision=0))
    common: dict[str, Any] = {"model": name, "blob": "", "checksum": "", "manifest": {}, "scores": []}
    rows = [common | {"number": n, "job_id": f"{name}@{n}", "created_at": n} for n in range(last - count + 1, last + 1)]
    connection.execute(insert(tables.versions), rows)
    registry.announce(connection, name)


async def measure(store: Store, models: int) -> None:
    def fill(connection: Connection) -> None:
        for model in range(models):
            add_versions(connection, f"m{model}", VERSIONS // models)

    changes: dict[str, Callable[[Connection], object]] = {
        "the start, which reads everything": fill,
        "an attribute": lambda connection: attributes.merge(connection, "m0", {"oak": {"price": 1}}),
        "an alias": lambda connection: aliases.move(connection, "m0", "live", 2, "request"),
        "a new version": lambda connection: add_versions(connection, "m0", 1),
        "a new key": lambda connection: keys.create(connection, "front", "query"),
    }
    cache = RegistryCache(store.database)
    for name, change in changes.items():
        with store.database.write() as connection:
            change(connection)
        started = time.process_time()
        await cache.refresh()
        print(f"{models:4} models: {1000 * (time.process_time() - started):6.1f} ms after {name}")


def main() -> None:
    for models in (1, 200):
        with tempfile.TemporaryDirectory(prefix="embedloom-") as folder:
            store = Store(Settings(data_dir=Path(folder), database_url=None, storage_url=None))
            migrate(store.database)
            asyncio.run(measure(store, models))


if __name__ == "__main__":
    main()

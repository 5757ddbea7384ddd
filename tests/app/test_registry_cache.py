import asyncio
import random
from contextlib import suppress

from app.state.registry_cache import RegistryCache
from benchmarks.registry_cache import add_versions
from core.errors import EmbedloomError
from store import aliases, attributes, cleanup, keys, registry


def change(connection, rng, name):
    kind = rng.randrange(8)
    if kind < 2:
        return add_versions(connection, name, rng.randint(1, 3))
    model = registry.get_model(connection, name)
    number = rng.choice(list(model.versions))
    changes = [
        lambda: aliases.move(connection, name, rng.choice(["live", "canary"]), rng.choice([number, None]), "request"),
        lambda: attributes.merge(connection, name, {"oak": {"price": rng.random()}}),
        lambda: cleanup.delete_version(connection, model.versions[number]),
        lambda: cleanup.delete_model(connection, model),
        lambda: keys.create(connection, "key", "query", [name]),
        lambda: [keys.revoke(connection, key["id"]) for key in keys.page(connection, "", rng.randint(1, 3))],
    ]
    return changes[kind - 2]()


def test_catching_up_gives_what_reading_everything_gives(store):
    async def run():
        cache, rng = RegistryCache(store.database), random.Random(1)
        for _ in range(60):
            for _ in range(rng.randint(1, 4)):
                with suppress(EmbedloomError), store.database.write() as connection:
                    change(connection, rng, rng.choice("ab"))
            await cache.refresh()
            with store.database.connect() as connection:
                assert cache.models == registry.read_models(connection)
                assert cache.grants == keys.catch_up(connection, {}, -1)

    asyncio.run(run())


def test_a_change_reads_no_version_again(store):
    async def run():
        cache = RegistryCache(store.database)
        with store.database.write() as connection:
            for name in "ab":
                add_versions(connection, name, 50)
        await cache.refresh()
        before = cache.models
        with store.database.write() as connection:
            attributes.merge(connection, "a", {"oak": {"price": 1}})
            aliases.move(connection, "a", "live", 7, "request")
            cleanup.delete_version(connection, before["a"].versions[1])
            add_versions(connection, "a", 1)
        await cache.refresh()
        assert cache.models["b"] is before["b"]
        read = [
            number for number, ref in cache.models["a"].versions.items() if ref is not before["a"].versions.get(number)
        ]
        assert read == [51]

    asyncio.run(run())

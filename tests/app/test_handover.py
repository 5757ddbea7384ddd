"""What queries get while a large version, or its attributes, are loading."""

import asyncio
import threading

import pytest

from app.state import handover
from app.state.model_cache import ModelCache
from app.state.registry_cache import RegistryCache
from core.errors import Unavailable
from store import aliases, attributes
from store.version_keys import VersionKeys
from tests import stored
from tests.vectors import clustered, import_vectors


@pytest.fixture
def serving(store, monkeypatch):
    """Every version counts as large."""
    monkeypatch.setattr(handover, "LARGE_KEYS", 1)
    stored.add_version(store, live=True)
    stored.add_version(store)
    registry_cache = RegistryCache(store.database)
    return handover.Handover(ModelCache(store, registry_cache), registry_cache)


@pytest.fixture
def hold(monkeypatch):
    """Has a method wait until the returned event is set."""
    release = threading.Event()

    def holding(owner, name):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: (release.wait(60), method(*arguments))[1])
        return release

    yield holding
    release.set()


def promote(store, number):
    with store.database.write() as connection:
        aliases.move(connection, "trees", "live", number, "request")


def set_height(store, height):
    with store.database.write() as connection:
        attributes.merge(connection, "trees", {"oak": {"height": height}})


async def seen(serving, ref="trees"):
    version = await serving.version(ref, attributes=True)
    return version.number, version.current_keys.space.attributes.of_rows([0], ["height"])[0].get("height")


@pytest.mark.parametrize(("change", "after"), [(promote, (2, 1)), (set_height, (1, 2))])
def test_queries_get_the_state_before_while_the_writer_waits(store, serving, hold, change, after):
    async def run():
        set_height(store, 1)
        assert await seen(serving) == (1, 1)
        release = hold(VersionKeys, "refresh")
        change(store, 2)
        writer = asyncio.create_task(serving.settle("trees"))
        assert await seen(serving) == (1, 1)
        assert not writer.done()
        release.set()
        await writer
        assert await seen(serving) == after

    asyncio.run(run())


def test_a_change_during_the_load_is_in_effect_for_its_writer(store, serving, hold):
    async def run():
        await seen(serving)
        release = hold(VersionKeys, "refresh")
        promote(store, 2)
        await seen(serving)
        promote(store, 1)
        set_height(store, 3)
        release.set()
        await serving.settle("trees")
        assert await seen(serving) == (1, 3)

    asyncio.run(run())


def test_the_version_before_is_not_served_for_ever(store, serving, hold, monkeypatch):
    async def run():
        await seen(serving)
        monkeypatch.setattr(handover, "_LONGEST_LAG_SECONDS", 0.05)
        release = hold(ModelCache, "_open")
        promote(store, 2)
        await serving.settle("trees")
        query = asyncio.create_task(seen(serving))
        await asyncio.sleep(0.1)
        release.set()
        assert await query == (2, None)

    asyncio.run(run())


def test_a_version_that_cannot_be_loaded_is_reported_and_not_hidden(store, serving, monkeypatch):
    def fail(*_):
        raise Unavailable("corrupt_version", "Damaged.")

    async def run():
        await seen(serving)
        monkeypatch.setattr(ModelCache, "_open", fail)
        promote(store, 2)
        await serving.settle("trees")
        with pytest.raises(Unavailable, match="Damaged"):
            await seen(serving)

    asyncio.run(run())


def test_whoever_changes_a_large_model_finds_the_change_in_effect(service):
    keys, vectors = [f"k{row}" for row in range(handover.LARGE_KEYS)], clustered(handover.LARGE_KEYS, 4)

    def found():
        reply = service.client.get("/v1/models/large/neighbors", params={"key": "k0", "where": '{"new": true}'}).json()
        return reply["version"], {hit["key"] for hit in reply["results"]}

    import_vectors(service, "large", keys, vectors)
    service.client.patch("/v1/models/large/attributes", json={key: {"new": key == "k1"} for key in keys})
    assert found() == (1, {"k1"})
    import_vectors(service, "large", keys[::-1], vectors, promote=True)
    assert found() == (2, {"k1"})
    service.client.patch("/v1/models/large/attributes", json={"k2": {"new": True}})
    assert found() == (2, {"k1", "k2"})
    service.client.post("/v1/models/large/aliases/live/rollback")
    assert found() == (1, {"k1", "k2"})

import pytest

from benchmarks.service import command, running_service
from core.errors import Conflict, Unavailable
from store import cleanup
from store.backup import copy_installation
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from store.versions import open_published
from tests.calls import import_version
from tests.stored import add_dataset, add_version, claimed, resolve, submit


@pytest.fixture
def folder_store(tmp_path):
    opened = Store(Settings(data_dir=tmp_path / "backup"))
    migrate(opened.database)
    return opened


def test_a_copy_has_the_versions_the_queue_and_what_the_queue_pins(folder_store, store):
    add_version(folder_store)
    live = add_version(folder_store, live=True)
    submit(folder_store)
    replaced = add_dataset(folder_store, content=b"replaced")
    copy_installation(folder_store, store)
    assert resolve(store, "trees").checksum == live.checksum
    assert open_published(store, resolve(store, "trees")).embedding.vectors.tolist() == [[1, 0], [0, 1]]
    with claimed(store) as job:
        assert job.source("corpus.txt").path.read_bytes() == b"oak elm\n"
        job.finish({})
    assert add_version(store).number == 3
    assert not any(blob.endswith(replaced.blob.partition("/")[2]) for blob in cleanup.sweep(store))
    with pytest.raises(Conflict, match="already holds data"):
        copy_installation(folder_store, store)


def test_a_missing_version_stops_the_backup(store, folder_store):
    store.blobs.delete(add_version(store).blob)
    with pytest.raises(Unavailable, match="trees@1"):
        copy_installation(store, folder_store)


@pytest.mark.slow
def test_the_backup_of_a_running_service_gives_the_same_answers(backend, tmp_path):
    def run(*arguments, **settings):
        with command(*arguments, str(tmp_path / "backup"), log=tmp_path / "log", **settings) as (process, _):
            assert process.wait() == 0

    def answers(service):
        paths = ["/v1/models/trees/neighbors?key=oak", "/v1/models/trees/versions", "/v1/datasets", "/v1/jobs"]
        return [service.client.get(path).json() for path in paths]

    with running_service(**backend) as service:
        import_version(service, "trees")
        before = answers(service)
        run("backup", data_dir=service.data_dir, **backend)
    run("restore", data_dir=tmp_path / "restored")
    with running_service("--no-worker", data_dir=tmp_path / "restored") as restored:
        assert answers(restored) == before

import pytest
from sqlalchemy import select

from benchmarks.service import command, running_service
from core.errors import Conflict, Unavailable
from store import cleanup, jobs, keys, registry, tables
from store.backup import copy_installation
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from store.versions import open_published
from tests.calls import import_version, refusal
from tests.stored import add_dataset, add_version, claimed, finish, resolve, submit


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
        assert job.inputs.source("corpus.txt").path.read_bytes() == b"oak elm\n"
        finish(job)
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


def test_a_copy_in_the_original_s_storage_shares_no_file_with_it(store, folder_store, tmp_path):
    live = add_version(store, live=True)
    submit(store, continue_from="trees")
    with claimed(store) as job:
        (job.scratch / "state").write_text("epoch 1")
        job.checkpoints.save(job.scratch)
    originals = store.blobs.written_at(store.prefix).keys()
    copy_installation(store, folder_store)
    storage_url = store.settings.storage_url or store.blobs.root.as_uri()
    copy = Store(Settings(data_dir=tmp_path / "copy", storage_url=storage_url))
    migrate(copy.database)
    copy_installation(folder_store, copy)
    with copy.database.write() as connection:
        rows = [connection.execute(select(table)).all() for table in tables.metadata.sorted_tables]
        assert store.prefix not in repr(rows)
        jobs.cancel(connection, job.id)
        deleted = cleanup.delete_model(connection, registry.get_model(connection, "trees"))
    cleanup.release(copy, [version.blob for version in deleted])
    cleanup.sweep(copy)
    assert store.blobs.written_at(store.prefix).keys() == originals
    assert open_published(store, live).verified


@pytest.mark.parametrize("variables", [["database_url"], ["storage_url"], ["database_url", "storage_url"]])
def test_a_backup_is_refused_as_the_data_folder_of_another_installation(folder_store, tmp_path, variables):
    add_version(folder_store)
    folder = folder_store.settings.data_dir
    others = {"database_url": f"sqlite:///{tmp_path}/other.db", "storage_url": (tmp_path / "other").as_uri()}
    with pytest.raises(Conflict, match="holds an installation of its own"):
        Store(Settings(data_dir=folder, **{name: others[name] for name in variables}))
    own = {"database_url": f"sqlite:///{folder}/embedloom.db", "storage_url": (folder / "blobs").as_uri()}
    assert Store(Settings(data_dir=folder, **{name: own[name] for name in variables})).prefix == folder_store.prefix


def test_a_key_that_was_revoked_after_the_backup_stays_refused(store, folder_store):
    with store.database.write() as connection:
        (stolen, stolen_key), (trusted, trusted_key) = (keys.create(connection, name, "read") for name in "ab")
    copy_installation(store, folder_store)
    with store.database.write() as connection:
        keys.revoke(connection, stolen["id"])
    with running_service("--no-worker", data_dir=folder_store.settings.data_dir, admin_key="secret") as service:
        assert service.client.post(f"/v1/keys/{trusted['id']}/reinstate").json()["suspended_at"] is None
        replies = [
            service.client.get("/v1/models", headers={"Authorization": f"Bearer {key}"})
            for key in (stolen_key, trusted_key)
        ]
    assert refusal(replies[0], 401) == "suspended_api_key" and replies[1].is_success

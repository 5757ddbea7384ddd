import pytest

from core.errors import Conflict
from store import aliases, cleanup, datasets, jobs, registry
from store.migrate import migrate
from store.settings import Settings
from store.store import Store
from tests.stored import add_dataset, add_version, claimed, finish, submit


def stored_blobs(store):
    return set(store.blobs.written_at(store.prefix))


def test_pruning_spares_the_newest_and_what_an_alias_or_a_job_needs(store):
    versions = [add_version(store) for _ in range(5)]
    submit(store, continue_from="trees@3")
    with store.database.write() as connection:
        for needed in (versions[0], versions[2]):
            with pytest.raises(Conflict, match="needed by the"):
                cleanup.delete_version(connection, needed)
        with pytest.raises(Conflict, match="needed by the job"):
            cleanup.delete_model(connection, registry.get_model(connection, "trees"))
        assert cleanup.prune(connection, registry.get_model(connection, "trees"), 1) == [versions[1], versions[3]]
    assert set(cleanup.sweep(store)) == {versions[1].blob, versions[3].blob}
    assert {versions[number].blob for number in (0, 2, 4)} < stored_blobs(store)


@pytest.mark.parametrize(("keep", "deleted"), [(1, [1, 3, 4, 5]), (2, [1, 3, 4]), (3, [3])])
def test_pruning_keeps_the_way_back(store, keep, deleted):
    for live in (True, True, False, False, False, True):
        add_version(store, live)
    with store.database.write() as connection:
        pruned = cleanup.prune(connection, registry.get_model(connection, "trees"), keep)
        assert [version.number for version in pruned] == deleted
        assert aliases.way_back(connection, "trees", "live") == [2, 1]


def test_replaced_bytes_can_be_had_by_hash_until_their_time_is_up_or_the_name_is_deleted(store, monkeypatch):
    first, second = add_dataset(store, content=b"first"), add_dataset(store, content=b"second")
    cleanup.release(store, [first.blob])
    assert cleanup.sweep(store) == []
    with store.database.connect() as connection:
        assert datasets.get(connection, first.name, first.sha256) == first
    monkeypatch.setattr(datasets, "REPLACED_SECONDS", -60)
    assert cleanup.sweep(store) == [first.blob]
    with store.database.connect() as connection, pytest.raises(Conflict, match="other bytes"):
        datasets.get(connection, first.name, first.sha256)
    add_dataset(store, content=b"third")
    cleanup.delete_dataset(store, second.name)
    assert stored_blobs(store) == set()


def test_any_number_of_jobs_can_be_asked_about_at_once(store):
    job = submit(store)
    with store.database.write() as connection:
        jobs.cancel(connection, job.id)
        assert jobs.ended_among(connection, [*map(str, range(300_000)), job.id]) == {job.id}


def test_the_live_version_that_a_job_compares_with_stays_until_the_job_ends(store):
    first = add_version(store)
    submit(store)
    with claimed(store) as job:
        assert job.inputs.pin_live("trees").number == 1
        add_version(store, live=True)
        with store.database.write() as connection, pytest.raises(Conflict, match="needed by the job"):
            cleanup.delete_version(connection, first)


def test_a_job_keeps_the_bytes_that_it_was_submitted_with(store, monkeypatch):
    monkeypatch.setattr(cleanup, "GRACE_SECONDS", -60)
    monkeypatch.setattr(datasets, "REPLACED_SECONDS", -60)
    original = add_dataset(store, content=b"before")
    submit(store)
    replacement = add_dataset(store, content=b"after")
    cleanup.release(store, [original.blob])
    assert cleanup.sweep(store) == []
    with claimed(store) as job:
        assert job.inputs.source("corpus.txt").path.read_bytes() == b"before"
        finish(job)
    assert cleanup.sweep(store) == [original.blob]
    assert stored_blobs(store) == {replacement.blob}


def test_a_blob_without_a_row_stays_while_its_maker_may_yet_write_one(store):
    submit(store)
    with claimed(store) as job:
        (job.scratch / datasets.FILE).write_bytes(b"half way")
        version, upload = store.put("versions", job.scratch, job.id), store.put("datasets", job.scratch)
        assert cleanup.sweep(store) == []
    with store.database.write() as connection:
        jobs.cancel(connection, job.id)
    assert cleanup.sweep(store) == [version]
    assert upload in stored_blobs(store)


def test_another_database_on_the_same_storage_clears_nothing_away(store, tmp_path, monkeypatch):
    monkeypatch.setattr(cleanup, "GRACE_SECONDS", -60)
    add_version(store)
    before = stored_blobs(store)
    storage = store.settings.storage_url or store.blobs.root.as_uri()
    mistaken = Store(Settings(data_dir=tmp_path / "other", storage_url=storage))
    migrate(mistaken.database)
    assert cleanup.sweep(mistaken) == []
    assert stored_blobs(store) == before

from concurrent.futures import ThreadPoolExecutor

import pytest

from core.errors import NotFound
from store import jobs, leases
from store.leases import LeaseLost
from tests.stored import claimed, finish, publish, record_of, request, resolve, submit
from worker.outcomes import NewChildren, commit


def test_racing_workers_claim_each_job_once(store):
    submitted = [submit(store).id for _ in range(20)]

    def drain(_):
        return [job.id for job in iter(lambda: leases.claim(store.database, 600), None)]

    with ThreadPoolExecutor(4) as pool:
        taken = [job for batch in pool.map(drain, range(4)) for job in batch]
    assert sorted(taken) == sorted(submitted)


def test_racing_submissions_with_one_key_make_one_job(store):
    submit(store)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: jobs.submit(store, request(), "nightly").id, range(8)))) == 1


def test_a_worker_that_wakes_after_its_lease_publishes_nothing(store):
    job = submit(store)
    with claimed(store, seconds=-1) as frozen, claimed(store) as successor:
        with pytest.raises(LeaseLost):
            publish(frozen)
        assert publish(successor) == {"model": "trees", "version": 1, "live": True}
    assert resolve(store, "trees@latest").number == 1
    assert (record_of(store, job).status, record_of(store, job).crashes) == ("succeeded", 1)


def test_after_an_outage_a_worker_takes_new_jobs_but_not_those_of_others(store):
    submit(store)
    with claimed(store, seconds=-1) as cut_off:
        waiting = submit(store)
        assert leases.claim(store.database, 600, take_over=False).id == waiting.id
        assert leases.claim(store.database, 600, take_over=False) is None
        assert publish(cut_off)["version"] == 1


def test_a_cancelled_job_publishes_nothing(store):
    submit(store)
    with claimed(store) as job:
        with store.database.write() as connection:
            jobs.cancel(connection, job.id)
        with pytest.raises(LeaseLost):
            publish(job)
    with pytest.raises(NotFound):
        resolve(store, "trees@latest")


def test_handing_back_is_no_crash(store):
    submit(store)
    with claimed(store) as job, store.database.connect() as connection:
        job.attempt.lease.hand_back(connection)
    again = leases.claim(store.database, 600)
    assert (again.attempt, again.crashes) == (2, 0)


def test_a_parent_sleeps_until_its_children_end_and_reads_their_checkpoints(store):
    parent = submit(store)
    with claimed(store) as job:
        commit(job, NewChildren([request(model="a"), request(model="b")]))
    with claimed(store) as first, claimed(store) as second:
        assert first.inputs.source("corpus.txt").path.read_bytes() == b"oak elm\n"
        (first.scratch / "weights").write_text("best")
        first.checkpoints.save(first.scratch)
        finish(first, {"score": 1})
        assert leases.claim(store.database, 600) is None
        finish(second, {"score": 2})
    with claimed(store) as job:
        assert job.id == parent.id
        assert [child.result for child in job.children()] == [{"score": 1}, {"score": 2}]
        assert (job.checkpoints.load(first.id) / "weights").read_text() == "best"
    assert record_of(store, parent).crashes == 0


def test_cancelling_a_parent_cancels_its_children(store):
    parent = submit(store)
    with claimed(store) as job:
        commit(job, NewChildren([request()]))
    with store.database.write() as connection:
        jobs.cancel(connection, parent.id)
    assert leases.claim(store.database, 600) is None


def test_the_next_attempt_gets_the_last_checkpoint_unless_it_is_damaged(store):
    submit(store)
    with claimed(store, seconds=-1) as job:
        assert job.checkpoints.load() is None
        for epoch in "12":
            (folder := job.scratch / epoch).mkdir()
            (folder / "epoch").write_text(epoch)
            job.checkpoints.save(folder)
    with claimed(store) as job:
        assert (job.checkpoints.load() / "epoch").read_text() == "2"
        (blob,) = store.blobs.written_at(f"{store.prefix}/checkpoints")
        (job.scratch / "stray").write_text("3")
        store.blobs.put(blob, job.scratch)
        store.cache.discard(blob.replace("/", "-"))
        assert job.checkpoints.load() is None

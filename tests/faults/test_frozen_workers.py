"""Workers that stand still for longer than their lease, and then carry on."""

import sqlite3
from contextlib import ExitStack, closing

import psutil
import pytest
from sqlalchemy import select

from store import leases, tables
from store.leases import LeaseLost
from tests.faults.installation import child_of, frozen
from tests.services import eventually
from tests.stored import claimed, publish, resolve, submit

pytestmark = pytest.mark.slow


def has_renewed_its_lease(site):
    with site.store.database.connect() as connection:
        held = select(tables.jobs.c.lease_expires_at - tables.jobs.c.started_at).filter_by(status="running")
        return (connection.scalar(held) or 0) > site.store.settings.lease_seconds + 0.1


def freeze_between_writes(site, worker):
    """SQLite cannot take its lock away from a frozen process, so all others would wait for that one to wake."""
    with ExitStack() as held:
        held.enter_context(frozen(psutil.Process(worker.pid)))
        if site.store.database.is_sqlite:
            try:
                with closing(sqlite3.connect(site.store.database.engine.url.database, timeout=0)) as connection:
                    connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return None
        return held.pop_all()


def test_a_worker_that_wakes_after_its_lease_publishes_nothing_and_works_on(install):
    site, ledger = install(lease_seconds=1)
    sleeper = site.start_worker()

    def stored_versions():
        return len(site.store.blobs.written_at(f"{site.store.prefix}/versions"))

    with ExitStack() as child_frozen:
        child_frozen.enter_context(frozen(child_of(sleeper)))
        job = ledger.import_(promote=False)  # or it would find its lease gone when it pins live, before publishing
        eventually(lambda: has_renewed_its_lease(site))
        with eventually(lambda: freeze_between_writes(site, sleeper)):
            successor = site.start_worker()
            assert ledger.wait(job).attempt == 2
            successor.terminate()
            successor.wait()
            child_frozen.close()  # first, or its worker would stop it before it came to publish
            eventually(lambda: stored_versions() == 2 and not site.scratch_files())
    ledger.import_()
    ledger.check()


@pytest.mark.services
@pytest.mark.parametrize("backend", ["services"], indirect=True)
def test_postgresql_frees_the_job_of_a_worker_frozen_in_the_act_of_publishing(store, monkeypatch):
    job = submit(store)

    def stand_still(*_):
        assert eventually(lambda: leases.claim(store.database, -1)).id == job.id

    with claimed(store, seconds=-1) as sleeper, monkeypatch.context() as patch, pytest.raises(LeaseLost):
        patch.setattr("store.aliases.move", stand_still)
        publish(sleeper)
    with claimed(store) as successor:
        publish(successor)
    assert resolve(store, "trees@latest") == resolve(store, "trees@1") == resolve(store, "trees")

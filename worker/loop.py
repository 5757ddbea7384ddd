"""The worker: claims jobs, has its child run them, and keeps their leases alive."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from core.errors import EmbedloomError, Unavailable
from store import cleanup, jobs, leases, logs
from store.database import Polling
from store.disk import disk_full, is_full
from store.leases import Lease, LeaseLost
from store.store import Store
from worker.runner import Runner, out_of_memory

_CLAIM_SECONDS = 0.1
_WATCH_SECONDS = 0.05
_HEARTBEAT_SECONDS = 0.25
_TIDY_SECONDS = 600
_IDLE_MEMORY = 384 * 2**20  # a child that keeps more than this after a job is replaced

log = logging.getLogger(__name__)


def work(store: Store, stop: threading.Event) -> None:
    """Run jobs until `stop` is set, and then hand back the one in progress."""
    runner = Runner(store.settings)
    threading.Thread(target=_keep_tidy, args=(store, stop), daemon=True).start()
    polling = Polling(store.database, _CLAIM_SECONDS)
    record, lease_seconds, takeover_after = None, store.settings.lease_seconds, 0.0
    try:
        while not stop.is_set():
            if record is None and not polling.is_due():
                time.sleep(polling.GLANCE_SECONDS)
                continue
            try:
                if runner.busy or (record and runner.memory() > _IDLE_MEMORY):
                    runner.kill()
                    store.cache.clear_abandoned()
                    runner = Runner(store.settings)
                if record := leases.claim(store.database, lease_seconds, take_over=time.monotonic() > takeover_after):
                    runner = runner if runner.exit_code is None else Runner(store.settings)
                    _attend(store, record, runner, stop)
            except Exception as error:
                log.warning("The worker will try again: %s", error, exc_info=not isinstance(error, Unavailable))
                stop.wait(1)
                # In an outage no worker can renew its lease, so each gets the time to do so before it loses its job.
                takeover_after = time.monotonic() + lease_seconds
            finally:
                logs.context.set(None)
    finally:
        runner.kill()


def _attend(store: Store, record: jobs.JobRecord, runner: Runner, stop: threading.Event) -> None:
    logs.context.set({"job_id": record.id})
    lease = Lease(record.id, record.attempt)
    log.info("Job claimed", extra={"fields": {"kind": record.kind, "attempt": record.attempt}})
    with suppress(LeaseLost):
        if record.crashes >= store.settings.max_attempts:
            with store.database.connect() as connection:
                lease.fail(connection, _too_many_crashes(record.crashes))
        elif verdict := _supervise(store, record, lease, runner, stop):
            runner.kill()
            store.cache.clear_abandoned()  # on a full disk, this makes the room to record the verdict
            with store.database.write() as connection:
                verdict(connection)
    with store.database.connect() as connection:
        record = jobs.get(connection, record.id)
    log.info("Job released", extra={"fields": {"status": record.status, "error": record.error}})
    if record.ended and record.parent_id:
        with store.database.write() as connection:
            jobs.count_trials(connection, record.parent_id)
    elif record.ended and record.checkpoint:
        cleanup.release(store, [record.checkpoint])


def _supervise(
    store: Store, record: jobs.JobRecord, lease: Lease, runner: Runner, stop: threading.Event
) -> Callable[[Connection], None] | None:
    """Watch the child. If it does not see the job through, returns what is to become of the job."""
    runner.start(record)
    heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS
    while True:
        runner.listen(_WATCH_SECONDS)
        if not runner.busy:
            return None
        if stop.is_set():
            return lease.hand_back
        if runner.exit_code is not None:
            log.warning("The job's process died", extra={"fields": {"exit_code": runner.exit_code}})
            if is_full(store.settings.data_dir):  # writing to a mapped file then raises no error, but SIGBUS
                return lambda connection: lease.fail(connection, disk_full())
            return lease.expire
        if runner.memory() > store.settings.max_job_memory:
            return lambda connection: lease.fail(connection, out_of_memory(store.settings))
        if time.monotonic() > heartbeat_due:
            try:
                # Through an outage the child works on. Should the lease pass to another, the fence stops this one.
                with suppress(Unavailable), store.database.connect() as connection:
                    lease.renew(connection, store.settings.lease_seconds, runner.progress)
            except LeaseLost:
                runner.listen(0.3)  # a child that has just ended the job itself is about to say so
                return None
            heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS


def _too_many_crashes(count: int) -> EmbedloomError:
    message = (
        f"The job's process or its worker died {count} times. The usual cause is the machine running out of memory: "
        "see the worker's log, and lower EMBEDLOOM_MAX_JOB_MEMORY to what the machine can spare."
    )
    return EmbedloomError("too_many_attempts", message, attempts=count)


def _keep_tidy(store: Store, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            store.cache.clear_abandoned()
            store.cache.trim()
            if orphans := cleanup.sweep(store):
                log.info("Cleared orphaned blobs", extra={"fields": {"blobs": len(orphans)}})
        except Exception as error:
            log.warning("Tidying failed: %s", error)
        stop.wait(_TIDY_SECONDS)

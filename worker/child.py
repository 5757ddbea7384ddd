"""The process that runs jobs, one at a time, for the worker that started it: `python -m worker.child`.

The worker sends a job that it has claimed; the child sends progress, and then DONE. It stores a job's outcome itself.
"""

import gc
import logging
import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue

from core.errors import EmbedloomError
from core.limits import release_freed_memory
from core.progress import Progress
from store import logs
from store.disk import disk_full, is_full
from store.jobs import JobRecord
from store.leases import LeaseLost
from store.settings import Settings
from store.store import Store
from worker import kinds
from worker.attempt import Attempt
from worker.compiling import while_idle
from worker.context import Job
from worker.jobs import train
from worker.outcomes import commit
from worker.runner import DONE, out_of_memory

_REPORT_SECONDS = 0.05

log = logging.getLogger("worker.child")


def main() -> None:
    # The worker decides when a job stops. Where memory runs out, the system is to take this process first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    logs.configure()
    worker = Connection(int(sys.argv[1]))
    claimed: SimpleQueue[JobRecord] = SimpleQueue()
    threading.Thread(target=_listen, args=(worker, claimed), daemon=True).start()
    store = Store(Settings())
    while_idle(train.warm_up, job_is_waiting=lambda: not claimed.empty())
    while True:
        gc.freeze()  # what has lasted this long is libraries and kernels, which later collections need not walk
        record = claimed.get()
        logs.context.set({"job_id": record.id})
        with suppress(LeaseLost):
            _run(store, record, _Reporter(worker))
        gc.collect()
        release_freed_memory()
        worker.send(DONE)


def _listen(worker: Connection, claimed: SimpleQueue[JobRecord]) -> None:
    try:
        while True:
            claimed.put(worker.recv())
    finally:  # the pipe closes however the worker dies
        os._exit(1)


class _Reporter:
    def __init__(self, worker: Connection) -> None:
        self._worker = worker
        self._sending = threading.Lock()
        self._step, self._due = ("", 0), 0.0

    def __call__(self, progress: Progress) -> None:
        step = (progress.stage, len(progress.losses))
        with self._sending:
            if step != self._step or time.monotonic() > self._due:
                self._step, self._due = step, time.monotonic() + _REPORT_SECONDS
                self._worker.send(progress)


def _run(store: Store, record: JobRecord, report: _Reporter) -> None:
    with ExitStack() as held:
        attempt = Attempt(store, record, held)
        try:
            job = Job(attempt, report)
            commit(job, kinds.run(job))
        except Exception as error:
            failure = _explain(error, store.settings)
            held.close()  # on a full disk, the room that this frees is needed to record the failure
            attempt.write(lambda connection: attempt.lease.fail(connection, failure))


def _explain(error: Exception, settings: Settings) -> EmbedloomError:
    if isinstance(error, EmbedloomError):
        return error
    if isinstance(error, MemoryError):
        return out_of_memory(settings)
    log.error("The job raised", exc_info=error)
    if is_full(settings.data_dir, error):
        return disk_full()
    message = f"The job failed with {type(error).__name__}. The worker's log has the cause, under the job's id."
    return EmbedloomError("internal_error", message)


if __name__ == "__main__":
    main()

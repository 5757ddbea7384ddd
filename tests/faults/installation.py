"""An installation whose processes can be killed, frozen and started again."""

from contextlib import ExitStack, contextmanager

import psutil

from benchmarks.service import command, job_process, running_service
from store import jobs
from store.settings import Settings
from store.store import Store
from tests.services import eventually


class Installation(ExitStack):
    def __init__(self, folder, **settings):
        super().__init__()
        self.settings = {"data_dir": folder / "data"} | settings
        self.worker_log = folder / "workers.log"
        self.start_api()
        self.store = Store(Settings(**self.settings))
        """For looking on, whether or not the API is up."""
        self.callback(self.store.database.engine.dispose)

    def start_api(self):
        self.api = self.enter_context(running_service("--no-worker", **self.settings))
        self.callback(_show, self.api.log)

    def restart_api(self):
        killed, self.api = self.api.process, None
        killed.kill()
        killed.wait()
        self.start_api()

    def start_worker(self):
        worker, _ = self.enter_context(command("worker", log=self.worker_log, **self.settings))
        return worker

    def job(self, job_id):
        with self.store.database.connect() as connection:
            return jobs.get(connection, job_id)

    def is_waiting(self, job_id):
        """Whether the job has found that the database or the storage fails."""
        return any(job_id in line and "Try again" in line for line in self.worker_log.read_text().splitlines())

    def scratch_files(self):
        return list(self.store.settings.data_dir.glob("scratch/*/*"))


def child_of(worker):
    def found():
        try:
            return job_process(worker)
        except (StopIteration, psutil.NoSuchProcess):  # it is being replaced
            return None

    return eventually(found)


@contextmanager
def frozen(process):
    process.suspend()
    try:
        eventually(lambda: all(psutil.Process(thread.id).status() == "stopped" for thread in process.threads()))
        yield
    finally:
        process.resume()


def _show(log):
    """pytest prints it if the test fails."""
    print(*[line for line in log.read_text().splitlines() if '"level": "info"' not in line][-10:], sep="\n")

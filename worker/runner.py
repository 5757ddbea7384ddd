"""The worker's handle on its child process."""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe

import psutil

from core.errors import TooLarge
from core.progress import Progress
from store.jobs import JobRecord
from store.settings import Settings

DONE = "done"


def out_of_memory(settings: Settings) -> TooLarge:
    message = (
        f"The job ran out of memory (its limit is {settings.max_job_memory.human_readable()}). "
        "Lower dim or max_vocab, raise min_count, or raise EMBEDLOOM_MAX_JOB_MEMORY."
    )
    return TooLarge("out_of_memory", message, limit=settings.max_job_memory)


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # -P keeps the current folder's own app.py or core/ off the path. In a group of its own, Ctrl-C misses it.
            command = [sys.executable, "-P", "-m", "worker.child", str(theirs.fileno())]
            environment = {"MALLOC_ARENA_MAX": "2"} | os.environ  # glibc keeps up to 64 MB of freed memory in each
            self._process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0
            )
        # Below the API, so that queries stay quick beside a job.
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + settings.job_niceness)
        self.busy = False
        self.progress: Progress | None = None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def start(self, job: JobRecord) -> None:
        self.busy, self.progress = True, None
        with suppress(OSError):  # a dead child shows in `exit_code`
            self._pipe.send(job)

    def listen(self, seconds: float) -> None:
        """Take in what the child has sent, waiting this long at most for the first of it."""
        try:
            while self.busy and self._pipe.poll(seconds):
                message, seconds = self._pipe.recv(), 0
                if message == DONE:
                    self.busy = False
                else:
                    self.progress = message
        except (EOFError, OSError):
            self._process.wait()

    def memory(self) -> int:
        """Bytes that the child holds, less the mapped files that the system can take back."""
        with suppress(psutil.Error):
            usage = psutil.Process(self._process.pid).memory_info()
            return int(usage.rss - getattr(usage, "shared", 0))
        return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

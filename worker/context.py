"""What a running job is given. It reads through this, and returns what it made: see worker/outcomes.py."""

from collections.abc import Callable
from pathlib import Path

from core import checksums
from core.progress import Progress, Report
from store import jobs
from worker.attempt import Attempt
from worker.checkpoints import JobCheckpoints
from worker.inputs import JobInputs


class Job:
    def __init__(self, attempt: Attempt, report: Report) -> None:
        self.id = attempt.record.id
        self.settings = attempt.store.settings
        self.scratch = attempt.hold(attempt.store.cache.scratch)
        """An empty folder, removed when this attempt ends."""
        self.inputs = JobInputs(attempt)
        self.checkpoints = JobCheckpoints(attempt)
        self.progress = attempt.record.progress
        """As last reported."""
        self.attempt = attempt
        self._report = report

    def report(self, progress: Progress) -> None:
        if not progress.losses and self.progress and self.progress.losses:  # the curve outlasts the training stage
            progress = progress.model_copy(update={"losses": self.progress.losses})
        self.progress = progress
        self._report(progress)

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder of this host's cache, kept while the job runs. If it is missing or damaged, `build` fills it."""

        def build_with_checksums(folder: Path) -> None:
            build(folder)
            checksums.record(folder)

        return self.attempt.hold(lambda: self.attempt.store.cache.checked(name, build_with_checksums, checksums.verify))

    def children(self) -> list[jobs.JobRecord]:
        """The jobs that this one has queued, in order. All have ended."""
        return self.attempt.read(lambda connection: jobs.children(connection, self.id))

    def siblings(self) -> list[jobs.JobRecord]:
        """The children of this job's parent, itself among them."""
        return self.attempt.read(lambda connection: jobs.children(connection, self.attempt.record.parent_id or ""))

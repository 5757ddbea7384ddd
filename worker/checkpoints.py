"""What a job stores as it goes, for its next attempt or its parent to go on from."""

import json
import shutil
import time
from pathlib import Path

import numpy as np

from core.arrays import Floats
from store import checkpoints, jobs
from worker.attempt import Attempt

_WORK_FOR_EACH_SAVE = 20  # so that saving takes at most a twentieth of a run


class JobCheckpoints:
    """A job's one stored folder."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def save(self, folder: Path) -> None:
        """Store a flat folder in place of the last one. Its files may be deleted afterwards, but not written to."""
        attempt, job_id = self._attempt, self._attempt.record.id
        blob = attempt.retry_during_outage(lambda: checkpoints.save(attempt.store, folder, job_id))
        replaced = self._blob(job_id)
        attempt.write(lambda connection: attempt.lease.update(connection, checkpoint=blob))
        if replaced:
            attempt.retry_during_outage(lambda: attempt.store.blobs.delete(replaced))

    def load(self, child_id: str | None = None) -> Path | None:
        """The last folder, if it is whole, that this job saved or that one of its children did. Read-only."""
        blob = self._blob(child_id or self._attempt.record.id)
        return self._attempt.hold(lambda: checkpoints.opened(self._attempt.store, blob)) if blob else None

    def _blob(self, job_id: str) -> str | None:
        return self._attempt.read(lambda connection: jobs.get(connection, job_id)).checkpoint


class EpochCheckpoints:
    """A training run's matrices and losses, saved between epochs, at most once in `seconds`."""

    def __init__(self, stored: JobCheckpoints, scratch: Path, seconds: float) -> None:
        self.resumed_after_epoch = 0
        self._stored, self._scratch, self._seconds = stored, scratch, seconds
        self._due = time.monotonic() + seconds

    def restore(self, state: dict[str, Floats]) -> list[float]:
        folder = self._stored.load()
        if folder is None:
            return []
        saved = {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}
        if {name: matrix.shape for name, matrix in saved.items()} != {name: m.shape for name, m in state.items()}:
            return []  # written by a release that laid them out differently
        for name, matrix in state.items():
            matrix[:] = saved[name]
        losses: list[float] = json.loads((folder / "losses.json").read_bytes())
        self.resumed_after_epoch = len(losses)
        return losses

    def offer(self, state: dict[str, Floats], losses: list[float]) -> None:
        started = time.monotonic()
        if started < self._due:
            return
        folder = self._scratch / "checkpoint"
        folder.mkdir()
        for name, matrix in state.items():
            np.save(folder / f"{name}.npy", np.ascontiguousarray(matrix))
        (folder / "losses.json").write_text(json.dumps(losses))
        self._stored.save(folder)
        shutil.rmtree(folder)
        now = time.monotonic()
        self._due = now + max(self._seconds, _WORK_FOR_EACH_SAVE * (now - started))

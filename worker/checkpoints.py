"""A training run's matrices, saved between epochs so that another attempt can go on from them."""

import json
import shutil
import time

import numpy as np

from core.arrays import Floats
from worker.context import Job

_WORK_FOR_EACH_SAVE = 20  # so that saving takes at most a twentieth of a run


class JobCheckpoints:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._due = time.monotonic() + job.settings.checkpoint_seconds

    def restore(self, state: dict[str, Floats]) -> list[float]:
        folder = self._job.load_checkpoint()
        if folder is None:
            return []
        saved = {path.stem: np.load(path, mmap_mode="r") for path in folder.glob("*.npy")}
        if {name: matrix.shape for name, matrix in saved.items()} != {name: m.shape for name, m in state.items()}:
            return []  # written by a release that laid them out differently
        for name, matrix in state.items():
            matrix[:] = saved[name]
        losses: list[float] = json.loads((folder / "losses.json").read_bytes())
        self._job.result["resumed_after_epoch"] = len(losses)
        return losses

    def offer(self, state: dict[str, Floats], losses: list[float]) -> None:
        started = time.monotonic()
        if started < self._due:
            return
        folder = self._job.scratch / "checkpoint"
        folder.mkdir()
        for name, matrix in state.items():
            np.save(folder / f"{name}.npy", np.ascontiguousarray(matrix))
        (folder / "losses.json").write_text(json.dumps(losses))
        self._job.save_checkpoint(folder)
        shutil.rmtree(folder)
        now = time.monotonic()
        self._due = now + max(self._job.settings.checkpoint_seconds, _WORK_FOR_EACH_SAVE * (now - started))

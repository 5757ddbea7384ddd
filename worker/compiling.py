"""Keeping Numba's compiling out of jobs: an idle child does it ahead of time, and timings leave it out."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import event

log = logging.getLogger(__name__)


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """The seconds for which some thread held or awaited Numba's lock, to compile a kernel or load it from disk."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._holders, self._since = 0, 0.0
        self._counting = threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._counting:
            if not self._holders:
                self._since = time.perf_counter()
            self._holders += 1

    def on_end(self, _: Any) -> None:
        with self._counting:
            self._holders -= 1
            if not self._holders:
                self.seconds += time.perf_counter() - self._since


_compile_timer = _CompileTimer()
event.register("numba:compiler_lock", _compile_timer)


def working_seconds() -> float:
    """A clock that stands still while kernels compile."""
    return time.perf_counter() - _compile_timer.seconds


class _JobArrived(BaseException):
    pass


class _GiveWay(event.Listener):  # type: ignore[misc]
    """Stops before the next kernel. Numba announces each that it has to compile, but none that is in its cache."""

    def __init__(self, job_is_waiting: Callable[[], bool]) -> None:
        self._job_is_waiting, self._depth = job_is_waiting, 0

    def on_start(self, _: Any) -> None:
        if self._depth == 0 and self._job_is_waiting():
            raise _JobArrived
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1


def while_idle(warm_up: Callable[[], object], job_is_waiting: Callable[[], bool]) -> None:
    """Run `warm_up`, but give way as soon as a real job arrives."""
    if job_is_waiting():
        return
    try:
        with suppress(_JobArrived), event.install_listener("numba:compile", _GiveWay(job_is_waiting)):
            warm_up()
    except Exception:
        log.exception("Warming up failed")  # a job that meets the same fault will report it

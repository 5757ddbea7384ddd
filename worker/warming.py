"""Readies an idle child for the most likely job, and gives way as soon as a real one arrives."""

import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

log = logging.getLogger(__name__)


class _JobArrived(BaseException):
    pass


def warm_up(job_is_waiting: Callable[[], bool]) -> None:
    if job_is_waiting():
        return
    from numba.core import event

    class GiveWay(event.Listener):  # type: ignore[misc]
        """Numba announces each kernel that it has to compile, but none that it finds in its cache."""

        depth = 0

        def on_start(self, _: Any) -> None:
            if self.depth == 0 and job_is_waiting():
                raise _JobArrived
            self.depth += 1

        def on_end(self, _: Any) -> None:
            self.depth -= 1

    try:
        with suppress(_JobArrived), event.install_listener("numba:compile", GiveWay()):
            import_module("worker.jobs.train").warm_up()
    except Exception:
        log.exception("Warming up failed")  # a job that meets the same fault will report it

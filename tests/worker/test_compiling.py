import time

import numba

from worker.compiling import while_idle, working_seconds


def test_warming_up_compiles_no_further_kernel_once_a_job_waits():
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    while_idle(lambda: first() + second(), job_is_waiting=lambda: bool(first.signatures))
    assert first.signatures and not second.signatures
    assert second() == 2


def test_the_clock_of_timings_stands_still_while_a_kernel_compiles(monkeypatch):
    now = [0.0]

    class Slow(numba.core.event.Listener):
        def on_start(self, _):
            now[0] += 10

        def on_end(self, _):
            pass

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    started = working_seconds()
    with numba.core.event.install_listener("numba:compile", Slow()):
        numba.njit(lambda: 3)()
    now[0] += 1
    assert (now[0], round(working_seconds() - started)) == (11, 1)

import numba

from worker.jobs import train
from worker.warming import warm_up


def test_warming_up_compiles_no_further_kernel_once_a_job_waits(monkeypatch):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    monkeypatch.setattr(train, "warm_up", lambda: first() + second())
    warm_up(job_is_waiting=lambda: bool(first.signatures))
    assert first.signatures and not second.signatures
    assert second() == 2

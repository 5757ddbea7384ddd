"""Many workers on one queue."""

from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.slow

JOBS = 200


def test_four_workers_run_each_job_once(install):
    site, ledger = install(lease_seconds=600)
    for _ in range(4):
        site.start_worker()
    with ThreadPoolExecutor(4) as pool:
        submitted = list(pool.map(lambda number: ledger.import_() if number % 4 else ledger.train(), range(JOBS)))
    for job in submitted:
        ledger.wait(job)
        ledger.ask()
    ledger.check()
    ended = [site.job(job) for job in submitted]
    assert {job.attempt for job in ended} == {1}
    at_once = max(sum(other.started_at <= job.started_at < other.finished_at for other in ended) for job in ended)
    assert at_once == 4

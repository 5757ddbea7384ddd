"""SIGKILL, at any moment."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.faults.installation import child_of
from tests.services import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("backend", "kills"),
    [("embedded", 20), pytest.param("services", 50, marks=pytest.mark.services)],
    indirect=["backend"],
)
def test_nothing_is_lost_to_kills_at_random_moments(install, kills):
    site, ledger = install(lease_seconds=1, max_attempts=kills + 1, checkpoint_seconds=0)
    worker, chance = site.start_worker(), random.Random(0)

    def traffic():
        submitted = [ledger.import_(), ledger.train()]
        ledger.ask()
        return submitted

    # Kills are spread over the time that the work takes on this machine, once its processes are warm.
    for _ in range(2):
        started = time.monotonic()
        submitted = traffic()
        traffic_seconds = min(time.monotonic() - started, 1)
        job_seconds = min(sum(job.finished_at - job.started_at for job in map(ledger.wait, submitted)), 2)

    with ThreadPoolExecutor(1) as pool:
        for victim in chance.sample(["api", "worker", "api", "job"] * kills, kills):
            if victim == "api":
                sending = pool.submit(traffic)
                time.sleep(chance.uniform(0, traffic_seconds))
                site.restart_api()
            else:
                ledger.wait(ledger.train())  # or else most kills would find the worker still starting
                sending = pool.submit(traffic)
                time.sleep(chance.uniform(0, job_seconds))
                if victim == "worker":
                    worker.kill()
                    worker = site.start_worker()
                else:
                    with suppress(psutil.NoSuchProcess):  # its worker was quicker
                        child_of(worker).kill()
            sending.result()

    ledger.check()
    assert any(site.job(job).crashes for job in ledger.markers), "no kill met a running job"


@pytest.mark.parametrize("backend", ["embedded"], indirect=True)
def test_a_killed_server_leaves_no_metrics_behind(install):
    site, _ = install()
    mapped = [Path(region.path) for region in psutil.Process(site.api.process.pid).memory_maps()]
    (folder,) = {path.parent for path in mapped if path.parent.name.startswith("embedloom-metrics-")}
    site.api.process.kill()
    eventually(lambda: not folder.exists())

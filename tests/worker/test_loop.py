"""Real worker processes, killed and starved."""

import psutil
import pytest

from benchmarks.service import command, job_process, running_service
from tests.calls import CORPUS, ENDLESS, QUICK, import_version, is_training
from tests.services import eventually


def start_training(service, params):
    return service.submit("train", model="topics", datasets=[service.upload("topics.txt", CORPUS)], params=params)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_job_outlives_its_worker_and_publishes_once(backend, tmp_path):
    settings = backend | {"data_dir": tmp_path / "data", "lease_seconds": 1, "checkpoint_seconds": 0}
    with running_service(**settings) as service:
        job = start_training(service, QUICK | {"epochs": 300})
        eventually(lambda: is_training(service, job))
        eventually(lambda: len(service.client.get(f"/v1/jobs/{job}").json()["progress"]["losses"]) > 1)
        child = service.job_process()
        service.process.kill()
        eventually(lambda: is_gone(child))
    with running_service(**settings) as service:
        ended = service.wait(job)
        assert (ended["status"], ended["attempt"]) == ("succeeded", 2)
        assert ended["result"]["resumed_after_epoch"] > 0
        assert service.client.get("/v1/models").json()["data"][0]["versions"] == [1]


@pytest.mark.slow
def test_sigterm_hands_a_job_back_and_only_crashes_count_against_it(backend, tmp_path):
    with running_service("--no-worker", **backend) as service:
        settings = backend | {"data_dir": service.data_dir, "max_attempts": 2, "lease_seconds": 3600}
        job = start_training(service, ENDLESS)

        def state():
            found = service.client.get(f"/v1/jobs/{job}").json()
            return found["status"], found["attempt"]

        with command("worker", log=tmp_path / "log", **settings) as (worker, _):
            eventually(lambda: is_training(service, job))
        assert (worker.returncode, state()) == (0, ("queued", 1))
        with command("worker", log=tmp_path / "log", **settings) as (worker, _):
            for attempt in (2, 3):
                eventually(lambda attempt=attempt: state() == ("running", attempt))
                eventually(lambda: psutil.Process(worker.pid).children())
                job_process(worker).kill()
            assert service.wait(job)["error"]["code"] == "too_many_attempts"


@pytest.mark.slow
def test_a_job_past_its_memory_fails_alone():
    with running_service(max_job_memory="300MiB") as service:
        import_version(service, "trees")
        rows = "".join(f"key{row}{' 1' * 2000}\n" for row in range(40_000))
        job = service.run_job("import", model="big", dataset=service.upload("big.txt", rows), format="text")
        assert "EMBEDLOOM_MAX_JOB_MEMORY" in job["error"]["message"]
        assert import_version(service, "trees") == 2


@pytest.mark.services
def test_hosts_that_share_only_the_database_and_the_storage_follow_each_other(postgres, s3):
    shared = {"database_url": postgres.new_database(), "storage_url": s3.new_url()}
    with running_service(**shared) as one, running_service("--no-worker", **shared) as other:
        for version in (1, 2):
            assert import_version(other, "trees") == version
            assert one.client.get(f"/v1/models/trees@{version}/neighbors?key=oak").json()["version"] == version
        other.client.put("/v1/models/trees/aliases/live", json={"version": 2})
        eventually(lambda: one.client.get("/v1/models/trees/neighbors?key=oak").json()["version"] == 2)

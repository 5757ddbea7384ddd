"""Sweeps, over HTTP, on the service's one worker."""

import pytest

from tests.corpora import planted_topics
from tests.services import eventually

PAIRS = "".join(f"t{a}w{w}\tt{b}w9\t{int(a == b)}\n" for a in range(8) for b in (a, (a + 1) % 8) for w in range(5))


@pytest.fixture
def body(service, request):
    corpus = service.upload("swept.txt", "\n".join(planted_topics()))
    params = {"dim": 16, "sample": 0, "epochs": 2, "threads": 1, "min_count": 1}
    train = {"model": request.node.name[:60], "datasets": [corpus], "params": params}
    return {"train": train, "objective": {"kind": "similarity", "dataset": service.upload("swept-pairs.tsv", PAIRS)}}


def children(service, job):
    return service.client.get("/v1/jobs", params={"parent_id": job["id"]}).json()["data"]


def test_the_best_trial_of_a_grid_becomes_the_only_version(service, body):
    job = service.run_job("sweep", **body, grid=[{"fraction": [0.004, 1, 0.002]}, {"min_count": [10**6]}])
    result, model = job["result"], body["train"]["model"]
    assert [row["status"] for row in result["trials"]] == ["succeeded"] * 3 + ["failed"]
    assert [row["tokens"] for row in result["trials"]] == [144, 36000, 72, None]
    assert "min_count" in result["trials"][3]["error"]["message"]
    assert result["best"] == result["trials"][1] and result["best"]["objective"] > 0.85
    assert [trial["result"]["kept"] for trial in children(service, job)[:0:-1]] == [True, True, False]

    assert len(service.client.get(f"/v1/models/{model}/versions").json()["data"]) == 1
    version = service.client.get(f"/v1/models/{model}").json()
    assert (result["live"], version["origin"]) == (True, "sweep")
    assert version["scores"] == result["best"]["scores"]


def test_a_search_runs_in_rounds(service, body):
    search = {"space": {"learning_rate": {"low": 1e-5, "high": 0.05, "log": True}}, "trials": 4, "parallel": 1}
    result = service.result("sweep", **body, search=search, metric="pearson")
    assert len({row["settings"]["learning_rate"] for row in result["trials"]}) == 4
    assert result["best"]["objective"] == max(row["scores"][0]["pearson"] for row in result["trials"])
    version = service.client.get(f"/v1/models/{result['model']}").json()
    assert version["params"]["learning_rate"] == result["best"]["settings"]["learning_rate"]


def test_a_sweep_with_nothing_to_rank_by_fails_and_publishes_nothing(service, body):
    body["objective"]["kind"] = "analogy"
    job = service.run_job("sweep", **body, grid={"window": [1, 2]})
    assert job["error"]["code"] == "bad_test_set" and not children(service, job)

    body["objective"]["dataset"] = service.upload("swept-english.txt", "man king woman queen\n")
    assert service.run_job("sweep", **body, grid={"window": [1]})["error"]["code"] == "no_successful_trial"
    assert service.client.get(f"/v1/models/{body['train']['model']}").status_code == 404


def test_a_sweep_shows_how_many_of_its_trials_have_ended(service, body):
    job = service.submit("sweep", **body, grid=[{"epochs": [1]}, {"epochs": [10_000], "dim": [512]}])
    eventually(lambda: (service.wait(job, 0)["progress"] or {}).get("percent") == 50)
    service.client.post(f"/v1/jobs/{job}/cancel").raise_for_status()


def test_cancelling_a_sweep_cancels_its_trials(service, body):
    job = {"id": service.submit("sweep", **body, grid={"epochs": [9000, 9001]})}
    while not children(service, job):
        assert service.wait(job["id"], 0.1)["finished_at"] is None
    service.client.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert [trial["status"] for trial in children(service, job)] == ["cancelled"] * 2

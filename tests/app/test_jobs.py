import json

from tests.calls import CORPUS, ENDLESS, QUICK, is_training, refusal
from tests.services import eventually


def body(service, model, params=QUICK):
    return {"model": model, "datasets": [service.upload("jobs.txt", CORPUS)], "params": params}


def test_from_upload_to_neighbours(any_service):
    client = any_service.client
    submitted = client.post("/v1/jobs/train", json=body(any_service, "whole-path"))
    assert submitted.status_code == 202
    with client.stream("GET", f"{submitted.headers['location']}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    job = events[-1]
    assert job == client.get(submitted.headers["location"]).json()
    assert (job["status"], job["result"]["version"], job["result"]["live"]) == ("succeeded", 1, True)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    version = client.get("/v1/models/whole-path").json()
    assert (version["size"], version["dim"], version["job_id"]) == (96, 16, job["id"])
    assert len(version["losses"]) == len(job["progress"]["losses"]) == 3
    neighbours = client.get("/v1/models/whole-path/neighbors?key=t3w0&k=5").json()["results"]
    assert [neighbour["key"][:2] for neighbour in neighbours] == ["t3"] * 5
    assert refusal(client.post(f"/v1/jobs/{job['id']}/cancel"), 409) == "job_ended"


def test_an_idempotency_key_stands_for_one_request(any_service):
    def submit(model):
        return any_service.client.post(
            "/v1/jobs/train", json=body(any_service, model), headers={"Idempotency-Key": "k"}
        )

    job = any_service.wait(submit("once").json()["id"])
    assert submit("once").json() == job
    assert refusal(submit("other"), 409) == "idempotency_key_reused"


def test_cancelling_stops_the_process_and_the_worker_goes_on(any_service):
    client = any_service.client
    running, queued = (any_service.submit("train", **body(any_service, "endless", ENDLESS)) for _ in range(2))
    eventually(lambda: is_training(any_service, running))
    process = any_service.job_process()
    assert any_service.wait(running, seconds=0.05)["status"] == "running"
    assert [job["id"] for job in client.get("/v1/jobs?status=queued").json()["data"]] == [queued]
    assert "embedloom_jobs_queued 1.0" in client.get("/metrics").text
    for job in (queued, running, running):
        assert client.post(f"/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not process.is_running())
    assert any_service.result("train", **body(any_service, "endless"))["version"] == 1

    first = client.get("/v1/jobs?limit=2").json()
    assert first["data"][1]["id"] == queued
    assert client.get("/v1/jobs", params={"cursor": first["next"]}).json()["data"][0]["id"] == running


def test_a_failed_job_holds_the_error_object_and_the_log_names_it(any_service):
    job = any_service.run_job("train", model="nothing", datasets=[any_service.upload("rare.txt", "oak elm")])
    assert (job["status"], job["result"]) == ("failed", None)
    assert "min_count" in job["error"]["message"]
    lines = [json.loads(line) for line in any_service.log.read_text().splitlines()]
    assert any(line.get("job_id") == job["id"] and "request_id" in line for line in lines)


def test_what_a_job_names_must_exist(any_service):
    client, good = any_service.client, body(any_service, "never")
    for name in ("absent.txt", "a\0b", "../embedloom.db"):
        assert refusal(client.post("/v1/jobs/train", json=good | {"datasets": [name]}), 404) == "unknown_dataset"
    assert refusal(client.post("/v1/jobs/train", json=good | {"continue_from": "absent"}), 404) == "unknown_model"
    assert refusal(client.post("/v1/jobs/trial", json=good), 404) == "unknown_job_kind"
    for path in ("absent", "absent?wait=5", "absent/events", "%00"):
        assert refusal(client.get(f"/v1/jobs/{path}"), 404) == "unknown_job"

"""Shorthand for tests over HTTP."""

from tests.corpora import planted_topics

CORPUS = "\n".join(planted_topics())
QUICK = {"dim": 16, "epochs": 3, "sample": 0, "threads": 1}
ENDLESS = QUICK | {"epochs": 10_000, "dim": 512}


def refusal(response, status):
    """The error's code, once the reply is seen to be a whole error object."""
    assert response.status_code == status, response.text
    assert response.json()["error"].keys() == {"code", "message", "details"}
    return response.json()["error"]["code"]


def import_version(service, model, **body):
    dataset = service.upload("two-trees.txt", "oak 1 0\nelm 0 1\n")
    return service.result("import", model=model, dataset=dataset, format="text", **body)["version"]


def is_training(service, job_id):
    job = service.client.get(f"/v1/jobs/{job_id}").json()
    assert job["finished_at"] is None, job
    return bool(job["progress"] and job["progress"]["losses"])

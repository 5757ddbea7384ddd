import http.client
import json
from contextlib import closing

import httpx
import pytest

from benchmarks.service import running_service
from tests.calls import import_version, refusal

ADMIN_KEY = "the-first-key-of-this-test"
# Every call that a key below `write` may make. Any other, and so any new one, has to refuse it.
READ_CALLS = {
    *("GET /v1/datasets", "GET /v1/datasets/{name}", "GET /v1/jobs", "GET /v1/jobs/{id}", "GET /v1/jobs/{id}/events"),
    *("GET /v1/models/{ref}", "GET /v1/models/{name}/versions", "GET /v1/models/{ref}/export"),
    *(
        "GET /v1/models/{name}/diff",
        "GET /v1/models/{name}/aliases/{alias}/history",
        "GET /v1/models/{ref}/attributes",
        "GET /v1/models/{ref}/synonyms",
        "POST /v1/models/{ref}/recommendations",
    ),
}


@pytest.fixture(scope="module")
def server():
    with running_service(admin_key=ADMIN_KEY) as started:
        for name in ("trees", "secret"):
            import_version(started, name)
        yield started


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """Two hosts of one installation, with no worker, so that a job stays queued."""
    folder = tmp_path_factory.mktemp("shared")
    shared = {"database_url": f"sqlite:///{folder}/db", "storage_url": f"file://{folder}/blobs", "admin_key": ADMIN_KEY}
    with running_service("--no-worker", **shared) as first, running_service("--no-worker", **shared) as second:
        yield first, second


def new_key(service, scope, **fields):
    return service.client.post("/v1/keys", json={"name": "test", "scope": scope} | fields).json()


def bearer(key):
    return {"Authorization": f"Bearer {key['key']}"}


def revoke(service, key):
    assert service.client.delete(f"/v1/keys/{key['id']}").status_code == 204


def begun(service, method, path, key, length=0):
    """A connection on which the headers have been sent and accepted, and no body."""
    connection = http.client.HTTPConnection(service.url.removeprefix("http://"), timeout=60)
    headers = bearer(key) | {"Content-Type": "application/json", "Content-Length": str(length)}
    connection.request(method, path, headers=headers | ({"Expect": "100-continue"} if length else {}))
    if length:
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    return closing(connection)


@pytest.mark.parametrize("revoking_host", [0, 1])
@pytest.mark.parametrize(("method", "path"), [("POST", "/v1/keys"), ("PUT", "/v1/datasets/late")])
def test_a_body_that_arrives_after_the_revocation_changes_nothing(idle, revoking_host, method, path):
    key, body = new_key(idle[0], "admin"), json.dumps({"name": "late", "scope": "admin"}).encode()
    with begun(idle[0], method, path, key, len(body)) as connection:
        revoke(idle[revoking_host], key)
        connection.send(body)
        assert connection.getresponse().status == 401
    for listing in ("/v1/keys", "/v1/datasets"):
        assert "late" not in [entry["name"] for entry in idle[0].client.get(listing).json()["data"]]


@pytest.mark.parametrize("revoking_host", [0, 1])
def test_event_streams_and_long_waits_end_with_their_key(idle, revoking_host):
    service, key = idle[0], new_key(idle[0], "read")
    job = service.submit("train", model="waiting", datasets=[service.upload("waiting.txt", "oak elm")])
    with (
        begun(service, "GET", f"/v1/jobs/{job}?wait=3600", key) as waiting,
        service.client.stream("GET", f"/v1/jobs/{job}/events", headers=bearer(key)) as events,
    ):
        lines = events.iter_lines()
        assert "queued" in next(lines)
        revoke(idle[revoking_host], key)
        assert waiting.getresponse().status == 401
        with pytest.raises(httpx.RemoteProtocolError):
            list(lines)
    assert "Traceback" not in service.log.read_text()


def test_an_export_is_broken_off(server):
    rows = (f"k{row} " + " ".join(["0.123456"] * 2000) for row in range(1500))
    server.result(
        "import", model="wide", format="text", dataset=server.upload("wide.txt", "1500 2000\n" + "\n".join(rows))
    )
    key = new_key(server, "read")
    with begun(server, "GET", "/v1/models/wide/export?format=word2vec-text", key) as connection:
        reply = connection.getresponse()
        revoke(server, key)
        with pytest.raises(http.client.IncompleteRead):
            reply.read()


def test_a_key_that_revokes_itself_is_told_so(server):
    key = new_key(server, "admin")
    statuses = [server.client.delete(f"/v1/keys/{key['id']}", headers=bearer(key)).status_code for _ in range(2)]
    assert statuses == [204, 401]
    assert refusal(server.client.post(f"/v1/keys/{key['id']}/reinstate"), 409) == "key_revoked"
    assert server.client.post("/v1/keys", json={"name": "on the same connection"}).status_code == 201


def every_call(service, key, model):
    """For each call: whether it is a query, and the code that refused the key, if any."""
    for path, calls in service.client.get("/openapi.json").json()["paths"].items():
        for method, call in calls.items() if path.startswith("/v1") else ():
            url = path.format(ref=model, name=model, id="absent", alias="absent")
            reply = service.client.request(method, url, headers=bearer(key))
            is_query = bool({"queries", "senses"} & {*call["tags"]}) or path == "/v1/models"
            yield f"{method.upper()} {path}", is_query, refusal(reply, 403) if reply.status_code == 403 else None


@pytest.mark.parametrize(("scope", "besides"), [("query", set()), ("read", READ_CALLS)])
def test_keys_below_write_reach_only_these_calls(server, scope, besides):
    found = list(every_call(server, new_key(server, scope), "trees"))
    assert {call for call, _, code in found if not code} == {call for call, query, _ in found if query} | besides


def test_a_limited_key_learns_nothing_of_other_models(server):
    key = new_key(server, "query", models=["trees"])
    for ref in ("secret", "secret@1", "absent"):
        assert all(code for call, _, code in every_call(server, key, ref) if "{" in call)
        reply = server.client.post("/v1/embeddings", json={"model": ref, "input": "oak"}, headers=bearer(key))
        assert refusal(reply, 403) == "model_not_allowed"
    assert server.client.get("/v1/models/trees@1/neighbors?key=oak", headers=bearer(key)).is_success
    assert server.client.post("/v1/embeddings", json={"model": "trees", "input": "oak"}, headers=bearer(key)).is_success
    assert [model["name"] for model in server.client.get("/v1/models", headers=bearer(key)).json()["data"]] == ["trees"]
    assert refusal(server.client.post("/v1/keys", json={"name": "a", "models": ["trees"]}), 422) == "invalid_request"


def test_a_job_s_error_quotes_a_dataset_only_to_a_key_that_may_write(server):
    table = server.upload("headless.csv", "ann@example.com,tea\nbob@example.com,jam\n")
    job = server.run_job("train", model="headless", datasets=[table], reader={"column": "text"})
    for scope, quoted in (("write", True), ("read", False)):
        headers = bearer(new_key(server, scope))
        for path in ("/v1/jobs", f"/v1/jobs/{job['id']}", f"/v1/jobs/{job['id']}/events"):
            text = server.client.get(path, headers=headers).text
            assert job["error"]["code"] in text and ("ann@example.com" in text) == quoted


def test_keys_come_in_pages(server):
    for _ in range(3):
        new_key(server, "read")
    first = server.client.get("/v1/keys?limit=2").json()
    rest = server.client.get("/v1/keys", params={"cursor": first["next"]}).json()
    assert first["data"] + rest["data"] == server.client.get("/v1/keys").json()["data"]

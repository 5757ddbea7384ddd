import re

import httpx
import pytest

from benchmarks.service import running_service
from tests.calls import refusal
from tests.services import eventually

ADMIN_KEY = "the-first-key-of-this-test"


@pytest.fixture(scope="module")
def guarded():
    limits = {"max_upload_bytes": 1000, "max_json_bytes": 200, "max_queued_jobs": 1, "max_dim": 8}
    with running_service("--no-worker", "--processes", "2", admin_key=ADMIN_KEY, **limits) as started:
        yield started


def call(service, method, path, key=None, **options):
    """On a new connection, which any of the processes may take."""
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.request(
        method, service.url + path, headers=headers, timeout=120, verify=False, trust_env=False, **options
    )


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "foreign_host"),
        ({"Host": "localhost.example:8000"}, "foreign_host"),
        ({"Origin": "https://page.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, "foreign_origin"),
    ],
)
def test_with_no_key_another_site_s_page_is_refused(service, headers, code):
    assert refusal(service.client.get("/v1/models", headers=headers), 403) == code


def test_with_no_key_local_callers_are_served_but_get_no_keys(service):
    for headers in ({"Origin": service.url}, {"Host": "localhost:8000"}, {"Host": "[::1]:8000"}):
        assert service.client.get("/v1/models", headers=headers).status_code == 200
    assert refusal(service.client.post("/v1/keys", json={"name": "a"}), 409) == "keys_are_off"


def test_every_v1_call_needs_a_key(guarded):
    for path, calls in call(guarded, "GET", "/openapi.json").json()["paths"].items():
        for method in calls:
            status = guarded.client.request(method, path, headers={"Authorization": ""}).status_code
            assert status == (401 if path.startswith("/v1") else 200)
    assert refusal(call(guarded, "GET", "/v1/models", "wrong"), 401) == "invalid_api_key"


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [("read", [200, 404, 403, 403, 403]), ("write", [200, 404, 404, 404, 403]), ("admin", [200, 404, 404, 404, 200])],
)
def test_a_key_reaches_as_far_as_its_scope_until_it_is_revoked(guarded, scope, statuses):
    made = guarded.client.post("/v1/keys", json={"name": scope, "scope": scope}).json()
    replies = [
        call(guarded, "GET", "/v1/models", made["key"]),
        call(guarded, "POST", "/v1/models/absent/neighbors", made["key"], json={"queries": [{"positive": ["a"]}]}),
        call(guarded, "POST", "/v1/models/absent/prune", made["key"], json={"keep": 1}),
        call(guarded, "DELETE", "/v1/datasets/absent", made["key"]),
        call(guarded, "GET", "/v1/keys", made["key"]),
    ]
    assert [reply.status_code for reply in replies] == statuses
    assert guarded.client.delete(f"/v1/keys/{made['id']}").status_code == 204
    assert {call(guarded, "GET", "/v1/models", made["key"]).status_code for _ in range(6)} == {401}
    kept = b"".join(path.read_bytes() for path in [guarded.log, *guarded.data_dir.glob("embedloom.db*")])
    assert made["id"].encode() in kept and made["key"].encode() not in kept and ADMIN_KEY.encode() not in kept


def test_limits(guarded):
    client, job = guarded.client, {"model": "a", "datasets": [guarded.upload("fits", bytes(1000))]}
    for content in (bytes(1001), iter([bytes(600)] * 2)):
        assert refusal(client.put("/v1/datasets/big", content=content), 413) == "body_too_large"
    for content in (bytes(201), iter([bytes(201)])):
        assert "MAX_JSON_BYTES" in client.post("/v1/jobs/train", content=content).json()["error"]["message"]
    assert refusal(client.post("/v1/jobs/train", json=job | {"params": {"dim": 9}}), 413) == "dim_too_large"
    guarded.submit("train", **job)
    assert refusal(client.post("/v1/jobs/train", json=job), 413) == "queue_full"


def test_metrics_count_the_requests_of_every_process(guarded):
    def counted():
        return sum(
            map(float, re.findall(r'_count\{.*"/v1/jobs/\{id\}".*\} (\S+)', call(guarded, "GET", "/metrics").text))
        )

    for _ in range(20):
        call(guarded, "GET", "/v1/jobs/absent", ADMIN_KEY)
    assert eventually(lambda: counted() >= 20) and counted() == 20


def test_a_request_id_is_kept_or_made(service):
    assert service.client.get("/healthz", headers={"X-Request-ID": "mine-1"}).headers["x-request-id"] == "mine-1"
    assert len({service.client.get("/absent").headers["x-request-id"] for _ in range(2)}) == 2

import re

import pytest

from tests.calls import refusal

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("headers", "content", "says"),
    [
        ({"content-type": "application/x-www-form-urlencoded"}, b'{"model": "a"}', "--json"),
        ({}, b'{"model": "a"}', "--json"),
        (JSON, b"", "--json"),
        (JSON, b'{"model": ', "character 10"),
        (JSON, b'{"model": "\xff"}', "UTF-8"),
        (JSON, b"[" * 100_000, "nested"),
        (JSON, b'{"model": "a", "datasets": ["a"], "params": {"dims": 3}}', "params.dims: unknown field"),
        (JSON, b'{"model": "a", "datasets": ["a"], "promote": {"drop": 3}}', "promote.drop: unknown field"),
        (JSON, b'{"model": "a b", "datasets": ["a"]}', "model: a name has"),
        (JSON, b'{"model": "a", "datasets": ["a"], "params": {"negative": 0}}', "params.negative"),
        (JSON, b'{"model": "a", "datasets": ["a"], "params": {"sample": NaN}}', "params.sample"),
        (JSON, b'{"model": "a", "datasets": ["a"], "params": {"x_max": 5}}', "x_max does not apply"),
        (JSON, b'{"model": "a", "datasets": ["a"], "reader": {"column": "\\ud800"}}', "unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_told_why(service, headers, content, says):
    response = service.client.post("/v1/jobs/train", headers=headers, content=content)
    refusal(response, 422)
    assert says in response.json()["error"]["message"]


def test_unknown_paths_methods_and_parameters(service):
    assert refusal(service.client.get("/v1/nothing"), 404) == "unknown_path"
    assert refusal(service.client.delete("/v1/jobs"), 405) == "method_not_allowed"
    assert refusal(service.client.get("/v1/jobs?limit=0"), 422) == "invalid_request"
    assert "state: unknown" in service.client.get("/v1/jobs?state=queued").json()["error"]["message"]


def test_the_reference_needs_no_other_host_and_shows_every_call_s_errors(service):
    links = re.findall(r'(?:src|href)="(.*?)"', service.client.get("/docs").text)
    assert links and all(link.startswith("/") and service.client.get(link).is_success for link in links)
    paths = service.client.get("/openapi.json").json()["paths"]
    for call in (call for path, calls in paths.items() if path.startswith("/v1") for call in calls.values()):
        assert call["description"]
        assert call["responses"]["422"]["content"]["application/json"]["schema"]["$ref"].endswith("ErrorReply")

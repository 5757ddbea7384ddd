import pytest

from tests.calls import import_version, refusal


def test_refs_aliases_and_rolling_back(any_service):
    client, live = any_service.client, "/v1/models/moves/aliases/live"
    assert [import_version(any_service, "moves") for _ in range(3)] == [1, 2, 3]

    def served(ref):
        return client.get(f"/v1/models/{ref}/neighbors?key=oak").json()["version"]

    assert [served(ref) for ref in ("moves", "moves@2", "moves@latest")] == [1, 2, 3]
    assert client.put(live, json={"version": 2, "expected_version": 1}).json()["previous"] == 1
    for stale in (1, None):
        assert refusal(client.put(live, json={"version": 3, "expected_version": stale}), 409) == "alias_moved"
    for version in (4, 10**30):
        assert refusal(client.put(live, json={"version": version}), 404) == "unknown_version"
    client.put(live, json={"version": 3})
    assert served("moves") == 3
    for version in (2, 1):
        assert client.post(f"{live}/rollback").json()["version"] == version == served("moves")
    assert refusal(client.post(f"{live}/rollback"), 409) == "nothing_to_roll_back"
    history = [(move["version"], move["cause"]) for move in client.get(f"{live}/history").json()["data"]]
    assert history == [(1, "rollback"), (2, "rollback"), (3, "request"), (2, "request"), (1, "job")]

    client.put("/v1/models/moves/aliases/canary", json={"version": 3, "expected_version": None})
    versions = client.get("/v1/models/moves/versions").json()["data"]
    assert [version["aliases"] for version in versions] == [["live"], [], ["canary"]]
    assert client.delete("/v1/models/moves/aliases/canary").status_code == 204
    assert refusal(client.get("/v1/models/moves@canary"), 404) == "unknown_alias"


def test_deleting_never_frees_a_number(any_service):
    client = any_service.client
    for _ in range(5):
        import_version(any_service, "doomed")
    assert refusal(client.delete("/v1/models/doomed@1"), 409) == "version_in_use"
    for path in ("doomed", "doomed@5?all_versions=true"):
        assert refusal(client.delete(f"/v1/models/{path}"), 422) == "ambiguous_delete"
    assert client.delete("/v1/models/doomed@5").status_code == 204
    assert refusal(client.get("/v1/models/doomed@5/neighbors?key=oak"), 404) == "unknown_version"
    assert client.post("/v1/models/doomed/prune", json={"keep": 1}).json()["deleted"] == [2, 3]
    listed = {"name": "doomed", "live": 1, "latest": 4, "versions": [1, 4], "aliases": {"live": 1}}
    assert any(model | listed == model for model in client.get("/v1/models?limit=1000").json()["data"])
    assert client.delete("/v1/models/doomed?all_versions=true").status_code == 204
    assert refusal(client.get("/v1/models/doomed/versions"), 404) == "unknown_model"
    assert import_version(any_service, "doomed") == 6
    assert client.get("/v1/models/doomed").json()["version"] == 6
    assert refusal(client.post("/v1/models/doomed/aliases/live/rollback"), 409) == "nothing_to_roll_back"


@pytest.mark.parametrize("alias", ["latest", "7", "a b"])
def test_an_alias_cannot_look_like_another_ref(service, alias):
    assert refusal(service.client.put(f"/v1/models/any/aliases/{alias}", json={"version": 1}), 422) == "invalid_request"

from pathlib import Path

import pytest

from benchmarks.service import running_service
from tests.calls import import_version

ADMIN = "a-long-secret-only-for-tests"


def test_versions_are_listed_promoted_and_rolled_back(embedloom, service):
    assert [import_version(service, "cli-listed") for _ in range(2)] == [1, 2]
    assert "cli-listed@latest" in embedloom("promote", "cli-listed", exits=2).err
    assert embedloom("promote", "cli-listed@latest", "--json").json["version"] == 2
    assert embedloom("promote", "cli-listed", "--rollback", "--json").json["version"] == 1
    embedloom("promote", "cli-listed@2", "--alias", "canary")
    rows = [line.split()[:2] for line in embedloom("models", "cli-listed").out.splitlines()]
    assert rows == [["version", "aliases"], ["1", "live"], ["2", "canary"]]
    assert "canary=2" in embedloom("models").out
    assert "two-trees.txt" in embedloom("models", "cli-listed@canary").out


def test_an_export_overwrites_only_a_file_that_was_named(embedloom, service):
    import_version(service, "cli-exported")
    words = ("export", "cli-exported", "--format", "glove")
    saved = Path(embedloom(*words, "--json").json["file"])
    assert saved.read_text() == embedloom(*words, "-o", "-").out
    assert saved.read_text().split()[::3] == ["oak", "elm"]
    assert "exists" in embedloom(*words, exits=2).err
    embedloom(*words, "--limit", "1", "-o", saved.name)
    assert saved.read_text().split()[::3] == ["oak"]
    assert "No such file" in embedloom(*words, "-o", "absent/trees.txt", exits=2).err


@pytest.mark.slow
def test_keys_are_made_used_and_revoked(embedloom, monkeypatch):
    with running_service("--no-worker", admin_key=ADMIN) as locked:
        monkeypatch.setenv("EMBEDLOOM_URL", locked.url)
        assert "EMBEDLOOM_API_KEY" in embedloom("models", exits=5).err

        def using(key, *words, exits=0):
            monkeypatch.setenv("EMBEDLOOM_API_KEY", key)
            return embedloom(*words, exits=exits)

        key = using(ADMIN, "keys", "create", "[red]shop").out
        assert using(key, "models", "--json").json["data"] == []
        assert "admin scope" in using(key, "keys", exits=5).err
        id, *_, name = using(ADMIN, "keys").out.splitlines()[1].split()
        assert name == "[red]shop"
        front_end = embedloom(
            "keys", "create", "shop", "--scope", "query", "--model", "a", "--model", "b", "--json"
        ).json
        assert (front_end["scope"], front_end["models"]) == ("query", ["a", "b"])
        embedloom("keys", "revoke", id)
        assert "revoked" in embedloom("keys", "reinstate", id, exits=2).err
        assert embedloom("keys", "--json", "list").json["data"][0]["revoked_at"]
        using(key, "models", exits=5)

import numpy as np
import pytest

from tests.calls import import_version, refusal
from tests.vectors import clustered, directions, import_vectors, ranked


def neighbors(keys, vectors, key, k):
    row = keys.index(key)
    return [keys[found] for found in ranked(directions(vectors) @ directions(vectors)[row], k, without=[row])]


def test_diff_finds_what_was_planted(service):
    old = clustered(303, 32, clusters=15)
    new = old + np.random.default_rng(1).normal(0, 0.05, old.shape)
    new[7] = old[8] + old[23]  # k7 changes its meaning
    new = new @ np.linalg.qr(clustered(32, 32))[0]
    keys = [f"k{row}" for row in range(303)]
    first, second = (keys[:-1], old[:-1]), (keys[2:], new[2:])
    pairs = [("k0", "k15", 9), ("k302", "k2", 9), ("k3", "k18", 9), ("k4", "k5", 1), ("k7", "k22", 8), ("k7", "k8", 2)]
    dataset = service.upload("diff-pairs.tsv", "".join(f"{a}\t{b}\t{rating}\n" for a, b, rating in pairs))
    for version in (first, second):
        import_vectors(service, "diffed", *version, evaluate=[{"kind": "similarity", "dataset": dataset}])

    found = service.client.get("/v1/models/diffed/diff?from=1&to=2&k=5&limit=3").json()
    assert (found["model"], found["from"], found["to"]) == ("diffed", 1, 2)
    assert (found["added"], found["removed"]) == ({"count": 1, "keys": ["k302"]}, {"count": 2, "keys": ["k0", "k1"]})
    assert (found["shared"], found["compared"], found["vocabulary_overlap"]) == (300, 300, 300 / 302)
    stayed = [set(neighbors(*first, key, 5)) & set(neighbors(*second, key, 5)) for key in keys[2:-1]]
    assert found["neighbor_overlap"] == pytest.approx(np.mean([len(some) / 5 for some in stayed]))
    moved, runner_up, _ = found["moved"]
    assert (moved["key"], moved["overlap"]) == ("k7", 0)
    assert (moved["before"], moved["after"]) == (neighbors(*first, "k7", 5), neighbors(*second, "k7", 5))
    assert moved["shift"] > 2 * runner_up["shift"]
    (score,) = found["scores"]
    assert score["questions"] == 4
    assert score["before"] > score["after"]

    assert service.client.get("/v1/models/diffed/diff?k=5&limit=3").json() == found  # live against latest
    same = service.client.get("/v1/models/diffed/diff?from=2&to=latest&compare=10").json()
    assert (same["neighbor_overlap"], same["compared"], same["moved"]) == (1, 10, [])
    assert same["lost"] == []


def test_versions_with_nothing_in_common(service):
    import_version(service, "strangers")
    import_vectors(service, "strangers", ["ash"], [[1, 2, 3]])
    found = service.client.get("/v1/models/strangers/diff").json()
    assert (found["shared"], found["neighbor_overlap"], found["moved"], found["scores"]) == (0, None, [], [])
    assert [loss["code"] for loss in found["lost"]][:2] == ["stored_vectors", "keys"]
    assert refusal(service.client.get("/v1/models/strangers/diff?to=3"), 404) == "unknown_version"
    assert refusal(service.client.get("/v1/models/nobody/diff"), 404) == "unknown_model"
    assert refusal(service.client.get("/v1/models/strangers@1/diff"), 422) == "invalid_request"
    assert "form" in service.client.get("/v1/models/strangers/diff?form=1").json()["error"]["message"]


def test_a_shift_is_judged_against_keys_of_its_frequency(service):
    old = directions(clustered(2000, 32, clusters=40))
    noise = np.repeat([0.05, 0.9], 1000)[:, None] * old.std()  # rarer keys are less stable
    new = old + noise * np.random.default_rng(1).standard_normal(old.shape)
    new[40] = old[40] + 0.8 * old[41]
    keys = [f"k{row}" for row in range(2000)]
    import_vectors(service, "then", keys, old)
    turned = import_vectors(service, "now", keys, new @ np.linalg.qr(clustered(32, 32))[0], align="then")
    assert (turned["alignment"]["reference"], turned["alignment"]["top_hit"] > 0.9) == ("then@1", True)

    found = service.client.get("/v1/models/now/diff?from=then&limit=2000").json()
    assert (found["from_model"], found["from"], found["to_model"], found["to"]) == ("then", 1, "now", 1)
    first, *others = found["moved"]
    assert (first["key"], first["significant"]) == ("k40", True)
    assert sum(move["significant"] for move in others) < 5
    assert first["shift"] < max(move["shift"] for move in others)

    rare = others[0]["key"]
    asked = service.client.get(f"/v1/models/then/diff?to=now@1&key={rare}&key=K40&compare=1").json()["moved"]
    assert [(move["key"], move["z_score"]) for move in asked] == [
        (move["key"], pytest.approx(move["z_score"], abs=1e-3)) for move in (first, others[0])
    ]
    assert refusal(service.client.get("/v1/models/now/diff?from=then&key=absent"), 404) == "unknown_key"

"""Alignment and the gate, through a real service."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from core.embedding import Embedding
from core.version import Provenance
from core.vocabulary import Keys
from store import aliases
from tests import stored
from tests.calls import QUICK, import_version
from tests.vectors import clustered, import_vectors
from worker.outcomes import commit
from worker.publishing import make_version

WORDS = 120
PAIRS = "".join(f"w{word}\tw{(word + gap) % WORDS}\t{-gap}\n" for word in range(WORDS) for gap in (1, 4, 30))


def ring(seed, lines=6000, shuffled=False):
    """Word i occurs with the words near i on a ring, so that each has a place of its own."""
    random = np.random.default_rng(seed)
    words = (random.integers(WORDS, size=(lines, 1)) + random.integers(8, size=(lines, 12))) % WORDS
    words = random.permuted(words) if shuffled else words
    return "\n".join(" ".join(f"w{word}" for word in line) for line in words.tolist())


@pytest.fixture(scope="module")
def task(service):
    return {"kind": "similarity", "dataset": service.upload("ring-pairs.tsv", PAIRS)}


def own_word_found(service, stored_from, searched):
    keys = [f"w{word}" for word in range(WORDS)]
    vectors = service.client.post(f"/v1/models/{stored_from}/vectors", json={"keys": keys}).json()["data"]
    batch = {"queries": [{"vector": entry["vector"]} for entry in vectors], "k": 1}
    hits = service.client.post(f"/v1/models/{searched}/neighbors", json=batch).json()["data"]
    return np.mean([hit["results"][0]["key"] == key for hit, key in zip(hits, keys, strict=True)])


def test_stored_vectors_outlive_retraining_and_continuing(service):
    params = QUICK | {"dim": 32}
    assert "no live version" in service.train("ring", ring(1), params=params)["alignment"]["reason"]
    second = service.train("ring", ring(2), params=params | {"seed": 2})
    service.train("ring", ring(2), params=params | {"seed": 2}, align=False)
    service.train("ring", ring(3, lines=600), continue_from="ring")

    assert not second["live"]
    assert second["alignment"] == service.client.get("/v1/models/ring@2").json()["alignment"]
    assert (second["alignment"]["reference"], second["alignment"]["held_out"]) == ("ring@1", WORDS // 10)
    assert min(own_word_found(service, "ring@1", ref) for ref in ("ring@2", "ring@4")) > 0.85
    assert own_word_found(service, "ring@1", "ring@3") < 0.2
    for call in ("neighbors", "contexts"):
        turned, plain = (service.client.get(f"/v1/models/ring@{n}/{call}?key=w5").json()["results"] for n in (2, 3))
        assert turned == [hit | {"score": pytest.approx(hit["score"], abs=1e-4)} for hit in plain]


def test_an_import_is_aligned_only_when_asked(service):
    keys, vectors = [f"k{row}" for row in range(50)], clustered(50, 4)
    for body, numbers in (({}, vectors), ({}, -vectors), ({"align": True}, -vectors)):
        import_vectors(service, "turned", keys, numbers, **body)
    served = [
        service.client.get(f"/v1/models/turned@{n}/vectors?key=k0").json()["results"][0]["vector"] for n in (2, 3)
    ]
    np.testing.assert_allclose(served, [-vectors[0], vectors[0]], atol=1e-4)


def test_each_condition_of_the_gate(service, task):
    gate = {
        "min_scores": {"similarity": 0.8},
        "max_score_drop": 0.02,
        "min_neighbor_overlap": 0.5,
        "min_vocabulary_overlap": 0.9,
        "min_alignment": 0.8,
    }

    def failed(corpus, params=QUICK, evaluate=(task,), promote=gate):
        result = service.train("gated", corpus, params=params, evaluate=evaluate, promote=promote)
        is_live = "live" in service.client.get(f"/v1/models/gated@{result['version']}").json()["aliases"]
        assert is_live == result["live"] == result["gate"]["passed"] == (not result["gate"]["failed"])
        return set(result["gate"]["failed"])

    service.train("gated", ring(1), params=QUICK)  # with no score of its own
    assert failed(ring(2)) == set()
    assert failed(ring(2, shuffled=True)) == gate.keys() - {"min_vocabulary_overlap"}
    assert failed(ring(2), QUICK | {"max_vocab": 105}) == {"min_vocabulary_overlap", "min_coverage"}
    assert failed(ring(2), QUICK | {"dim": 15}) == {"min_alignment"}
    assert failed(ring(2), evaluate=[]) == {"min_scores", "max_score_drop"}
    uncovered = {"kind": "similarity", "dataset": service.upload("foreign.tsv", "chêne\torme\t5\nif\tfrêne\t1\n")}
    assert failed(ring(2), evaluate=[uncovered]) == {"min_scores", "max_score_drop"}
    assert failed(ring(2), promote={"min_scores": {"ring-pairs.tsv": 0.8, "typo": 0}}) == {"min_scores"}


def test_a_first_version_that_fails_leaves_the_model_without_a_live_one(service):
    import_version(service, "unproven", promote={"min_scores": {"analogy": 0.1}})
    import_version(service, "unproven")
    assert service.client.get("/v1/models/unproven").status_code == 404
    import_version(service, "unproven", promote={"min_neighbor_overlap": 1})
    assert service.client.get("/v1/models/unproven").json()["version"] == 3


def test_an_unreadable_test_set_does_not_cost_the_version(service, task):
    broken = {"kind": "analogy", "dataset": service.upload("no-analogies.txt", "one two\n")}
    result = service.train("rescued", ring(1, lines=600), params=QUICK, evaluate=[broken, task])
    assert [score["kind"] for score in result["scores"]] == ["similarity"]
    assert [error["dataset"] for error in result["evaluation_errors"]] == ["no-analogies.txt"]


def test_the_gate_fails_if_live_moves_after_the_comparison(store, monkeypatch):
    stored.add_version(store)
    stored.add_version(store)
    stored.submit(store)
    with stored.claimed(store) as job:

        def promote_another(progress):
            if progress.stage == "publishing":
                with store.database.write() as connection:
                    aliases.move(connection, "trees", "live", 2, "request")

        monkeypatch.setattr(job, "report", promote_another)
        embedding = Embedding(Keys.of(["oak", "elm"]), np.eye(2, dtype=np.float32))
        commit(job, make_version(job, stored.request(promote={}), embedding, Provenance(origin="train"), {}))
    result = stored.record_of(store, job).result
    assert (result["version"], result["live"], result["gate"]["failed"]) == (3, False, ["live_unchanged"])
    assert stored.resolve(store, "trees").number == 2


def test_a_damaged_live_version_fails_the_gate_but_not_the_job(service):
    keys, vectors = [f"k{row}" for row in range(50)], clustered(50, 4, seed=77)
    import_vectors(service, "damaged", keys, vectors)
    for path in service.data_dir.rglob("vectors.npy"):
        if path.read_bytes().endswith(vectors.tobytes()):
            path.write_bytes(b"lost")
    result = import_vectors(service, "damaged", keys, vectors, align=True, promote={})
    assert (result["live"], result["gate"]["failed"]) == (False, ["live_readable"])
    assert "could not be read" in result["alignment"]["reason"]
    assert import_vectors(service, "damaged", keys, vectors, align=True, promote=True)["live"]


def test_the_nightly_recipe_promotes_good_versions_and_stops_a_bad_one(service, tmp_path):
    page = (Path(__file__).parents[2] / "docs/retraining.md").read_text(encoding="utf-8")
    recipe = next(block for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL) if "embedloom train" in block)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def night(corpus):
        (tmp_path / "corpus.txt.gz").write_bytes(gzip.compress(corpus.encode()))
        script, settings = recipe.replace("localhost:8000", service.url), {"EMBEDLOOM_URL": service.url, "PATH": path}
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=os.environ | settings, capture_output=True)
        return done.returncode, service.client.get("/v1/models/nightly").json().get("version")

    assert [night(ring(1)), night(ring(2)), night(ring(3, shuffled=True))] == [(0, 1), (0, 2), (3, 2)]

"""Imports and exports through a real server."""

import gzip

import numpy as np
import pytest

from tests.corpora import planted_topics

VECTORS = "4 2\noak 3.0 0.0\nelm 2.0 1.0\nash 0.0 1.0\npad 0.0 0.0\n"


def imported(service, model, content, format="text", **body):
    return service.run_job(
        "import", model=model, dataset=service.upload(f"{model}.data", content), format=format, **body
    )


def exported(service, ref, format, **options):
    return service.client.get(f"/v1/models/{ref}/export", params={"format": format, **options})


@pytest.fixture(scope="module")
def trees(service):
    job = imported(service, "trees", gzip.compress(VECTORS.replace("4", "5").encode() + b"oak 9 9\n"))
    assert job["status"] == "succeeded", job["error"]
    return job["result"]


def test_an_import_is_an_ordinary_version(service, trees):
    assert (trees["version"], trees["live"], trees["size"]) == (1, True, 4)
    assert trees["tally"] == {"rows_read": 5, "duplicate_keys": 1, "zero_vectors": 1}
    assert trees["examples"] == {"duplicate_keys": [{"line": 6, "key": "oak"}]}
    results = service.client.get("/v1/models/trees/neighbors?key=oak").json()["results"]
    assert [result["key"] for result in results] == ["elm", "ash"]


def test_an_export_is_a_named_stream(service, trees):
    response = exported(service, "trees", "word2vec-text")
    assert response.text == VECTORS
    assert response.headers["content-disposition"] == 'attachment; filename="trees-1.txt"'
    assert response.headers["transfer-encoding"] == "chunked"
    assert exported(service, "trees@1", "solr", min_score=0.8).text == "oak => oak, elm\nelm => elm, oak\n"


@pytest.mark.parametrize(
    ("ref", "format", "options", "status", "words"),
    [
        ("trees", "fasttext", {}, 422, "word2vec-binary"),
        ("trees", "glove", {"k": 3}, 422, "k is not an option of the format glove"),
        ("trees", "solr", {"k": 0}, 422, "k: "),
        ("trees", "solr", {"min_score": "nan"}, 422, "min_score: "),
        ("trees", "solr", {"min_count": 5}, 422, "counts"),
        ("trees", "neighbors", {"min_count": 5}, 422, "counts"),
        ("trees@9", "glove", {}, 404, "trees"),
    ],
)
def test_an_export_is_refused_before_it_starts(service, trees, ref, format, options, status, words):
    response = exported(service, ref, format, **options)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]


def test_a_bad_file_fails_its_job_and_publishes_nothing(service):
    job = imported(service, "broken-vectors", "oak 1 0\nash nan 1\n")
    assert (job["status"], job["error"]["details"]["key"]) == ("failed", "ash")
    assert service.client.get("/v1/models/broken-vectors").status_code == 404
    body = {"model": "broken-vectors", "dataset": "broken-vectors.data", "format": "text"}
    for wrong in [{"format": "solr"}, {"encoding": "klingon"}]:
        assert service.client.post("/v1/jobs/import", json=body | wrong).status_code == 422


def test_a_bundle_carries_scores(service, trees):
    pairs = service.upload("tree-pairs.tsv", "oak\telm\t9\noak\tash\t1\nelm\tash\t5\n")
    service.result("evaluate", model="trees", tasks=[{"kind": "similarity", "dataset": pairs}])
    assert imported(service, "moved-trees", exported(service, "trees", "bundle").content, "bundle")["error"] is None
    original, moved = (service.client.get(f"/v1/models/{name}").json() for name in ("trees", "moved-trees"))
    assert moved["scores"] == original["scores"]
    assert moved["scores"][0]["score"] == pytest.approx(1)
    assert exported(service, "moved-trees", "text").text == VECTORS


def test_an_import_is_aligned_only_when_asked(service):
    first = np.random.default_rng(0).integers(-9, 10, (40, 2))
    turned = first @ [[0, 1], [-1, 0]]
    for vectors, body in [(first, {}), (turned, {}), (turned, {"align": True})]:
        imported(service, "turning", "".join(f"w{row} {x} {y}\n" for row, (x, y) in enumerate(vectors)), **body)
    for ref, expected in {"turning@2": turned, "turning@3": first}.items():
        found = np.loadtxt(exported(service, ref, "glove").text.splitlines(), usecols=(1, 2))
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "params", [{"subwords": True}, {"algorithm": "cbow", "loss": "hierarchical"}, {"algorithm": "glove"}]
)
def test_a_trained_version_answers_the_same_after_the_trip(service, params):
    corpus = "\n".join(planted_topics(lines=500))
    service.train("travelling", corpus, params=params | {"dim": 8}, reader={"phrases": True}, promote=True)
    service.result("senses", model="travelling", keys=["t1w1"], promote=True)
    bundle = exported(service, "travelling", "bundle").content
    assert imported(service, "arrived", bundle, "bundle", promote=True)["error"] is None
    for query in ["neighbors?key=T1W1", "contexts?key=t1w1", "senses?key=t1w1", "vocabulary"]:
        before, after = (service.client.get(f"/v1/models/{name}/{query}").json() for name in ("travelling", "arrived"))
        assert "error" not in before
        assert after == before | {"model": "arrived", "version": after["version"]}
    if "subwords" in params:
        assert (
            service.result("train", model="arrived", datasets=["travelling.txt"], continue_from="arrived")["version"]
            == 2
        )

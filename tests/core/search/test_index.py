from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core import checksums
from core.search import calibration
from core.search.analogy import offsets
from core.search.clustering import spherical_kmeans
from core.search.fastscan import FastScan
from core.search.index import StoredIndex, VectorIndex, build_index
from core.search.scan import joined, nearest, unit
from tests.vectors import clustered, directions

SIZE = 40_000


def index_of(vectors, folder):
    info = build_index(vectors, folder)
    return VectorIndex(
        vectors, StoredIndex(folder, info, {file.name: checksums.of_file(file) for file in folder.iterdir()})
    )


def recall(found, true):
    return np.mean([len(set(one) & set(other)) for one, other in zip(found.rows, true.rows, strict=True)]) / len(
        true.rows[0]
    )


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    vectors = clustered(SIZE, 75)  # an odd dim, which FAISS's pairs do not divide
    vectors[5::1000] = 0
    return index_of(vectors, tmp_path_factory.mktemp("index"))


@pytest.mark.parametrize(("kind", "terms", "target"), [("neighbors", 1, 0.995), ("analogies", 3, 0.99)])
def test_new_queries_meet_the_target_with_true_cosines(index, kind, terms, target):
    rows = np.random.default_rng(77).choice(np.flatnonzero(index.scales), (600, terms))
    queries = index.vectors[rows[:, 0]] if terms == 1 else offsets(index.vectors[rows])
    hits = index.search(queries, 10, rows, kind=kind)
    assert index.fast is not None
    measured = recall(hits, nearest(index.vectors, queries, 10, rows))
    assert measured >= target
    assert index.info.recall[kind] == pytest.approx(measured, abs=1 - target)
    cosines = np.einsum("qd,qkd->qk", directions(queries), directions(index.vectors[hits.rows]))
    np.testing.assert_allclose(hits.scores, cosines, atol=1e-6)


def test_the_reported_recall_is_of_queries_that_tuning_never_saw(index, monkeypatch):
    """An index that has learnt by heart the queries of the tuning, and gets half of any other wrong."""
    seen, estimate, search = set(), FastScan.estimate, FastScan.search

    def noting(fast, queries, *rest):
        seen.update(query.tobytes() for query in queries)
        return estimate(fast, queries, *rest)

    def overfitted(fast, params, queries, *rest):
        new = np.array([query.tobytes() not in seen for query in queries])
        hits = search(fast, params, queries, *rest)
        hits.scores[new, 5:] = -1
        return hits

    monkeypatch.setattr(FastScan, "estimate", noting)
    monkeypatch.setattr(FastScan, "search", overfitted)
    with ThreadPoolExecutor(3) as pool:
        assert calibration.calibrate(index.fast, "neighbors", 192, pool).recall == pytest.approx(0.5, abs=0.02)


def test_the_answers_that_tune_a_large_index_are_the_exact_ones(index):
    rows = np.random.default_rng(3).choice(np.flatnonzero(index.scales), (200, 3))
    queries = unit(offsets(index.vectors[rows]))
    with ThreadPoolExecutor(3) as pool:
        found = calibration._deep_answers(index.fast, queries, rows, pool)
    assert recall(found, nearest(index.vectors, queries, 10, rows)) == 1


def test_many_lists_are_found_by_region_about_as_well_as_by_every_centroid():
    points = unit(clustered(30_000, 32))
    with ThreadPoolExecutor(5) as pool:
        clusters = spherical_kmeans(points, 1500, pool)
        members = clusters.assign(points, pool)
    assert clusters.regions is not None
    assert np.mean(members == (points @ clusters.centroids.T).argmax(axis=1)) > 0.95
    assert np.vecdot(points, clusters.centroids[members]).mean() > 0.75  # the planted centres' is 0.71


def test_a_batch_gives_what_single_queries_give(index):
    own = np.arange(10, 210)[:, None]
    batch = index.search(index.vectors[10:210], 10, own)
    for place, row in enumerate(own):
        single = index.search(index.vectors[row], 10, row[None])
        assert (single.rows == batch.rows[place]).all()
        assert (single.scores == batch.scores[place]).all()


@pytest.mark.parametrize("clusters", [4, 80, 180])
def test_a_filter_that_keeps_only_distant_clusters_gives_their_best(index, clusters):
    allowed = np.arange(SIZE) % 200 >= 200 - clusters
    queries = index.vectors[np.r_[0:5, 6:20, 190:200]]
    hits = index.search(queries, 10, None, allowed)
    assert (hits.rows >= 0).all()
    assert allowed[hits.rows].all()
    assert recall(hits, nearest(index.vectors, queries, 10, None, allowed)) >= 0.99


@pytest.mark.parametrize("share", [0.27, 0.4, 0.9, 1])
@pytest.mark.parametrize("batch", [1, 100])
def test_a_scattered_filter_gives_its_best_singly_and_in_a_batch(index, share, batch):
    allowed, own = np.random.default_rng(0).random(SIZE) < share, np.arange(10, 110)[:, None]
    queries = index.vectors[10:110]
    hits = joined(
        [index.search(queries[at : at + batch], 10, own[at : at + batch], allowed) for at in range(0, 100, batch)]
    )
    assert allowed[hits.rows].all() and (hits.rows != own).all()
    assert recall(hits, nearest(index.vectors, queries, 10, own, allowed)) >= 0.99


@pytest.mark.parametrize("k", [300, SIZE])
def test_a_large_k_is_filled_but_never_with_zero_vectors(index, k):
    hits = index.search(index.vectors[:3], k)
    assert (hits.rows >= 0).sum(axis=1).tolist() == [min(k, SIZE - 40)] * 3
    assert 5 not in hits.rows
    assert recall(hits, nearest(index.vectors, index.vectors[:3], k)) >= 0.99


def test_a_small_model_is_scanned(tmp_path):
    assert build_index(clustered(5000, 50), tmp_path).kind == "exact"


@pytest.mark.parametrize("shape", ["duplicates", "one direction", "sparse"])
def test_vectors_that_compress_badly_are_still_searched_rightly(tmp_path, shape):
    vectors = clustered(12_000, 100)
    if shape == "duplicates":
        vectors = vectors[np.arange(12_000) % 3]
    elif shape == "one direction":
        vectors = np.eye(100, dtype=np.float32)[0] * 500 + vectors
    else:
        vectors[np.abs(vectors) < np.abs(vectors).max(axis=1, keepdims=True) * 0.8] = 0
    index = index_of(vectors, tmp_path)
    found = index.search(vectors[:200], 10)
    assert (index.fast is None) == (index.info.kind == "exact")  # the self-test raises no false alarm
    assert np.mean(found.scores >= nearest(vectors, vectors[:200], 10).scores[:, -1:] - 1e-6) >= 0.995

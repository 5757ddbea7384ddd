import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.embedding import Embedding
from core.model import Model
from core.search import scan
from core.search.queries import AnalogyOptions, AnalogyQuery
from core.vocabulary import Keys
from tests.vectors import clustered, directions, ranked


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 3000), st.integers(1, 40), st.integers(2, 5000), st.integers(0, 99))
def test_best_columns_hold_the_greatest_scores_despite_ties(width, k, distinct, seed):
    scores = np.random.default_rng(seed).integers(distinct, size=(3, width)).astype(np.float32)
    for row, columns in zip(scores, scan.best_columns(scores, k), strict=True):
        assert len(set(columns)) == min(k, width)
        assert sorted(row[columns]) == sorted(row)[-k:]


@pytest.mark.parametrize("share", [None, 0.9, 0.1, 0.005, 0])
def test_nearest_equals_sorting_across_blocks(monkeypatch, share):
    monkeypatch.setattr(scan, "_BLOCK_QUERIES", 16)
    monkeypatch.setattr(scan, "_BLOCK_SCORES", 16 * 70)
    vectors = clustered(1000, 9)
    vectors[40] = 0
    allowed = None if share is None else np.random.default_rng(1).random(1000) < share
    exclude = np.column_stack([np.arange(35), np.arange(35) + 200, np.full(35, -1)])
    hits = scan.nearest(vectors, vectors[:35], 10, exclude, allowed)
    cosines = directions(vectors[:35]) @ directions(vectors).T
    cosines[:, 40] = -np.inf
    if allowed is not None:
        cosines[:, ~allowed] = -np.inf
    for rows, scores, truth, own in zip(*hits, cosines, exclude, strict=True):
        expected = ranked(truth, 10, own)
        assert rows.tolist() == expected + [-1] * (10 - len(expected))
        np.testing.assert_allclose(scores[: len(expected)], truth[expected], atol=1e-6)


def test_lengths_whose_squares_leave_float32_still_have_cosines():
    vectors = np.array([[3e30, 4e30], [4e-30, 3e-30], [0, 0], [-1, 0]], np.float32)
    hits = scan.nearest(vectors, vectors[:1], 4)
    assert hits.rows.tolist() == [[0, 1, 3, -1]]
    np.testing.assert_allclose(hits.scores[0, :3], [1, 0.96, -0.6], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogies_equal_gensims(method):
    vectors = clustered(500, 20)
    peer = pytest.importorskip("gensim.models").KeyedVectors(20)
    peer.add_vectors([f"k{row}" for row in range(500)], vectors)
    ask = peer.most_similar if method == "add" else peer.most_similar_cosmul
    questions = [AnalogyQuery(a=f"k{a}", b=f"k{a + 1}", c=f"k{a + 2}") for a in range(0, 90, 3)]
    model = Model.of(Embedding(Keys.of(peer.index_to_key), vectors))
    for asked, found in zip(questions, model.analogies(questions, AnalogyOptions(k=5, method=method)), strict=True):
        keys, expected = zip(*ask([asked.b, asked.c], [asked.a], topn=5), strict=True)
        assert tuple(found.keys) == keys
        np.testing.assert_allclose(found.scores, expected, rtol=1e-4)

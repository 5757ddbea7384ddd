import numpy as np
import pytest

from core.embedding import Embedding, Weights
from core.search.contexts import Contexts
from core.vocabulary import Keys
from tests.corpora import resolved
from tests.vectors import clustered, ranked

INPUT, OUTPUT = clustered(5, 4, seed=1) / 2, clustered(5, 4, seed=2) / 2
PRODUCTS = INPUT.astype(float) @ OUTPUT.T
COUNTS = np.array([50, 20, 9, 5, 5])
BIASES = np.linspace(-1, 1, 10, dtype=np.float32).reshape(2, 5)
TREE = np.array([[3, 4], [2, 5], [6, 1], [0, 7]], np.int32)
PATHS = [{3: 1}, {3: -1, 2: -1}, {3: -1, 2: 1, 1: 1}, {3: -1, 2: 1, 1: -1, 0: 1}, {3: -1, 2: 1, 1: -1, 0: -1}]

CASES = {
    "negative": (resolved(ns_exponent=0.5), Weights(INPUT, OUTPUT), PRODUCTS + 0.5 * np.log(COUNTS)),
    "softmax": (
        resolved(loss="softmax"),
        Weights(INPUT, OUTPUT),
        np.log(np.exp(PRODUCTS) / np.exp(PRODUCTS).sum(axis=1, keepdims=True)),
    ),
    "hierarchical": (
        resolved(loss="hierarchical"),
        Weights(INPUT, OUTPUT[:4], tree=TREE),
        np.array(
            [sum(-np.log1p(np.exp(-turn * PRODUCTS[:, node])) for node, turn in path.items()) for path in PATHS]
        ).T,
    ),
    "glove": (resolved(algorithm="glove"), Weights(INPUT, OUTPUT, *BIASES), PRODUCTS + BIASES[0][:, None] + BIASES[1]),
}


@pytest.mark.parametrize("allowed", [None, np.array([0, 1, 0, 0, 0], bool), np.array([1, 1, 0, 1, 1], bool)])
@pytest.mark.parametrize("case", CASES)
def test_scores_are_the_models_own_prediction_whatever_the_filter(case, allowed):
    params, weights, expected = CASES[case]
    contexts = Contexts(Embedding(Keys.of("abcde"), INPUT, COUNTS, weights=weights, params=params))
    hits = contexts.top(contexts.inputs(np.arange(5)), 5, np.arange(5)[:, None], allowed)
    for own, (rows, scores) in enumerate(zip(*hits, strict=True)):
        best = ranked(expected[own] if allowed is None else np.where(allowed, expected[own], -np.inf), 5, [own])
        assert rows[rows >= 0].tolist() == best
        np.testing.assert_allclose(scores[rows >= 0], expected[own, best], atol=1e-5)

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from core.errors import TooLarge
from core.limits import Limits
from core.params import Params
from core.training.softmax import MAX_KEYS, gradients
from core.training.train import train
from tests.corpora import corpus_of, planted_topics, topic_purity


def trained(lines, scratch, base=None, **settings):
    params = Params(
        **{"loss": "softmax", "dim": 16, "sample": 0, "min_count": 1, "threads": 1, "learning_rate": 0.3} | settings
    )
    return train(corpus_of(lines), params, Limits(), scratch, base=base)


def predicted(embedding, contexts, keys):
    hidden = embedding.weights.input[embedding.keys.rows_of(contexts)].mean(axis=0)
    return softmax(embedding.weights.output @ hidden)[embedding.keys.rows_of(keys)]


@pytest.mark.parametrize("threads", [1, 3])
def test_gradients_equal_finite_differences(threads):
    random = np.random.default_rng(0)
    hidden, outputs = random.normal(size=(600, 5)), random.normal(size=(9, 5))
    targets = random.poisson(0.3, (600, 9)).astype(np.float32)

    def loss(hidden, outputs):
        return -(targets * log_softmax(hidden @ outputs.T, axis=1)).sum()

    found, h_gradient, gradient = gradients(
        np.float32(hidden), np.float32(outputs), csr_array(targets), threads, lambda done: None
    )
    exact = loss(hidden, outputs)
    assert found == pytest.approx(exact, rel=1e-5)
    h_nudge, nudge = random.normal(0, 1e-7, hidden.shape), random.normal(0, 1e-7, outputs.shape)
    assert (h_gradient * h_nudge).sum() == pytest.approx(loss(hidden + h_nudge, outputs) - exact, rel=1e-3)
    assert (gradient * nudge).sum() == pytest.approx(loss(hidden, outputs + nudge) - exact, rel=1e-3)


@pytest.mark.parametrize("algorithm", ["skipgram", "cbow"])
def test_it_learns_the_probability_of_each_context(tmp_path, algorithm):
    random, keys = np.random.default_rng(1), list("abcdefgh")
    pairs = random.choice(64, 10_000, p=random.dirichlet(np.ones(64)))
    counts = np.bincount(pairs, minlength=64).reshape(8, 8)
    counts += counts.T
    lines = [[keys[pair // 8], keys[pair % 8]] for pair in pairs]
    embedding = trained(lines, tmp_path, algorithm=algorithm, epochs=6).embedding
    for key, row in zip(keys, counts, strict=True):
        np.testing.assert_allclose(predicted(embedding, [key], keys), row / row.sum(), atol=0.01)


def test_cbow_predicts_the_rest_of_a_basket(tmp_path):
    lines = ["tea milk sugar", "tea lemon honey", "milk flour eggs"] * 300
    embedding = trained(lines, tmp_path, algorithm="cbow", basket=True, epochs=30).embedding
    assert predicted(embedding, ["tea", "milk"], ["sugar"]) > 0.95
    assert predicted(embedding, ["lemon", "tea"], ["honey"]) > 0.95


def test_subwords_place_an_unknown_word(tmp_path):
    embedding = trained(planted_topics(lines=1000), tmp_path, subwords=True, epochs=5).embedding
    assert topic_purity(embedding) > 0.98
    assert embedding.keys[int(np.argmax(embedding.vectors @ embedding.compose("t3w99")))].startswith("t3w")


def test_a_continuation_keeps_what_it_does_not_see_again(tmp_path):
    lines = planted_topics(lines=2000)
    base = trained(lines, tmp_path, epochs=5).embedding
    further = trained([line for line in lines if line < "t2"][:200], tmp_path, base=base, epochs=10).embedding
    assert topic_purity(further) > 0.98
    assert predicted(further, ["t7w0"], [f"t7w{word}" for word in range(12)]).sum() > 0.9


def test_too_many_keys_are_refused_with_a_way_out(tmp_path):
    with pytest.raises(TooLarge, match=r"params\.max_vocab"):
        trained([[str(key) for key in range(MAX_KEYS + 1)]], tmp_path)

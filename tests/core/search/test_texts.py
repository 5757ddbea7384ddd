import numpy as np
import pytest

from core.embedding import Embedding
from core.search.texts import bag_of, key_weights, text_vectors
from core.vocabulary import Keys

EMBEDDING = Embedding(Keys.of(["the", "oak"]), np.diag([1, 2]).astype("f"), np.array([990, 10]), np.array([99, 4]), 99)


@pytest.mark.parametrize(
    ("weighting", "the", "oak"), [("mean", 1, 1), ("idf", 1, 1 + np.log(20)), ("sif", 1 / 991, 1 / 11)]
)
def test_a_text_is_the_weighted_mean_of_its_known_tokens(weighting, the, oak):
    bags = [bag_of(EMBEDDING, text.split()) for text in ("the oak zzqx the", "zzqx")]
    expected = [np.array([2 * the, 2 * oak]) / (2 * the + oak), [0, 0]]
    np.testing.assert_allclose(text_vectors(bags, key_weights(EMBEDDING, weighting)), expected, rtol=1e-5)
    assert bags[0].unknown == ["zzqx"]

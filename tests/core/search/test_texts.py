import numpy as np
import pytest

from core.embedding import Embedding
from core.model import Model
from core.vocabulary import Keys

EMBEDDING = Embedding(Keys.of(["the", "oak"]), np.diag([1, 2]).astype("f"), np.array([990, 10]), np.array([99, 4]), 99)


@pytest.mark.parametrize(
    ("weighting", "the", "oak"), [("mean", 1, 1), ("idf", 1, 1 + np.log(20)), ("sif", 1 / 991, 1 / 11)]
)
def test_a_text_is_the_weighted_mean_of_its_known_tokens(weighting, the, oak):
    pooler = Model.of(EMBEDDING).pooler(weighting)
    some, none = pooler.pool({"the": 2, "oak": 1, "zzqx": 1}), pooler.pool({"zzqx": 1})
    np.testing.assert_allclose(some.vector, np.array([2 * the, 2 * oak]) / (2 * the + oak), rtol=1e-5)
    assert (some.tokens, some.unknown) == (3, ["zzqx"])
    assert (none.tokens, none.vector.tolist()) == (0, [0, 0])

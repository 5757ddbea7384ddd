from dataclasses import fields

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

from core.embedding import Embedding, Weights
from core.params import SubwordSettings
from core.retraining.alignment import align, mean_cosine, procrustes
from core.retraining.matching import SharedKeys
from core.search.scan import nearest, unit
from core.subwords import Subwords
from core.vocabulary import Keys


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def embedding_of(vectors, rows=None, **rest):
    return Embedding(Keys.of(f"k{row}" for row in (range(len(vectors)) if rows is None else rows)), vectors, **rest)


def test_procrustes_equals_scipys():
    source, target = normal(200, 12), normal(200, 12, seed=1)
    np.testing.assert_allclose(procrustes(source, target), orthogonal_procrustes(source, target)[0], atol=1e-4)


def test_a_planted_rotation_is_undone_whatever_the_order_of_the_keys():
    old, rotation = normal(500, 16), np.linalg.qr(normal(16, 16, seed=1))[0]
    old[3] = 0
    rows = np.random.default_rng(0).permutation(500)[:400]
    aligned, fit = align(embedding_of(old[rows] @ rotation, rows), embedding_of(old[:450]))
    np.testing.assert_allclose(aligned.vectors, old[rows], atol=1e-4)
    assert fit.anchors == len(set(rows) & set(range(450)) - {3})
    assert (fit.cosine, fit.top_hit) == (pytest.approx(1, abs=1e-5), 1)
    assert abs(fit.cosine_before) < 0.3


def test_near_ties_are_settled_for_the_right_key():
    old = normal(100, 48)[np.arange(2000) % 100] + normal(2000, 48, seed=1) / 3
    new = old + normal(2000, 48, seed=2) / 1.8
    aligned, _ = align(embedding_of(new), embedding_of(old))
    plain = new @ procrustes(unit(new), unit(old))
    misses = [np.sum(nearest(vectors, old, 1).rows[:, 0] != np.arange(2000)) for vectors in (aligned.vectors, plain)]
    assert misses[0] < 0.8 * misses[1]
    assert np.vecdot(unit(aligned.vectors), unit(old)).mean() > np.vecdot(unit(plain), unit(old)).mean() - 0.011


def test_the_fit_is_that_of_the_stored_rotation_on_keys_that_it_never_saw():
    old = normal(400, 100)
    new = old + normal(400, 100, seed=1)
    aligned, fit = align(embedding_of(new), embedding_of(old))
    cosines = np.vecdot(unit(aligned.vectors), unit(old))
    assert fit.cosine == pytest.approx(cosines[5::10].mean(), abs=1e-5)
    assert fit.cosine == pytest.approx(mean_cosine(SharedKeys(embedding_of(old), aligned)), abs=1e-5)
    assert fit.cosine < cosines.mean() - 0.05
    assert fit.top_hit == np.mean(nearest(aligned.vectors, old[5::10], 1).rows[:, 0] == np.arange(5, 400, 10))

    new[5::10] = normal(40, 100, seed=2)
    again, _ = align(embedding_of(new), embedding_of(old))
    np.testing.assert_allclose(again.vectors[0], aligned.vectors[0], atol=0.05)


def test_no_key_is_held_out_of_a_vocabulary_too_small_to_fix_the_rotation_without_it():
    old = normal(50, 100)
    aligned, fit = align(embedding_of(old @ np.linalg.qr(normal(100, 100, seed=1))[0]), embedding_of(old))
    np.testing.assert_allclose(aligned.vectors, old, atol=1e-2)
    assert fit.held_out == 0


def test_everything_in_the_space_turns_together():
    subwords = Subwords(SubwordSettings(buckets=50), np.arange(50, dtype=np.int32), normal(50, 8, seed=4))
    weights = Weights(normal(60, 8, seed=2), normal(60, 8, seed=3), input_bias=normal(60))
    new = embedding_of(normal(60, 8, seed=1), weights=weights, center=normal(8), subwords=subwords)
    aligned, _ = align(new, embedding_of(normal(60, 8)))

    def products(model):
        rows = np.vstack([model.vectors, model.weights.input, model.weights.output, model.compose("unseen")])
        return rows @ rows.T

    assert not np.allclose(aligned.vectors, new.vectors)
    np.testing.assert_allclose(products(aligned), products(new), atol=1e-4)
    assert aligned.weights.input_bias is weights.input_bias


def test_no_part_of_an_embedding_has_been_added_without_deciding_whether_it_turns():
    turned = {"vectors", "weights", "center", "subwords", "senses", "recommender", "texts"}
    others = {"keys", "counts", "documents", "lines", "rare", "params", "reader", "phrases"}
    others |= {"pieces", "usage", "passages", "catalog", "recent"}
    assert {field.name for field in fields(Embedding)} == turned | others


def test_directions_that_no_anchor_spans_stay_as_they_are():
    vectors = normal(20, 64)
    np.testing.assert_allclose(procrustes(vectors, vectors), np.eye(64), atol=1e-4)


@pytest.mark.parametrize(
    ("new", "cause"),
    [(embedding_of(normal(100, 8)), "dim 8"), (embedding_of(normal(100, 16), range(88, 188)), "shares 12 keys")],
)
def test_what_cannot_be_aligned_is_left_alone_and_says_why(new, cause):
    aligned, fit = align(new, embedding_of(normal(100, 16)))
    assert aligned is new
    assert not fit.aligned
    assert cause in fit.reason

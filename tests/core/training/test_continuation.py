from dataclasses import replace

import numpy as np
import pytest

from core.errors import Invalid
from core.limits import Limits
from core.params import Params
from core.text.reader import Events, Reader
from core.training.continuation import inherit, inherit_reader
from core.training.train import train
from tests.corpora import corpus_of, planted_topics, topic_purity


@pytest.fixture
def fit(tmp_path):
    def fit(lines, base=None, **params):
        params = inherit(Params(**params), base) if base else Params(**{"dim": 16, "epochs": 5, "threads": 1} | params)
        return train(corpus_of(lines), params, Limits(), tmp_path, base=base).embedding

    return fit


def test_counts_add_up_below_min_count(fit):
    model, seen = fit(["oak elm"] * 50, min_count=5, sample=0), []
    for _ in range(5):
        model = fit(["oak elm"] * 10 + ["oak fern"] * 3, model)
        seen.append(None if (row := model.row("fern")) is None else model.counts[row])
    assert seen == [None, 6, 9, 12, 15]
    assert (model.counts[0], model.documents[0], model.lines) == (115, 115, 115)


@pytest.mark.parametrize("method", [{}, {"algorithm": "cbow"}, {"subwords": True}, {"loss": "softmax"}])
def test_new_keys_join_and_old_topics_stay(fit, method):
    lines = planted_topics()
    base = fit([line for line in lines if not line.startswith("t7")], sample=0, **method)
    model = fit([line for line in lines if line.startswith(("t6", "t7"))], base, threads=1)
    assert (len(base), len(model)) == (84, 96)
    assert topic_purity(model) > 0.95
    before, after = base.weights.input, model.weights.input[model.keys.rows_of(base.keys)]
    assert np.median((before * after).sum(1) / np.linalg.norm(before, axis=1) / np.linalg.norm(after, axis=1)) > 0.9


def test_a_step_of_nothing_gives_back_the_same_subword_model(fit):
    base = fit(planted_topics(lines=300), subwords=True, sample=0)
    model = fit(planted_topics(lines=100, topics=9, seed=1), base, learning_rate=1e-12, epochs=1)
    np.testing.assert_allclose(model.weights.input[model.keys.rows_of(base.keys)], base.weights.input, atol=1e-5)


def test_max_vocab_never_drops_an_old_key(fit):
    base = fit(["oak elm"] * 20, sample=0)
    assert list(fit(["ash yew ash"] * 100, base, max_vocab=3).keys) == ["ash", "oak", "elm"]


@pytest.mark.parametrize(
    ("first", "then", "cause"),
    [
        ({"algorithm": "glove"}, {}, "co-occurrences"),
        ({"loss": "hierarchical"}, {}, "Huffman"),
        ({}, {"dim": 8}, "dim cannot change"),
        ({}, {"subwords": True}, "subwords cannot change"),
        ({"loss": "softmax"}, {"negative": 3}, "negative does not apply"),
    ],
)
def test_what_would_be_unsound_is_refused(fit, first, then, cause):
    base = fit(planted_topics(lines=300), **first)
    with pytest.raises(Invalid, match=cause):
        inherit(Params(**then), base)
    with pytest.raises(Invalid, match="imported"):
        inherit(Params(), replace(base, weights=None))


def test_the_reader_keeps_its_spelling_but_not_its_time_limit(fit):
    events = Events(item="item", group="user", time="at", until="2020-01-01")
    base = replace(fit(["oak elm"] * 20, sample=0), reader=Reader(tokenizer="whitespace", events=events))
    assert inherit_reader(None, base).events == Events(item="item", group="user", time="at")
    assert inherit_reader(Reader(column="text"), base) == Reader(column="text", tokenizer="whitespace")
    with pytest.raises(Invalid, match="tokenizer"):
        inherit_reader(Reader(tokenizer="words"), base)

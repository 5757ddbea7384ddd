from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.embedding import Embedding, Weights
from core.errors import Invalid
from core.evaluation import item_baselines
from core.evaluation.leaks import refuse_repeated_sequences, refuse_trained_file
from core.evaluation.next_item import NextItem, last_steps
from core.source import Source
from core.text.reader import Events, Reader
from core.vocabulary import Keys
from tests.corpora import corpus_of, planted_topics, resolved

sequences = st.lists(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=9), min_size=1, max_size=12)
quick = settings(derandomize=True, max_examples=60, deadline=None)


def events(**times):
    return Reader(events=Events(item="item", group="user", time="time", **times))


def test_ranks_become_hit_rate_mrr_and_ndcg(scored):
    scores = np.float32([[9, 3, 2, 1], [3, 9, 2, 1], [1, 2, 9, 3], [1, 2, 3, 9]])
    weights = Weights(scores, np.eye(4, dtype=np.float32))
    model = Embedding(Keys.of("abcd"), scores, np.ones(4, np.int64), weights=weights, params=resolved(ns_exponent=0.75))
    test = corpus_of(["d a b", "a c c", "a d", "a new", "alone", "b b"])  # ranks 1, 2 and 3, and an unknown item
    inputs = {"encode": lambda *_: test, "training_corpus": lambda: corpus_of(["a d", "a d", "a c", "b"])}
    found = scored(model, "next_item", "", k=2, inputs=inputs)
    assert (found.questions, found.covered, found.score_on_all, found.query) == (4, 3, 0.5, "contexts")
    expected = {"hit_rate": 2 / 3, "mrr": 1.5 / 3, "ndcg": (1 + 1 / np.log2(3)) / 3}
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)
    assert found.baselines["popularity"] == found.baselines["cooccurrence"] == pytest.approx(expected)

    imported = scored(replace(model, weights=None), "next_item", "", k=1, inputs={"encode": lambda *_: test})
    assert (imported.query, imported.score, imported.baselines["cooccurrence"]) == ("neighbors", 1 / 3, None)


@quick
@given(sequences)
def test_questions_are_the_last_two_different_items(lines):
    corpus = corpus_of(lines)
    expected = [items[-2:] for line in lines if len(items := [item for item, _ in groupby(line)]) > 1]
    assert [[corpus.vocabulary.keys[i] for i in pair] for pair in last_steps(corpus).tolist()] == expected


@quick
@given(sequences, st.integers(1, 8))
def test_cooccurrence_equals_counting_by_hand(lines, k):
    keys = "abcdef"
    pairs = Counter((a, b) for line in lines for i, a in enumerate(line) for b in line[max(0, i - 3) : i + 4])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item_baselines, "_BLOCK", 7)
        found = item_baselines.most_often_near(corpus_of(lines), Keys.of(keys), np.array([1, 4]), k)
    for key, rows in zip("be", found, strict=True):
        assert [keys[row] for row in rows if row >= 0] == sorted(keys.replace(key, ""), key=lambda b: -pairs[key, b])[
            :k
        ]


def test_the_reader_takes_up_where_training_stopped():
    def resolved(own, dataset="events.csv", **task):
        model = Embedding(Keys.of("a"), np.ones((1, 1), np.float32), reader=own)
        return NextItem(kind="next_item", dataset=dataset, **task).resolved(model).reader

    assert resolved(events(since=1, until=5)) == events(since=5)
    assert resolved(events(until=5), reader=events(until=9)) == events(since=5, until=9)
    assert resolved(events(until=3), reader=events(since=5)) == events(since=5)
    assert resolved(events(until=5), "baskets.txt") == resolved(None, "baskets.txt") == Reader(tokenizer="whitespace")


@pytest.mark.parametrize(
    ("reader", "untils", "allowed"),
    [
        (events(since=5), ["5"], True),
        (events(since=5), ["5", "3"], True),
        (events(since=4), ["5"], False),
        (events(since=5), ["5", "7"], False),
        (events(since=5), ["5", None], False),
        (events(), ["5"], False),
        (Reader(events=Events(item="item", group="user", time="shipped", since="5")), ["5"], False),
    ],
)
def test_a_file_is_refused_as_far_as_any_ancestor_read_it(tmp_path, reader, untils, allowed):
    trained_on = [("other", None), *(("sha", until) for until in untils)]
    arguments = Source("events.csv", tmp_path, "sha"), reader, events(until=5), trained_on
    if allowed:
        assert refuse_trained_file(*arguments) is None
    else:
        with pytest.raises(Invalid, match=r"was trained on events\.csv"):
            refuse_trained_file(*arguments)


def test_training_sequences_are_noticed_inside_another_file():
    baskets = planted_topics(lines=1000, length=4)
    training = corpus_of(baskets[:900])
    for leaking in (baskets, baskets[800:900], baskets[850:]):
        with pytest.raises(Invalid, match="repeats"):
            refuse_repeated_sequences("test", corpus_of(leaking), training)
    refuse_repeated_sequences("test", corpus_of(baskets[900:]), training)
    refuse_repeated_sequences("test", corpus_of(baskets[:30] * 2), corpus_of(baskets[:30] * 9))

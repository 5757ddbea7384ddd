"""The task `recommendation`, against loops that ask one question at a time."""

from dataclasses import replace

import numpy as np
import pytest

from core.embedding import Embedding
from core.evaluation.held_out import Split
from core.evaluation.log_questions import SUITED, questions_of
from core.evaluation.recommendation import Recommendation, log_in_rows
from core.model import Model
from core.training.two_tower.bags import Bags
from tests.corpora import corpus_of


def timed(lines):
    """From lines of `item:time`."""
    events = [[event.split(":") for event in line.split()] for line in lines]
    corpus = corpus_of([[item for item, _ in line] for line in events])
    return replace(corpus, times=np.array([float(time) for line in events for _, time in line]))


def spelt(corpus, questions):
    def words(bags, number):
        return "".join(corpus.vocabulary.keys[row] for row in bags.take(np.array([number])).rows)

    return {(words(questions.histories, n), words(questions.answers, n)) for n in range(questions.answers.size)}


LOG = timed(["a:1 b:1 c:5 a:5 d:5 e:6 f:6 b:6", "a:2 c:2", "d:5 e:5 d:5", "b:3 a:7"])


@pytest.mark.parametrize(
    ("question", "repeat", "expected"),
    [
        ("next_item", False, "ab>c abca>d abcad>e abcade>f d>e b>a"),
        ("next_item", True, "ab>c abc>a abca>d abcad>e abcade>f abcadef>b d>e de>d b>a"),
        ("later_purchases", False, "ab>cdef b>a"),
        ("later_purchases", True, "ab>cadefb b>a"),
    ],
)
def test_histories_hold_only_what_came_before(question, repeat, expected):
    questions = questions_of(question, LOG, LOG.times > 4, 100, repeat)
    assert spelt(LOG, questions) == {tuple(pair.split(">")) for pair in expected.split()}


def test_a_cart_is_one_later_order_with_an_item_hidden():
    carts = spelt(LOG, questions_of("cart", LOG, LOG.times > 4, 100, False))
    assert sorted("".join(sorted(shown + hidden)) for shown, hidden in carts) == ["acd", "bef", "de"]
    assert all(len(hidden) == 1 for _, hidden in carts)


def test_sessions_of_one_group_are_one_customer():
    corpus = replace(timed(["a:1 b:2", "c:9", "a:3 d:4"]), groups=np.array([0, 0, 1], np.int32))
    assert spelt(corpus, questions_of("later_purchases", corpus, corpus.times > 5, 9, False)) == {("ab", "c")}


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_what_the_model_serves(seed):
    random = np.random.default_rng(seed)
    items = [f"i{n}" for n in range(30)]
    lines = [zip(random.choice(items, 8), np.sort(random.integers(100, size=8)), strict=True) for _ in range(60)]
    corpus = timed([" ".join(f"{item}:{time}" for item, time in line) for line in lines])
    known = corpus.vocabulary.take(np.arange(25))  # so that a token's id is its row
    model = Model.of(Embedding(known.keys, random.standard_normal((25, 6), np.float32), known.counts))
    held, task = corpus.times > 70, Recommendation(kind="recommendation", dataset="log", k=4)
    earlier = log_in_rows(corpus, model.embedding, ~held)
    answers = task.answer_about(model, corpus, dict.fromkeys(SUITED.values(), held), "visits", earlier, 1000)

    questions = questions_of("later_purchases", corpus, held, 1000, False)
    expected, suggested = [], set()
    for number in range(questions.answers.size):
        history, wanted = (bags.take(np.array([number])).rows.tolist() for bags in questions[:2])
        if min(wanted) < 25:
            found = model.recommend_of_rows(Bags.of_lists([[r for r in history if r < 25]]), True, 4, False).rows[0]
            ranks = [rank for rank, row in enumerate(found, 1) if row in wanted]
            best = sum(1 / np.log2(1 + rank) for rank in range(1, 1 + min(4, len(wanted))))
            ndcg = sum(1 / np.log2(1 + rank) for rank in ranks) / best
            expected.append([bool(ranks), ndcg, 1 / ranks[0] if ranks else 0, len(ranks) / 4, len(ranks) / len(wanted)])
            suggested.update(found.tolist())
    figures = answers.figures
    assert (figures["question"], answers.covered.sum()) == ("later_purchases", len(expected))
    assert [figures[name] for name in task.metrics] == pytest.approx([*np.mean(expected, axis=0), len(suggested) / 25])


def test_each_baseline_finds_what_it_is_made_for():
    pairs = [f"x{n}:{day} y{n}:{day}" for day in range(1, 40) for n in range(10)]
    corpus = timed([*pairs, *["new:39"] * 50, "x1:50 y1:51", "x2:50 y2:51", "x3:50 y3:51", "x4:50 new:51"])
    model = Model.of(Embedding(corpus.vocabulary.keys, np.ones((21, 2), np.float32)))
    held, task = corpus.times > 45, Recommendation(kind="recommendation", dataset="log", k=1)
    earlier = log_in_rows(corpus, model.embedding, ~held)
    baselines = task.answer_about(model, corpus, {"next_item": held}, None, earlier, 10).figures["baselines"]
    assert (baselines["bestsellers"]["hit_rate"], baselines["item_knn"]["hit_rate"]) == (0.25, 0.75)


@pytest.mark.parametrize("shape", ["sequence", "basket"])
def test_without_times_the_ends_of_lines_are_held_out_and_not_counted(shape):
    random = np.random.default_rng(0)
    corpus = corpus_of([list(map(str, random.integers(40, size=random.integers(1, 9)))) for _ in range(300)])
    split = Split.of(corpus, shape)
    assert 0 < split.held.mean() <= 0.1
    assert all((np.diff(line.astype(int)) >= 0).all() for line in np.split(split.held, corpus.offsets[1:-1]))
    earlier = split.earlier()
    assert earlier.tokens.tolist() == corpus.tokens[~split.held].tolist()
    assert earlier.vocabulary.counts.sum() == earlier.offsets[-1] and np.diff(earlier.offsets).min() > 0

import numpy as np
import pytest

from core.evaluation.base import Answers
from core.evaluation.recommendation import Recommendation
from core.evaluation.run import score_of
from core.retraining.gate import Gate
from core.retraining.verdict import check_held_out, check_scores_against_live


def drawn(random, rate, questions, popular=0.05, **more):
    """The held-out score of a model that truly hits at this rate."""
    hits, theirs = random.random((2, questions)) < [[rate], [popular]]
    figures = {"held_out": True, "baselines": {"bestsellers": {"hit_rate": theirs.mean()}}} | more
    task = Recommendation(kind="recommendation", dataset="log")
    return score_of(task, Answers(np.ones(questions, bool), hits, figures), [str(random.random())])


def passes(gate, live, new):
    checks = [*check_held_out(gate, [new], [live]), *check_scores_against_live(gate, [new], [], [live])]
    return all(check.passed for check in checks)


@pytest.mark.parametrize("questions", [5, 50, 500, 5000])
@pytest.mark.parametrize(("gate", "least"), [(Gate(), 0.99), (Gate(max_score_drop=0.01), 0.95)])
def test_chance_alone_seldom_stops_a_model_that_is_as_good(questions, gate, least):
    random = np.random.default_rng(0)
    nights = [passes(gate, drawn(random, 0.3, questions), drawn(random, 0.3, questions)) for _ in range(200)]
    assert np.mean(nights) >= least


@pytest.mark.parametrize(
    ("gate", "rate", "popular"), [(Gate(), 0.15, 0.05), (Gate(), 0.3, 0.3), (Gate(max_score_drop=0.01), 0.25, 0.05)]
)
def test_a_worse_model_is_stopped_and_so_is_one_that_only_knows_bestsellers(gate, rate, popular):
    random = np.random.default_rng(0)
    assert not any(passes(gate, drawn(random, 0.3, 5000), drawn(random, rate, 5000, popular)) for _ in range(20))


@pytest.mark.parametrize("stored", [{"baselines": "none"}, {"held_out": False}])
def test_without_a_sound_score_of_live_only_a_limit_that_was_asked_for_fails(stored):
    random = np.random.default_rng(0)
    live, new = drawn(random, 0.3, 500, **stored), drawn(random, 0.1, 500)
    assert passes(Gate(), live, new) and not passes(Gate(max_score_drop=1), live, new)


def test_the_lead_is_judged_on_the_question_that_shows_it_best():
    def carts(rate):
        figures = {"hit_rate": rate, "covered": 900, "baselines": {"bestsellers": {"hit_rate": 0.04}}}
        return {"question": "later_purchases", "by_question": {"cart": figures, "next_item": {"covered": 0}}}

    random = np.random.default_rng(0)
    live, same, worse = (drawn(random, 0.5, 200, 0.5, **carts(rate)) for rate in (0.25, 0.24, 0.08))
    assert passes(Gate(), live, same) and not passes(Gate(), live, worse)

import pytest
from pydantic import ValidationError

from core import sweeps
from core.errors import TooLarge
from core.limits import Limits
from core.params import Params
from store.requests.sweep import SweepRequest


def request(**body):
    objective = {"kind": "analogy", "dataset": "questions.txt"}
    return SweepRequest(**{"train": {"model": "m", "datasets": ["c.txt"]}, "objective": objective} | body)


def run(search, objective, base=None):
    tried, rounds = [], []
    while pending := sweeps.suggest(sweeps.Search(**search), base or Params(), tried):
        tried += [(settings, objective(settings)) for settings in pending]
        rounds.append(len(pending))
    return tried, rounds


def test_a_grid_leaves_out_what_does_not_apply_and_repeats_nothing():
    grids = [{"algorithm": ["cbow", "glove"], "negative": [5, 9]}, {"algorithm": ["glove"], "fraction": [0.5, 1]}]
    assert sweeps.grid_points(grids, Params(sample=0)) == [
        {"algorithm": "cbow", "negative": 5},
        {"algorithm": "cbow", "negative": 9},
        {"algorithm": "glove"},
        {"algorithm": "glove", "fraction": 0.5},
    ]
    params, fraction = sweeps.apply({"algorithm": "glove", "fraction": 0.5}, Params(sample=0, dim=8))
    assert (params.model_dump(), fraction) == ({"algorithm": "glove", "dim": 8}, 0.5)


def test_a_search_closes_in_on_the_best_settings():
    space = {"window": {"low": 1, "high": 100}, "fraction": {"low": 0.01, "high": 1}, "subwords": [False, {"min_n": 2}]}
    tried, rounds = run({"space": space, "trials": 40, "parallel": 3}, lambda settings: -abs(settings["window"] - 70))
    assert rounds == [10] + [3] * 10
    assert all(isinstance(settings["window"], int) for settings, _ in tried)
    early, late = (sum(value for _, value in part) for part in (tried[:10], tried[-10:]))
    assert late > early / 2


def test_a_search_ends_when_it_has_tried_all_that_can_be_trained():
    space = {"loss": ["negative", "hierarchical"], "vectors": ["input", "average"]}
    tried, _ = run({"space": space, "trials": 9, "parallel": 1}, lambda settings: None)
    assert sorted(tuple(sorted(settings.values())) for settings, _ in tried) == [
        ("average", "negative"),
        ("hierarchical", "input"),
        ("input", "negative"),
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({}, "either grid or search"),
        ({"grid": {"dim": [8]}, "search": {"space": {"dim": [8]}}}, "either grid or search"),
        ({"grid": {"dim": [8]}, "objective": None}, "give an objective"),
        ({"grid": {"dim": [8]}, "metric": "mrr"}, "semantic"),
        ({"search": {"space": {"dim": {"low": 8}}}}, r"1 validation error.*\n.*dim.object.high"),
        ({"grid": {"size": [8]}}, "size cannot be swept"),
        ({"grid": {"dim": [8, 0]}}, "dim: Input should be greater"),
        ({"grid": {"algorithm": [["cbow"]]}}, "algorithm"),
        ({"grid": {"fraction": [0]}}, "fraction must be"),
        ({"grid": {"x_max": [5, 10]}}, "x_max applies to no trial"),
        ({"grid": {"loss": ["hierarchical"], "vectors": ["average"]}}, "tree nodes"),
        ({"grid": {"dim": [*range(1, 900)], "seed": [*range(900)], "window": [*range(1, 900)]}}, "use search"),
        ({"search": {"space": {"dim": {"low": 0, "high": 9}}}}, "dim: Input should be greater"),
        ({"search": {"space": {"dim": {"low": 1.5, "high": 9}}}}, "valid integer"),
        ({"search": {"space": {"basket": {"low": 0, "high": 1}}}}, "list of values"),
        ({"search": {"space": {"sample": {"low": 0, "high": 1, "log": True}}}}, "above 0"),
        ({"search": {"space": {"x_max": [5, 10]}}}, "x_max applies to no trial"),
    ],
)
def test_a_sweep_that_cannot_run_is_refused_on_submission(body, message):
    with pytest.raises(ValidationError, match=message):
        request(**body)


@pytest.mark.parametrize("body", [{"grid": {"dim": [8, 99]}}, {"search": {"space": {"dim": {"low": 8, "high": 99}}}}])
def test_every_trial_is_held_to_the_limits(body):
    with pytest.raises(TooLarge, match="dim 99"):
        request(**body).check(Limits(max_dim=64))

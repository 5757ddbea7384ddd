from dataclasses import fields

import pytest
from pydantic import TypeAdapter, ValidationError

from core.params import Params, ResolvedParams, TwoTowerParams
from core.training.defaults import resolve
from core.training.two_tower.settings import Settings
from tests.corpora import corpus_of


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"negative": 0}, "negative"),
        ({"x_max": 10}, "x_max does not apply"),
        ({"algorithm": "glove", "subwords": True}, "subwords does not apply"),
        ({"loss": "hierarchical", "vectors": "average"}, "tree nodes"),
        ({"subwords": {"min_n": 5, "max_n": 4}}, "min_n"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"size": 100}, "size"),
        ({"algorithm": "two-tower", "window": 3}, "window does not apply to two-tower"),
        ({"window": 3, "temperature": 0.1}, "temperature does not apply to skipgram"),
    ],
)
def test_contradictions_are_refused_by_name(params, named):
    with pytest.raises(ValidationError, match=named):
        Params(**params)


@pytest.mark.parametrize("given", [{}, {"algorithm": "glove", "dim": 7}, {"loss": "hierarchical"}, {"subwords": True}])
def test_resolving_keeps_what_was_given_and_sets_the_rest(given):
    assert Params(**given).model_dump() == given
    resolved = resolve(Params(**given), corpus_of(["oak elm"]))
    assert given.items() <= resolved.model_dump().items()
    assert resolved.model_fields_set == Params.model_fields.keys() - Params(**given).inapplicable
    assert TypeAdapter(ResolvedParams).validate_json(resolved.model_dump_json()) == resolved


@pytest.mark.parametrize(
    ("given", "algorithm"),
    [
        ({"dim": 8, "epochs": 2}, None),
        ({"negative": 5}, "skipgram"),
        ({"loss": "softmax"}, "skipgram"),
        ({"trend": 1}, "two-tower"),
    ],
)
def test_a_setting_of_one_algorithm_alone_chooses_it(given, algorithm):
    assert Params(**given).implied_algorithm == algorithm


def test_a_version_records_every_setting_of_its_recommender():
    assert (
        {field.name for field in fields(Settings)} <= TwoTowerParams.model_fields.keys() <= Params.model_fields.keys()
    )

import pytest
from pydantic import TypeAdapter, ValidationError

from core.params import Params, ResolvedParams
from core.training.defaults import resolve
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

import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from core.errors import Invalid
from core.search.attributes import Attributes, Where

SCALARS = st.sampled_from([True, False, 0, 1, 1.0, 2.5, "1", "mugs", "2024-05-01"])
FIELDS = st.dictionaries(st.sampled_from("xy"), SCALARS | st.lists(SCALARS, max_size=2))
BOUNDS = st.dictionaries(st.sampled_from(["gt", "gte", "lt", "lte"]), st.sampled_from([0, 1, 2.5, "2"]), min_size=1)
CHOICES = st.dictionaries(st.sampled_from(["in", "not_in"]), st.lists(SCALARS, max_size=3), min_size=1, max_size=1)
CONDITIONS = SCALARS | CHOICES | st.fixed_dictionaries({"not": SCALARS}) | BOUNDS


def meets(value, condition):
    def alike(other):
        return all(isinstance(value, kind) == isinstance(other, kind) for kind in (bool, str))

    if not isinstance(condition, dict) or "in" in condition:
        return any(
            alike(one) and one == value for one in (condition["in"] if isinstance(condition, dict) else [condition])
        )
    return all(
        alike(bound) and getattr(operator, name.replace("te", "e"))(value, bound) for name, bound in condition.items()
    )


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.dictionaries(st.integers(0, 5), FIELDS), max_size=3), st.dictionaries(st.sampled_from("xy"), CONDITIONS)
)
def test_where_after_updates_equals_a_plain_evaluation(updates, where):
    attributes, rows = Attributes(6), {row: {} for row in range(6)}
    for update in updates:
        attributes, rows = attributes.updated(update.items()), rows | update

    def values(fields, name):
        return found if isinstance(found := fields.get(name, []), list) else [found]

    def holds(values, condition):
        if isinstance(condition, dict) and condition.keys() & {"not", "not_in"}:
            return not holds(values, {"in": condition.get("not_in", [condition.get("not")])})
        return any(meets(value, condition) for value in values)

    expected = [all(holds(values(fields, name), where[name]) for name in where) for fields in rows.values()]
    assert attributes.of_rows([5, *rows], "xy") == [rows[5], *rows.values()]
    try:
        assert attributes.matching(TypeAdapter(Where).validate_python(where)).tolist() == expected
    except Invalid as error:  # a comparison with a type that the attribute does not hold
        name = error.details["attribute"]
        assert len({holds(values(fields, name), where[name]) for fields in rows.values()}) == 1


def test_conditions_combine_and_survive_being_stored():
    adapter = TypeAdapter(Where)
    where = adapter.validate_python({"size": {"gte": 2, "not": 3, "not_in": [5]}, "old": {"not": True}})
    attributes = Attributes(6).updated((row, {"size": row} | ({"old": True} if row == 2 else {})) for row in range(6))
    assert attributes.matching(adapter.validate_python(adapter.dump_python(where))).nonzero()[0].tolist() == [4]


def test_a_range_of_dates_refuses_dates_in_another_spelling():
    where = TypeAdapter(Where).validate_python({"added": {"gte": "2024-02-01"}})
    attributes = Attributes(2).updated([(0, {"added": "2024-03-01"}), (1, {"added": "31/01/2024"})])
    with pytest.raises(Invalid, match="31/01/2024"):
        attributes.matching(where)
    assert attributes.updated([(1, {"added": "2024-01-31"})]).matching(where).tolist() == [True, False]

import datetime
import decimal
import operator

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from core.errors import Invalid
from core.limits import Limits
from core.search.attribute_files import AttributeFile
from core.search.attributes import Attributes, Where
from core.source import Source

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


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode())
    return dict(AttributeFile(Source(path.name, path, ""), Limits(), **options).entries())


@pytest.mark.parametrize(
    "content",
    [
        "sku,price,in_stock,zip\n007,3.5,true,01234\n8,20,false,99999\n9,,,\n",
        "\ufeffsku;price;in_stock;zip\r\n007;3,50;TRUE;01234\r\n\r\n8;20;No;99999\r\n9;N/A;NULL;\r\n;;;\r\n",
    ],
)
def test_a_csv_gets_its_types_and_keeps_its_ids(tmp_path, content):
    assert read(tmp_path / "a.csv", content) == {
        "007": {"price": 3.5, "in_stock": True, "zip": "01234"},
        "8": {"price": 20, "in_stock": False, "zip": "99999"},
        "9": {"price": None, "in_stock": None, "zip": None},
    }


@pytest.mark.parametrize("cell", ["1,234", "$3", "ask us"])
def test_a_column_that_is_nearly_numbers_is_refused_unless_declared_text(tmp_path, cell):
    content = f'sku,price\na,1\nb,2\nc,"{cell}"\n'
    with pytest.raises(Invalid, match=r"'price'.*'c'.*text_columns"):
        read(tmp_path / "a.csv", content)
    assert read(tmp_path / "a.csv", content, text_columns=["price"])["c"] == {"price": cell}


def test_parquet_keeps_its_own_types(tmp_path):
    row = {"price": decimal.Decimal("2.50"), "since": datetime.date(2024, 5, 1), "tags": ["a"], "size": float("nan")}
    pq.write_table(pa.Table.from_pylist([row | {"id": 7}]), tmp_path / "a.parquet")
    expected = {"price": 2.5, "since": "2024-05-01", "tags": ["a"], "size": None}
    assert read(tmp_path / "a.parquet", key="id") == {"7": expected}


def test_a_nested_value_is_refused_by_key_and_column(tmp_path):
    with pytest.raises(Invalid, match=r"'b'.*'size'"):
        read(tmp_path / "a.jsonl", '{"sku": "a", "size": 1}\n{"sku": "b", "size": {"cm": 2}}\n')

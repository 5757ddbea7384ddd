import datetime
import decimal
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from core.errors import Invalid
from core.limits import Limits
from core.search.attribute_files import AttributeFiles, AttributeLayout
from core.source import Source
from core.tables.archives import files_of
from tests.workbooks import workbook


def read(path, content=None, **layout):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with files_of(Source(path.name, path, ""), Limits()) as files:
        pages = AttributeFiles(files, Limits(), AttributeLayout(**layout)).pages()
        return {key: fields for page in pages for key, fields in page.items()}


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
        read(tmp_path / "a.jsonl", '{"sku": "a", "size": 1}\n{"sku": "b", "size": [[2]]}\n')


def test_a_field_that_a_line_omits_is_left_alone_and_may_first_appear_anywhere(tmp_path):
    lines = [f'{{"sku": {row}.0, "note": "{"x" * 500}"}}' for row in range(3000)]
    found = read(tmp_path / "a.jsonl", "\n".join([*lines, '{"sku": "z", "size": {"cm": 2}, "note": null}']))
    assert (found["7"], found["z"]) == ({"note": "x" * 500}, {"size.cm": 2, "note": None})


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (",sku,cost\n0,river,3\n1,day,4\n", {}),
        ('"","sku","cost"\n"1","river",3\n"2","day",4\n', {}),
        ("Unnamed: 0,sku,cost\n17,river,3\n4,day,4\n", {}),
        (",cost\nriver,3\nday,4\n", {}),
        ("Stock list\n\nsku|cost\nriver|3\nday|4\n", {}),
        ("cost::sku\n3::river\n4::day\n", {"delimiter": "::", "key": 2}),
        ("sku,cost\nriver,9\nday,4\nriver,3\n", {}),
    ],
)
def test_the_keys_are_found_wherever_they_stand(tmp_path, content, layout):
    assert read(tmp_path / "a.csv", content, **layout) == {"river": {"cost": 3}, "day": {"cost": 4}}


def test_workbooks_and_archives_give_what_the_csv_does(tmp_path):
    expected = {"7": {"cost": 3.5, "new": True}, "day": {"cost": 4, "new": None}}
    book = workbook([["sku", "cost", "new"], [7, 3.5, True], ["day", 4, None]])
    assert read(tmp_path / "a.xlsx", book) == expected
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("b.jsonl", '{"sku": "day", "cost": 4, "new": null}')
        archive.writestr("a.csv", "sku,cost,new\n7,3.5,yes\n")
    assert read(tmp_path / "a.zip") == expected


@pytest.mark.parametrize(
    "dates",
    [
        ("01/02/2024", "31/03/2024 14:30"),
        ("2/1/24", "3/31/24 2:30 PM"),
        ("01.02.2024", "31.03.2024 14:30:00"),
        ("2024/02/01", "2024/03/31 14:30"),
        ("1-Feb-24", "31 March 2024 14:30"),
        ("2024-02-01", "2024-03-31T14:30:00"),
    ],
)
def test_dates_become_iso_whatever_their_spelling(tmp_path, dates):
    found = read(tmp_path / "a.csv", "sku,added\na,{}\nb,{}\nc,\n".format(*dates))
    assert [fields["added"] for fields in found.values()] == ["2024-02-01", "2024-03-31T14:30:00", None]


def test_the_order_of_json_fields_does_not_make_a_price_the_key(tmp_path):
    assert read(tmp_path / "a.jsonl", '{"price": 9.5, "sku": "a"}\n') == {"a": {"price": 9.5}}


def test_a_list_saved_in_a_cell_is_a_list(tmp_path):
    content = "sku,tags\na,\"['new', 'red']\"\nb,[]\nc,\n"
    assert read(tmp_path / "a.csv", content) == {"a": {"tags": ["new", "red"]}, "b": {"tags": []}, "c": {"tags": None}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ean,cost\n5.01235E+12,3\n", "rounded"),
        ("river,3\nday,4\n", "no header"),
        ("sku,added\na,01/02/2024\n", "month.*01/02/2024.*text_columns"),
        ("sku;cost\na;1.234\nb;2\n", "1.234"),
        (f"sku,note\na,{'x' * 2000}\n", "'a'.*'note'"),
    ],
    ids=range(5),
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(Invalid, match=message):
        read(tmp_path / "a.csv", content)


def test_ids_that_pandas_wrote_as_floats_are_whole(tmp_path):
    assert list(read(tmp_path / "a.csv", "id,cost\n17850.0,3\n,4\n12.0,5\n")) == ["17850", "12"]

import csv
import io
import random
from datetime import datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from openpyxl import load_workbook

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.tables import streams
from core.tables.layout import Layout
from core.tables.opening import open_table
from tests.texts import encoded, lines_of, parquet, source_of, workbook

EAN = 4006381333931
ID = UUID(int=2**127 + 7)


def opened(folder, name, content, wanted=(), **layout):
    return open_table(source_of(folder, name, content), Limits(), Layout(**layout), wanted)


@pytest.mark.parametrize("seed", range(30))
def test_what_csv_writes_is_read_back_with_its_lines_at_any_page_size(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(streams, "PAGE_BYTES", chance.choice([16, 64, 300, 1 << 20]))
    delimiter, ragged = chance.choice(",;\t|"), seed % 2
    text, expected = io.StringIO(), []
    writer = csv.writer(text, delimiter=delimiter, lineterminator=chance.choice(["\n", "\r\n"]))
    writer.writerow("abc")
    for _ in range(60):
        row = ["".join(chance.choices(f'xyzé 0"\n{delimiter}', k=chance.randrange(6))) for _ in range(3)]
        row = row[: chance.choice([0, 2, 3, 3, 3, 3])] if ragged else row
        expected.append((text.getvalue().count("\n") + 1, tuple([*row, "", "", ""][:3])))
        writer.writerow(row)
    assert list(opened(tmp_path, "a.csv", text.getvalue(), "abc", quote='"').rows("abc")) == expected


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("a::b\n1::x y\n", {}),
        ("a  b\n1 'x y'\n", {"delimiter": " ", "quote": "'"}),
        ("a¦b\n1¦x y\n", {"delimiter": "¦"}),
        ("sep=;\na;b\n1;x y\n", {}),
        ("Report, 2024, final\n\na;b\n1;x y\n", {}),
        ('"a", "b"\n"1", "x y"\n', {}),
        ("a,b\na,b\n1,x y\n", {"header": 2}),
        ('{"a": 1, "b": "x y"}', {}),
    ],
)
def test_layouts(tmp_path, content, layout):
    ((_, cells),) = opened(tmp_path, "data", content, "ab", **layout).batches("ab")
    assert [column.to_pylist() for column in cells] == [["1"], ["x y"]]


def test_positions_need_to_know_of_a_header(tmp_path):
    assert opened(tmp_path, "a.csv", "user,item\n1,7\n2,8", [1, 2]).layout.header == 1
    assert opened(tmp_path, "a.csv", "0,6\n1,7\n2,8", [1, 2]).layout.header is False
    with pytest.raises(Invalid, match="`header`"):
        opened(tmp_path, "a.csv", "ann,oak\nbob,elm", [1, 2])
    assert len(list(opened(tmp_path, "a.csv", "ann,oak\nbob,elm", [1, 2], header=False).rows([2]))) == 2


@pytest.mark.parametrize(("cell", "read"), [('"intro', '"intro'), ('"a\t""b"""', 'a\t"b"')])
def test_the_first_quote_of_a_tsv_may_come_after_its_head(tmp_path, monkeypatch, cell, read):
    monkeypatch.setattr(streams, "PAGE_BYTES", 256)
    content = "a\tb\n" + "1\tx\n" * 200 + f"2\t{cell}\n" + "3\ty\n" * 200
    rows = list(opened(tmp_path, "a.tsv", content, "ab").rows("b"))
    assert (len(rows), rows[200]) == (401, (202, (read,)))


def test_a_json_field_may_first_appear_late(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "PAGE_BYTES", 64)
    table = opened(tmp_path, "a.jsonl", '{"a": null}\n' * 50 + '{"b": {"c.d": 2}}')
    assert list(table.rows(["a", "b.c.d"], omitted="-"))[-2:] == [(50, [None, "-"]), (51, ["-", 2])]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_row_has_a_limit(tmp_path, name):
    with pytest.raises(TooLarge, match="line 1 "):
        open_table(source_of(tmp_path, name, "x" * 4_000_000), Limits(), head=True)


@pytest.mark.parametrize(
    ("ids", "key"),
    [
        (pa.array([float(EAN)]), str(EAN)),
        (pa.array([17850], pa.float32()), "17850"),
        (pa.array([1.5], pa.float32()), "1.5"),
        (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
        (pa.array([Decimal(EAN)], pa.decimal128(38, 9)), str(EAN)),
        (pa.array([float(EAN)]).dictionary_encode(), str(EAN)),
        (pa.array([[float(EAN)]]), str(EAN)),
        (pa.array([b"A-1"]), "A-1"),
        (pa.array(["007"], pa.large_string()), "007"),
        (pa.array([ID.bytes], pa.binary(16)), str(ID)),
        (pa.array([ID.bytes]), str(ID)),
        (pa.array([ID.bytes], pa.uuid()), str(ID)),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_ids_in_typed_columns(tmp_path, ids, key):
    files = {"a.parquet": parquet(user=[1], item=ids)}
    assert lines_of(encoded(tmp_path, files, events={"group": "user", "item": "item"})) == [[key]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.parquet": parquet(user=[1], item=[1e18])},
        {"a.parquet": parquet(user=[1], item=pa.array([20_000_001.0], pa.float32()))},
        {"a.xlsx": workbook(Log=[["user", "item"], [1, 1.23456789012345e17]])},
        {"a.csv": "user;item\n1;4,00638E+12"},
    ],
)
def test_ids_that_a_type_cannot_hold_are_refused(tmp_path, files):
    with pytest.raises(Invalid, match="rounded"):
        encoded(tmp_path, files, events={"group": "user", "item": "item"})


def test_paths_reach_into_parquet(tmp_path):
    orders = parquet(user=[{"id": 1}, {"id": 2}, None], items=[[{"sku": 7}, {"sku": 8}], None, [{"sku": 9}]])
    corpus = encoded(tmp_path, {"a.parquet": orders}, events={"group": "user.id", "item": "items.sku"})
    assert lines_of(corpus) == [["7", "8"]]
    assert (corpus.tally["rows_without_item"], corpus.tally["rows_without_group"]) == (1, 1)


def test_a_workbook_has_titles_formats_and_sheets(tmp_path):
    log = [["Orders"], [], ["sku", "at"], [7, datetime(2024, 1, 2, 3, 4)], [float(EAN), None]]
    book = load_workbook(io.BytesIO(workbook(Notes=[["Read me"]], Log=log)))
    book["Log"]["A4"].number_format = "000"
    book.save(file := io.BytesIO())
    rows = opened(tmp_path, "a.xlsx", file.getvalue(), ["sku"]).rows(["sku", "at"])
    assert list(rows) == [(4, ("007", "2024-01-02T03:04:00")), (5, (str(EAN), ""))]
    with pytest.raises(Invalid, match=r"'Notes', 'Log'.*`sheet`"):
        opened(tmp_path, "a.xlsx", file.getvalue())
    assert opened(tmp_path, "a.xlsx", file.getvalue(), sheet="log").columns == ["sku", "at"]


def test_a_tsv_tells_bare_quotes_from_a_cell_of_several_lines(tmp_path):
    bare = 'Plays\nof May\na\tb\tc\n1\t"intro\t5\n2\tmix 12"\t6\n3\n'
    assert [cell for _, (cell,) in opened(tmp_path, "a.tsv", bare, "ab").rows("b")] == ['"intro', 'mix 12"', ""]
    quoted = "a\tb\tc\n" + '1\t"oak\nelm"\t5\n' * 3
    assert [cell for _, (cell,) in opened(tmp_path, "a.tsv", quoted, "ab").rows("b")] == ["oak\nelm"] * 3

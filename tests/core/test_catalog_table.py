import json

import numpy as np
import pytest

from core.catalog_table import CatalogLayout, read_catalog
from core.errors import Invalid
from core.limits import Limits
from core.source import Source

CLEAN = "sku,Title,price\n007,Red mug,3.5\nb2,Blue mug,4\nc3,,5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="catalog.csv", **layout):
        (tmp_path / "file").write_bytes(content.encode())
        return read_catalog(Source(name, tmp_path / "file", ""), CatalogLayout(**layout), Limits())

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("3.5", "3,5"),
        "Our range\n\n" + CLEAN.replace("\nb2", "\n,,\n b2 "),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, content):
    table = read(content, key="SKU", features=["title"])
    assert list(table.keys) == ["007", "b2", "c3"]
    assert [table.cells(row) for row in (0, 2, -1)] == [{"Title": "Red mug"}, {}, {}]
    kept = table.kept(np.array([1, -1, 2]), ["Title"], 0.0)
    expected = [{"Title": "Blue mug", "price": 4}, {}, {"price": 5}]
    assert [kept.record(row) for row in range(3)] == kept.attributes().of_rows([0, 1, 2], kept.columns) == expected


def test_features_default_to_text_and_may_be_positions_or_the_key(read):
    assert list(read(CLEAN).features) == ["Title"]
    assert read(CLEAN, features=[3, "sku"]).cells(1) == {"price": 4, "sku": "b2"}
    table = read(CLEAN, features=["title"], columns=["PRICE"])
    assert (list(table.features), list(table.attributes)) == (["Title"], ["PRICE"])
    with pytest.raises(Invalid, match="no column named 'brand'"):
        read(CLEAN, features=["brand"])


@pytest.mark.parametrize("name", ["catalog.csv", "catalog.jsonl"])
def test_long_texts_are_features_but_not_attributes(read, name):
    rows = [{"id": f"d{n}", "title": "t" * (2000 if n == 0 else 9), "body": "word " * 300 + "end"} for n in range(20)]
    lines = map(json.dumps, rows) if "json" in name else ["id,title,body", *(",".join(r.values()) for r in rows)]
    table = read("\n".join(lines), name)
    assert table.cells(0) == {"title": rows[0]["title"], "body": rows[0]["body"]}
    assert table.attributes == {"title": [None] + ["t" * 9] * 19}
    assert "'title'" in table.notices[0]


@pytest.mark.parametrize("size", [60, 30_000])
def test_a_log_as_its_own_catalog_keeps_the_usual_title_and_not_the_customers(read, size):
    titles = ["damaged" if row >= size - 3 else "" if row < 3 else f"Mug {row % 3}" for row in range(size)]
    rows = [f"{'C' * (row % 7 == 0)}{row},s{row % 3},{title},c{row % 11}" for row, title in enumerate(titles)]
    table = read("\n".join(["invoice,sku,title,customer", *rows]), key="sku")
    assert table.attributes == table.features == {"title": ["Mug 0", "Mug 1", "Mug 2"]}


def test_of_two_rows_for_a_key_the_later_holds_where_it_says_anything(read):
    rows = [{"id": "a", "tags": ["x"], "price": 1, "name": "A"}, {"id": "a", "tags": ["y", "z"], "price": 2}]
    table = read("\n".join(map(json.dumps, rows)), "catalog.jsonl")
    assert table.attributes == {"tags": [["y", "z"]], "price": [2], "name": ["A"]}

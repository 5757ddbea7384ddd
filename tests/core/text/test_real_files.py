"""Corpora and logs in the forms that they are published in."""

import json
from pathlib import Path

import pytest

from core.errors import Invalid
from core.limits import Limits
from core.text.preview import preview
from core.text.reader import Reader
from tests.texts import encoded, lines_of, source_of, workbook

CASES = Path(__file__).parents[2] / "data" / "cases"


def case(name, as_name=None):
    return {as_name or name: (CASES / name).read_bytes()}


def previewed(folder, files, **reader):
    ((name, content),) = files.items()
    return preview(source_of(folder, name, content), Reader(**reader), Limits())


def cells_of(name, delimiter):
    return [line.split(delimiter) for line in (CASES / name).read_text().splitlines()]


def by_group(rows, group, item):
    return [[row[item] for row in rows if row[group] == key] for key in dict.fromkeys(row[group] for row in rows)]


def test_bare_quotes_in_a_tsv_are_characters(tmp_path):
    corpus = encoded(tmp_path, case("plays-quote.tsv"), events={"group": "user", "item": "track"})
    assert corpus.tally["rows_read"] == 82
    assert lines_of(corpus) == by_group(cells_of("plays-quote.tsv", "\t")[1:], 0, 1)
    assert corpus.layouts[0]["quote"] == ""


def test_bare_quotes_in_a_csv_are_refused_and_then_read(tmp_path):
    files = {"plays.csv": (CASES / "plays-quote.tsv").read_text().replace("\t", ",")}
    events = {"group": "user", "item": "track"}
    with pytest.raises(Invalid, match=r"Line 22 .*stray quote") as refusal:
        encoded(tmp_path, files, events=events)
    assert encoded(tmp_path, files, events=events, **refusal.value.details["reader"]).tally["tokens"] == 82


@pytest.mark.parametrize("marker", ["NA", "NULL", "null", "\\N", "NaN", "None", "#N/A", " "])
def test_a_marker_for_missing_is_no_group(tmp_path, marker):
    files = {"views.csv": (CASES / "views-na.csv").read_text().replace("NA", marker) + "9;7;NA;2020-03-01\n"}
    corpus = encoded(tmp_path, files, events={"group": "user", "item": "item"})
    assert corpus.tally["rows_without_group"] == 48
    assert "NA" in corpus.vocabulary.keys
    assert corpus.notices == ["48 of 61 rows (79%) were dropped: 48 have no group, or a marker such as NA or NULL."]


def test_times_as_digits_are_dates(tmp_path):
    events = {"group": "user", "item": "item", "time": "time", "gap_minutes": 30, "until": "2024-02-01"}
    corpus = encoded(tmp_path, case("times-12-digits.csv"), events=events)
    assert lines_of(corpus) == [["a", "b"], ["c"]]
    assert corpus.layouts[0]["time_format"] == "%Y%m%d%H%M"


@pytest.mark.parametrize("events", [{"group": "order", "item": "ean"}, {"group": "ean", "item": "order"}])
def test_rounded_ids_are_refused(tmp_path, events):
    with pytest.raises(Invalid, match=r"'ean'.*4\.00638E\+12.*spreadsheet"):
        encoded(tmp_path, case("ean.csv"), events=events)


def test_a_list_in_a_cell_is_its_ids(tmp_path):
    lines = lines_of(encoded(tmp_path, case("baskets.csv"), column="items", tokenizer="whitespace"))
    assert lines[:2] == [["AB-1", "CD-2", "EF-3"], ["EF-3", "AB-1", "CD-2"]]


@pytest.mark.parametrize("cell", ['["A-1", "B"]', "{A-1,B}", "[A-1, B]", "A-1|B", "A-1,B", "A-1, B", "A-1 B"])
def test_other_spellings_of_a_list(tmp_path, cell):
    files = {"a.csv": 'id,items\n1,"{}"\n2,\n'.format(cell.replace('"', '""'))}
    assert lines_of(encoded(tmp_path, files, column="items", tokenizer="whitespace")) == [["A-1", "B"]]


@pytest.mark.parametrize("cell", ["['a' 'b']", "['a', ['b']]", "[{'id': 1}]"])
def test_a_list_that_cannot_be_read_is_refused(tmp_path, cell):
    with pytest.raises(Invalid, match="lists saved as text"):
        encoded(tmp_path, {"a.csv": f'id,items\n1,"{cell}"\n'}, column="items", tokenizer="whitespace")


@pytest.mark.parametrize(
    ("files", "seems", "named", "tokens"),
    [
        (case("ratings.dat"), "a table with '::'", {"events": {"group": 1, "item": 2, "time": 4}}, 80),
        (case("clicks.csv", "clicks.dat"), "a table with ','", {"events": {"group": 1, "item": 3, "time": 2}}, 80),
        (case("views-na.csv", "views.txt"), "a table with ';'", {"events": {"group": "session", "item": "item"}}, 60),
        (case("wiki_00"), "JSON Lines", {"column": "title"}, 6),
        (case("tiny.vec", "tiny.txt"), "vectors", None, None),
    ],
)
def test_what_is_not_prose_is_refused_with_advice_that_works(tmp_path, files, seems, named, tokens):
    found = previewed(tmp_path, files)
    assert f"seems to be {seems}" in found.hint
    with pytest.raises(Invalid, match=f"seems to be {seems}"):
        encoded(tmp_path, files)
    assert encoded(tmp_path, files, table="text").lines
    if named:
        assert previewed(tmp_path, files, **found.reader).columns
        for reader in (named, named | found.reader):
            assert encoded(tmp_path, files, **reader).tally["tokens"] == tokens


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3\n4 5 6\n7 8 9\n10 11 12\n",
        "Oak, elm\nAsh, fir\nYew, box\n" * 9,
        "".join(f"{n}\tA sentence of a corpus that numbers its lines.\n" for n in range(20)),
        "我喜欢吃苹果,苹果发布了新手机\n" * 20,
        "[1] Smith wrote this.\n{a note}\nIt cost 1.50 then.\n",
    ],
)
def test_prose_and_baskets_are_not_taken_for_tables(tmp_path, text):
    assert encoded(tmp_path, text).lines == text.count("\n")


def test_markup_is_suggested_and_then_dropped(tmp_path):
    files = case("wiki-doc.txt")
    assert previewed(tmp_path, files).reader == {"markup": "html"}
    assert '"markup": "html"' in encoded(tmp_path, files).notices[0]
    corpus = encoded(tmp_path, files, markup="html")
    assert (lines_of(corpus), corpus.notices) == ([["the", "river", "the", "sea"]], [])


def test_every_part_of_a_compressed_file_is_read(tmp_path):
    assert encoded(tmp_path, case("padded.txt.xz")).lines == 100
    damaged = bytearray((CASES / "padded.txt.xz").read_bytes())
    damaged[120] ^= 0xFF
    with pytest.raises(Invalid, match="damaged"):
        encoded(tmp_path, {"padded.txt.xz": bytes(damaged)})


@pytest.mark.parametrize(
    ("name", "delimiter", "item", "time"), [("clicks.csv", ",", 3, 2), ("ratings.dat", "::", 2, 4)]
)
def test_logs_without_a_header(tmp_path, name, delimiter, item, time):
    events = {"group": 1, "item": item, "time": time}
    corpus = encoded(tmp_path, case(name), header=False, delimiter=delimiter, events=events)
    assert sorted(lines_of(corpus)) == sorted(
        by_group(sorted(cells_of(name, delimiter), key=lambda row: row[time - 1]), 0, item - 1)
    )


@pytest.mark.parametrize("item", ["properties.sku", "items.item_id"])
def test_dotted_paths_reach_into_json(tmp_path, item):
    records = map(json.loads, (CASES / "segment.jsonl").read_text().splitlines())
    rows = [(record["anonymousId"], record["properties"]["sku"]) for record in records]
    corpus = encoded(
        tmp_path, case("segment.jsonl"), events={"group": "anonymousId", "item": item, "time": "timestamp"}
    )
    assert lines_of(corpus) == by_group(rows, 0, 1)


def test_an_archive_is_one_corpus(tmp_path):
    found = previewed(tmp_path, case("texts.zip"))
    assert found.files == ["news/0.txt", "news/1.txt", "news/2.txt"]
    corpus = encoded(tmp_path, case("texts.zip"))
    assert [line[:200] for line in lines_of(corpus)[:20]] == found.lines
    assert corpus.layouts == [{"encoding": "utf-8", "table": "text", "file_count": 3}]


@pytest.mark.parametrize(
    ("name", "delimiter", "events"),
    [
        ("plays-quote.tsv", "\t", {"group": "user", "item": "track"}),
        ("views-na.csv", ";", {"group": "user", "item": "item", "time": "day"}),
        ("clicks.csv", ",", {"group": 1, "item": 3, "time": 2}),
        ("times-12-digits.csv", ",", {"group": "user", "item": "item", "time": "time", "gap_minutes": 30}),
    ],
)
def test_a_workbook_gives_what_its_csv_does(tmp_path, name, delimiter, events):
    rows = [[int(cell) if cell.isdigit() else cell for cell in row] for row in cells_of(name, delimiter)]
    saved = encoded(tmp_path, {"a.xlsx": workbook(Log=rows)}, events=events)
    plain = encoded(tmp_path, case(name), events=events)
    assert (lines_of(saved), saved.tally) == (lines_of(plain), plain.tally)


@pytest.mark.parametrize("name", ["paper.pdf", "paper.txt", "paper.csv"])
def test_a_pdf_is_said_not_to_be_text(tmp_path, name):
    with pytest.raises(Invalid, match="is not text: it is a PDF"):
        encoded(tmp_path, {name: b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n"})


@pytest.mark.parametrize("clock", ["", " 14:05", " 2:05:09 PM", "T14:05:09.250+01:00"])
def test_the_preview_offers_time_formats_that_fit(tmp_path, clock):
    files = {"a.csv": f"user,item,time\nu,oak,08/01/2025{clock}\nu,elm,07/02/2025{clock}\n"}
    events = {"group": "user", "item": "item", "time": "time"}
    found = previewed(tmp_path, files, events=events)
    assert found.lines
    day_first, month_first = found.hint.split('"')[1::2]
    assert lines_of(encoded(tmp_path, files, events=events | {"time_format": day_first})) == [["oak", "elm"]]
    assert lines_of(encoded(tmp_path, files, events=events | {"time_format": month_first})) == [["elm", "oak"]]

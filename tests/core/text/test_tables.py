import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import EmbedloomError, Invalid, TooLarge
from core.limits import Limits
from core.tables.opening import open_table
from tests.texts import encoded, lines_of, parquet, source_of

CSV = 'id,text\n1,"Oak, elm"\n2,"ash\nfir"\n'
LINES = [["oak", "elm"], ["ash", "fir"]]


@pytest.mark.parametrize(
    ("name", "content", "counted"),
    [
        ("a.csv", CSV, {}),
        ("A.CSV.gz", gzip.compress(CSV.encode()), {}),
        ("a.csv", "\ufeff" + CSV.replace("\n", "\r\n"), {}),
        ("a.csv", CSV.replace("\n", "\r"), {}),
        ("a.csv", "ID; Text \n1;Oak, elm\n2;ash, fir", {}),
        ("a.csv", 'id, text\n1, "Oak, elm"\n2, ash fir,\n', {}),
        ("a.csv", "Trees,\n\n" + CSV, {"rows_above_header": 2}),
        ("a.csv", "Text\n" + CSV, {"rows_above_header": 1}),
        ("a.csv", CSV + ",\n\n  \n3\n", {"rows_read": 6, "rows_empty": 4}),
        ("a.csv", "text\nOak, elm\nash, fir\n", {}),
        ("a.tsv", 'id\ttext\n1\t"Oak elm\n2\t"ash" fir\n', {}),
        ("a.tsv", 'id\ttext\n1\t"Oak elm\n2\tash fir\n', {}),
        ("a.tsv", CSV.replace(",", "\t"), {}),
        ("a.jsonl", '{"text":"Oak \\ud83d elm"}\n\n{"id":2}\n{"text":"ash\\nfir"}', {"rows_read": 4, "rows_empty": 2}),
        ("a.parquet", parquet(id=[1, 2, 3], Text=["Oak, elm", None, "ash\nfir"]), {"rows_read": 3, "rows_empty": 1}),
    ],
    ids=range(15),
)
def test_every_way_to_save_a_table_gives_one_corpus(tmp_path, name, content, counted):
    corpus = encoded(tmp_path, {name: content}, column="text")
    assert lines_of(corpus) == LINES
    assert corpus.tally == {"rows_read": 2, "rows_empty": 0, "tokens": 4} | counted


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonl": '{"ids": ["Red Oak", "007", null]}\n{"ids": []}\n{"ids": [1.50, " "]}'},
        {"a.jsonl": '["Red Oak", "007", ""]\n\n[1.50, ""]'},
        {"a.parquet": parquet(ids=[["Red Oak", "007", None], None, ["1.50", ""]])},
    ],
)
def test_lists_of_tokens_stay_as_written(tmp_path, files):
    corpus = encoded(tmp_path, files)
    assert lines_of(corpus) == [["Red Oak", "007"], ["1.50"]]
    assert corpus.tally == {"rows_read": 3, "rows_empty": 1, "tokens": 3, "tokens_empty": 2}
    assert corpus.reader.tokenizer == "whitespace"


def test_a_table_of_one_column_needs_no_name(tmp_path):
    assert lines_of(encoded(tmp_path, {"a.csv": 'review\nOak, elm\n\n"ash fir"'})) == LINES


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", CSV, None, "`column`.*'id', 'text'"),
        ("a.csv", "Trees\n\n" + CSV.replace(",", ";"), "body", "no column named 'body'.*'id', 'text'"),
        ("a.csv", "text,text\n1,2", "text", "more than one column"),
        ("a.csv", "Trees\n\ntext\noak elm", None, "header, a title or text"),
        ("a.csv", "sep=,\ntext\noak elm", None, "header, a title or text"),
        ("a.csv", "the oak and the elm\nash fir", None, "header, a title or text"),
        ("a.csv", CSV + "3,oak, elm\n", "text", "Line 5 .* 3 cells"),
        ("a.csv", CSV + '3,"oak\n4,elm\n', "text", "Line 5 .* stray quote"),
        ("a.csv", "id,text\n1,café".encode("cp1252"), "text", "Line 2 .*`encoding`"),
        ("a.jsonl", '{"text": "oak"}\n{"text": ', "text", "Line 2"),
        ("a.json", '[{"text": "oak"}]', "text", "JSON array"),
        ("a.jsonl", '{"text": "oak"}\n{"text": ["elm"]}', "text", "either text or lists"),
        ("a.parquet", parquet(text=[{"a": 1}]), "text", "either text or lists.*'text.a'"),
        ("a.parquet", parquet(text=["oak"])[:-9], "text", "not a whole Parquet"),
        ("a.xlsx", "PK", None, "not a whole workbook"),
        ("a.txt", "oak elm\nash fir", "text", "no column named 'text'"),
    ],
    ids=range(16),
)
def test_refusals(tmp_path, name, content, column, message):
    with pytest.raises(Invalid, match=message):
        encoded(tmp_path, {name: content}, column=column)


def test_parquet_counts_as_decompressed(tmp_path):
    with pytest.raises(TooLarge):
        encoded(tmp_path, {"a.parquet": parquet(text=["oak elm"] * 9999)}, Limits(max_decompressed_bytes=9999))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from([*'a1 ,;\t|"\n\r\0\x1f[]{}:', '{"a":', "null", '"a"'])), st.booleans())
def test_any_text_is_read_or_clearly_refused(tmp_path_factory, name, pieces, named):
    source = source_of(tmp_path_factory.getbasetemp(), name, "".join(pieces))
    try:
        table = open_table(source, Limits(), wanted=["a"] * named)
        columns = ["a"] if named else table.columns[:1]
        assert sum(len(batch.lines) for batch in table.batches(columns)) == len(list(table.rows(columns)))
    except EmbedloomError as error:
        assert name in error.message

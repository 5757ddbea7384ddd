import gzip
import subprocess
import sys

import pytest

from core.errors import TooLarge
from core.limits import Limits
from core.text.preview import preview
from core.text.preview_process import preview_apart
from core.text.reader import Reader
from tests.texts import parquet, source_of

TABLE = "Orders\nuser;item;time\na;Elm;02/01/2024\nb;Elm;01/01/2024\na;Oak;01/01/2024\n"


def test_only_the_head_is_read(tmp_path):
    cut_short = gzip.compress(b"The Oak, the elm.\n" * 500_000)[:-100]
    found = preview(source_of(tmp_path, "a.txt.gz", cut_short), Reader(), Limits())
    assert found.lines == [["the", "oak", "the", "elm"]] * 20
    assert found.frequent[0].key == "the"


def test_a_table_shows_its_columns_before_one_is_chosen(tmp_path):
    found = preview(source_of(tmp_path, "a.csv", TABLE), Reader(), Limits())
    assert (found.columns, found.lines) == (["user", "item", "time"], [])
    assert (found.dialect["separator"], found.dialect["header_row"]) == (";", 2)
    assert "`column`" in found.hint


def test_events_show_as_sequences(tmp_path):
    reader = Reader(events={"item": "item", "group": "user", "time": "time"})
    assert preview(source_of(tmp_path, "a.csv", TABLE), reader, Limits()).lines == [["Oak", "Elm"], ["Elm"]]


def test_the_route_imports_nothing_heavy():
    code = "import sys, app.routes.preview; print({'numba', 'duckdb', 'pyarrow', 'rjieba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_last_line_without_its_end_is_whole(tmp_path):
    assert preview(source_of(tmp_path, "a.txt", "some new words"), Reader(), Limits()).lines == [
        ["some", "new", "words"]
    ]


def test_a_preview_apart_gives_the_same_and_is_stopped_at_its_limit(tmp_path):
    source, reader = source_of(tmp_path, "a.csv", TABLE), Reader(events={"item": "item", "group": "user"})
    assert preview_apart(source, reader, Limits()) == preview(source, reader, Limits())
    with pytest.raises(TooLarge, match="more memory"):
        preview_apart(source_of(tmp_path, "a.parquet", parquet(text=["x" * 100_000_000])), Reader(), Limits())

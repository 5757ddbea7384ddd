import gzip

import numpy as np
import pytest

from core.errors import Invalid, TooLarge
from core.limits import Limits
from tests.core.formats.samples import rows_of

CLEAN = "2 2\noak 1 0\nélm 0.5 -1e-2\n"
ROWS = {"oak": [1, 0], "élm": [0.5, np.float32(-0.01)]}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN[4:],
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "  "),
        CLEAN.replace("1e-2", "1E-02").replace("0.5", "+.5"),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_files_as_people_save_them(read, data):
    assert rows_of(read("text", data)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_asked_for_and_then_read(read, encoding):
    with pytest.raises(Invalid, match="`encoding`"):
        read("text", CLEAN.encode(encoding))
    assert rows_of(read("text", CLEAN.encode(encoding), encoding=encoding)) == ROWS


@pytest.mark.parametrize("key", ["red oak", "windows 7", ". . .", "a\tb"])
@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_the_last_fields_are_the_numbers(read, key, header):
    imported = read("text", f"{header}{key} 1 1\noak 1 0\nelm 0 1\n")
    assert rows_of(imported) == {key: [1, 1], "oak": [1, 0], "elm": [0, 1]}
    assert imported.tally["keys_with_spaces"] == 1


def test_keys_stay_as_written(read):
    keys = ["007", "1e5", "nan", "NULL", '"', "#", "\u00a0", "\u0085", "a\u3000b", "</s>"]
    assert list(rows_of(read("text", "".join(f"{key} 1 2\n" for key in keys)))) == keys


def test_the_first_of_two_equal_keys_wins(read):
    imported = read("text", "3 2\noak 1 0\nelm 0 1\noak 1 1\n")
    assert rows_of(imported) == {"oak": [1, 0], "elm": [0, 1]}
    assert imported.tally == {"rows_read": 3, "duplicate_keys": 1}
    assert imported.examples == {"duplicate_keys": [{"line": 4, "key": "oak"}]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("9999999999 2\noak 1 0\nelm 0 1\n", "declares 9999999999 rows and holds 2"),
        ("1 2\noak 1 0\nelm 0 1\n", "declares 1 rows and holds 2"),
        ("2 2\noak 1 0 0\nelm 0 1 0\n", "declares dim 2, and its rows hold 3"),
        ("2 4\noak 1 0 0\nelm 0 1 0\n", "declares dim 4, and its rows hold 3"),
        ("oak 1 0 0\nelm 1 0\n", "Line 2 .*elm.* only 2 of its 3"),
        ("pad 0 0\nash nan 1\n", "Line 2 .*ash.*NaN"),
        ("oak 1 0\nash 1e39 1\n", "Line 2 .*ash.*float32"),
        ("oak 1 0\n\nash 1,5 1\n", "Line 3 .*“1,5”"),
        ("My vectors here\n2 2\noak 1 0\nelm 0 1\n", "Line 1 .*“here”"),
        ("oak\nelm\n", "no numbers at the end of line 1"),
        ("", "no usable vectors"),
        ("0 5\n", "no usable vectors"),
    ],
)
def test_refusals_name_the_cause(read, data, message):
    with pytest.raises(Invalid, match=message):
        read("text", data)


def test_bad_rows_can_be_skipped_and_are_counted(read):
    imported = read("text", b"6 2\npad 0 0\nash nan 1\ncaf\xc3 1 1\nfir 1\nyew x 1\noak 1 0\n", skip_bad_rows=True)
    assert rows_of(imported) == {"pad": [0, 0], "oak": [1, 0]}
    assert imported.tally == {"rows_read": 6, "rows_skipped": 4, "zero_vectors": 1}
    assert [example["line"] for example in imported.examples["rows_skipped"]] == [3, 4, 5, 6]


def test_a_bad_line_is_named_far_into_a_file(read):
    lines = [f"w{row} {'0.123456789 ' * 50}" for row in range(4000)]
    lines[3456] = "w3456 1 2"
    with pytest.raises(Invalid, match="Line 3457 "):
        read("text", "\n".join(lines))


def test_numbers_are_rounded_once(read):
    just_above_a_tie = "1.00000005960464477539062500000001"  # a double would round it to the tie, and then down
    assert rows_of(read("text", f"oak {just_above_a_tie}")) == {"oak": [1 + 2**-23]}


def test_limits(read):
    with pytest.raises(TooLarge, match="EMBEDLOOM_MAX_DIM"):
        read("text", "1 9999999999\noak 1")
    with pytest.raises(TooLarge, match="EMBEDLOOM_MAX_DIM"):
        read("text", "oak" + " 1" * 50, limits=Limits(max_dim=10))
    with pytest.raises(TooLarge, match="EMBEDLOOM_MAX_JOB_MEMORY"):
        read("text", CLEAN, limits=Limits(max_job_memory=100))
    with pytest.raises(Invalid, match="EMBEDLOOM_MAX_TOKEN_BYTES"):
        read("text", "x" * 2000 + " 1 2")
    with pytest.raises(Invalid, match="bytes on line 1"):
        read("text", "x" * 2**24)

"""What DuckDB's sniffer makes of the first rows of a file."""

import csv
import io
from tempfile import NamedTemporaryFile
from typing import Any

from core.tables import duck
from core.tables.layout import MISSING

_ROWS = 200
_COLUMNS = 100
_CELL = 100  # characters: more tell nothing of a type


def sniff_delimiter(text: str) -> str | None:
    """A comma, semicolon, tab or bar."""
    found = _sniff(text, "Delimiter", "null_padding = true, strict_mode = false, auto_type_candidates = ['VARCHAR']")
    return found[0] if found else None


def sniff_header(rows: list[list[str]]) -> bool | None:
    """Whether the first row is unlike the numbers and dates below it. None if only text is below it."""
    text, width = io.StringIO(), min(len(rows[0]), _COLUMNS)
    for row in rows[:_ROWS]:
        cells = [*row, *[""] * width][:width]
        csv.writer(text).writerow(["" if cell in MISSING else cell[:_CELL].strip() for cell in cells])
    found = _sniff(text.getvalue(), "HasHeader, Columns", "delim = ',', quote = '\"', escape = '\"', skip = 0")
    return found[0] if found and any(column["type"] != "VARCHAR" for column in found[1]) else None


def _sniff(text: str, fields: str, options: str) -> tuple[Any, ...] | None:
    import duckdb

    with NamedTemporaryFile() as sample, duck.connect() as db:
        sample.write(text.encode())
        sample.flush()
        try:
            return db.execute(f"SELECT {fields} FROM sniff_csv(?, {options})", [sample.name]).fetchone()
        except duckdb.Error:  # no dialect fits
            return None

"""Which kind of table a file is, and the way to open it."""

import re
from collections.abc import Sequence
from typing import Any

from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.tables import streams
from core.tables.csv_table import CsvTable
from core.tables.excel_table import ExcelTable
from core.tables.json_table import JsonTable
from core.tables.layout import Column, Kind, Layout
from core.tables.parquet_table import ParquetTable
from core.tables.table import Table

_EXTENSIONS: dict[str, Kind] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xlsb": "excel",
    ".xls": "excel",
    ".ods": "excel",
}
_TABLES: dict[Kind, type[Table]] = {
    "csv": CsvTable,
    "tsv": CsvTable,
    "jsonl": JsonTable,
    "parquet": ParquetTable,
    "excel": ExcelTable,
}
_SNIFFED = Layout()


def is_table(name: str) -> bool:
    """Whether its extension says so."""
    return streams.extension(name) in _EXTENSIONS


def kind_of_content(start: bytes) -> Kind | None:
    """What a file's first bytes show it to be."""
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    return "jsonl" if re.match(rb'(\xef\xbb\xbf)?\s*(\{\s*"[^"]*"\s*:|\[\s*"[^"]*"\s*,\s*")', start) else None


def kind_of(source: Source, limits: Limits, layout: Layout) -> Kind:
    """As the layout says, or else the extension, or else the content."""
    kind = layout.table or _EXTENSIONS.get(streams.extension(source.name))
    return kind or kind_of_content(streams.first_bytes(source, limits)) or "csv"


def open_table(
    source: Source,
    limits: Limits,
    layout: Layout = _SNIFFED,
    wanted: Sequence[Column] = (),
    head: bool = False,
    longest_row: int = streams.LONGEST_ROW,
) -> Table:
    """Read the table's head. Give the columns that are `wanted`, if known: they tell a header from a title.

    With `head`, only the first rows will be read, so the table keeps to a small amount of memory and time.
    """
    if (kind := kind_of(source, limits, layout)) == "text":
        message = f"{source.name} must be a table here. Set `table` to csv, tsv, jsonl, parquet or excel."
        raise Invalid("not_a_table", message, dataset=source.name)
    fields: dict[str, Any] = {name: getattr(layout, name) for name in Layout.model_fields}
    fields |= {"table": kind, "files": None}
    if layout.table == "tsv" and layout.delimiter is None:
        fields["delimiter"] = "\t"
    return _TABLES[kind](source, limits, Layout.model_construct(**fields), wanted, head, longest_row)

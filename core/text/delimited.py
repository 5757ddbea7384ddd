"""CSV and TSV as people save them: which separator a file has, where its header is, and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from core.errors import Invalid

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 50  # rows
_REGULAR = 0.6
_NAME = re.compile(r"\w[\w.-]*( [\w.()-]+){0,2}")  # of a table's only column
csv.field_size_limit(1 << 27)  # a cell may hold a whole book


class Dialect(NamedTuple):
    separator: str | None
    """None for a table of one column."""
    quoted: bool
    padded: bool = False
    """A space follows each separator."""
    header_row: int = 1


def loosely(name: str) -> str:
    """What `Stock Code`, `stock_code` and `StockCode` have in common."""
    return re.sub(r"[\s_-]", "", name.casefold())


def sniff(name: str, head: list[str], wanted: Sequence[str], tabs: bool) -> tuple[Dialect, list[str]]:
    """The dialect and the column names, from the first lines. The header is the row that holds the `wanted` names."""
    separators = sorted(_SEPARATORS, key=lambda separator: tabs and separator != "\t")
    dialects = [Dialect(separator, _is_quoted(head, separator)) for separator in separators]
    parsed = {dialect: list(_reader(head, dialect, strict=False)) for dialect in dialects}
    parsed = dict(sorted(parsed.items(), key=lambda entry: _regularity(entry[1]), reverse=True))
    dialect, at = _by_names(parsed, wanted) or _by_shape(parsed)
    rows = parsed[dialect]
    header = _trimmed(rows[at])
    # With one column, width cannot tell a title from the header. A lone word just below may be the real header.
    lone = [len(row) == 1 and row[0].strip().isidentifier() for row in map(_trimmed, rows[at + 1 : at + 6]) if row]
    unclear = not _NAME.fullmatch(header[0].strip()) or (any(lone) and not all(lone))
    if len(header) == 1 and unclear and not wanted:
        message = (
            f"It is unclear whether {header[0][:80]!r}, at the top of {name}, is the header, a title or text. "
            "Set `column` to the header, or upload a file that has none under a name that ends in .txt."
        )
        raise Invalid("ambiguous_header", message, dataset=name)
    if len(rows[at]) > 1:
        padded = all(cell.startswith(" ") for cell in header[1:]) and len(header) > 1
        dialect = dialect._replace(padded=padded, header_row=at + 1)
        header = _trimmed(next(islice(_reader(head, dialect, strict=False), at, None)))
        return dialect, [cell.strip() for cell in header]
    return Dialect(None, _is_quoted(head, None), header_row=at + 1), [header[0].strip()]


def rows(name: str, lines: Iterable[str], dialect: Dialect, width: int) -> Iterator[list[str]]:
    """The rows below the header, each of at least `width` cells. An empty line is a row of empty cells."""
    reader = _reader(lines, dialect, strict=True)
    start = 0
    try:
        for row in islice(reader, dialect.header_row, None):
            if len(row) < width:
                row += [""] * (width - len(row))
            elif len(row) > width and len(_trimmed(row)) > width:
                message = (
                    f"Line {reader.line_num:,} of {name} has {len(row)} cells, and the header has {width}. "
                    f"Put cells that hold {dialect.separator!r} in double quotes."
                )
                raise Invalid("malformed_table", message, dataset=name, line=reader.line_num)
            start = reader.line_num
            yield row
    except csv.Error as error:
        line = max(start, dialect.header_row) + 1
        message = f'Line {line:,} of {name} has a stray quote ({error}). Quote the whole cell, and write " in it as "".'
        raise Invalid("malformed_table", message, dataset=name, line=line) from error


def _reader(lines: Iterable[str], dialect: Dialect, strict: bool) -> "Reader":
    return csv.reader(
        lines,
        delimiter=dialect.separator or _NO_SEPARATOR,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )


def _is_quoted(head: list[str], separator: str | None) -> bool:
    """Spreadsheets quote the cells of a TSV, and most programs do not: there, a quote is only a character."""
    if separator not in ("\t", None):
        return True
    reader = _reader(head, Dialect(separator, quoted=True), strict=True)
    whole = 0
    try:
        for _ in reader:
            whole = reader.line_num
    except csv.Error as error:
        if "end of data" not in str(error):  # the head may well end inside a cell
            return False
    quoted = any(line[0] == '"' or '\t"' in line for line in head[:whole])
    return quoted or (separator is None and whole == len(head))


def _trimmed(row: list[str]) -> list[str]:
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return row[:width]


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    widths = Counter(len(row) for row in rows if _trimmed(row))
    width, count = max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))
    return count / widths.total() if width > 1 else 0


def _by_names(parsed: dict[Dialect, list[list[str]]], wanted: Sequence[str]) -> tuple[Dialect, int] | None:
    names = set(map(loosely, wanted))
    # In a regular table, a row of one cell is a title even if it is also a column's name.
    found = [
        (len(row) == 1 or _regularity(rows) <= _REGULAR, at, order, dialect)
        for order, (dialect, rows) in enumerate(parsed.items())
        for at, row in enumerate(map(_trimmed, rows[:_HEADER_WITHIN]))
        if names and names <= set(map(loosely, row))
    ]
    return (min(found)[3], min(found)[1]) if found else None


def _by_shape(parsed: dict[Dialect, list[list[str]]]) -> tuple[Dialect, int]:
    for dialect, rows in parsed.items():
        filled = [(at, row) for at, row in enumerate(map(_trimmed, rows)) if row]
        if _regularity(rows) > _REGULAR:  # titles are narrower than the table below them
            usual = Counter(len(row) for _, row in filled).most_common(1)[0][0]
            return dialect, next(at for at, row in filled if len(row) >= usual)
    firsts = {dialect: at for dialect, rows in parsed.items() for at in range(len(rows))[::-1] if _trimmed(rows[at])}
    return max(firsts.items(), key=lambda first: len(parsed[first[0]][first[1]]))

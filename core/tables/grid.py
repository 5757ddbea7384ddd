"""Tables that are rows of text cells, CSV and spreadsheets alike: which row is the header, and how wide they are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from core.errors import Invalid
from core.tables.layout import Column, loosely, position_of
from core.tables.sniffing import sniff_header
from core.tables.table import Batch, Table, slices

Rows = list[list[str]]

HEAD_ROWS = 2000
_HEADER_WITHIN = 50  # rows
_NAME = re.compile(r"\w[\w.-]*( [\w.()-]+){0,2}")  # of a table's only column


class Grid(Table):
    typed = False

    def _find_header(self, rows: Rows, wanted: Sequence[Column]) -> None:
        """Set the columns from the first rows. The header is the row that holds the names that are wanted."""
        filled = [at for at, row in enumerate(rows) if width_of(row)]
        if not filled:
            raise self._empty()
        given, width = self.layout.header, usual_width(rows)
        # Titles are narrower than the table. A header may lack a name, such as that of an index column.
        top = next(at for at in filled if width_of(rows[at]) >= width)
        if given is False:
            at = None
        elif type(given) is int:
            if (at := given - 1) not in filled:
                message = f"Row {given} of {self.source.name} is empty. Set `header` to the row that holds the names."
                raise Invalid("ambiguous_header", message, dataset=self.source.name)
        elif (at := row_with_names(rows, wanted)) is None:
            at = top if given or self._is_header([rows[at] for at in filled if at >= top], wanted) else None
        if at is None:
            widths = sorted(len(rows[at]) for at in filled)  # a rare wider row has a stray delimiter
            self.columns = [str(position + 1) for position in range(widths[len(widths) * 19 // 20])]
        else:
            self.columns = [cell.strip() for cell in rows[at][: width_of(rows[at])]]
            self.columns += [""] * (min(len(rows[at]), width) - len(self.columns))
        self.rows_above_header = at or 0
        self._sniffed(header=at is not None and at + 1)

    def _is_header(self, rows: Rows, wanted: Sequence[Column]) -> bool:
        if (found := sniff_header(rows)) is not None:
            return found
        self.header_is_certain = False
        top = ", ".join(rows[0])
        if wanted and all(map(position_of, wanted)):
            message = (
                f"It is unclear whether {top[:80]!r}, at the top of {self.source.name}, is a header or data. "
                "Set `header` to true or false."
            )
            raise Invalid("ambiguous_header", message, dataset=self.source.name)
        # With one column, width cannot tell a title from the header. A lone word just below may be the real header.
        lone = [row[0].strip().isidentifier() for row in rows[1:6]]
        if not wanted and width_of(rows[0]) == 1 and (not _NAME.fullmatch(top.strip()) or any(lone) > all(lone)):
            message = (
                f"It is unclear whether {top[:80]!r}, at the top of {self.source.name}, is the header, a title or "
                "text. Set `header` to the number of its row, or to false."
            )
            raise Invalid("ambiguous_header", message, dataset=self.source.name)
        return True

    def _advice_on_columns(self) -> str:
        if self.layout.header is False:
            return " It was read as having no header: give columns by position, from 1, or set `header` to true."
        return " If that row is not the header, set `header` to false or to the right row's number."

    def _batches(self, lines: Sequence[int], rows: Rows, places: list[int]) -> Iterator[Batch]:
        """A short row is filled with empty cells."""
        import pyarrow as pa

        for some in slices(len(rows), len(places)):
            cells = [pa.array([row[at] if at < len(row) else "" for row in rows[some]], pa.string()) for at in places]
            yield Batch(np.array(lines[some], np.int64), cells)


def width_of(row: list[str]) -> int:
    """Without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def usual_width(rows: Rows) -> int:
    widths = Counter(filter(None, map(width_of, rows)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def row_with_names(rows: Rows, wanted: Sequence[Column]) -> int | None:
    """The first row that holds them all. A title may be a column's name too, so a row of one cell comes last."""
    names = {loosely(column) for column in wanted if isinstance(column, str) and not position_of(column)}
    found = [at for at, row in enumerate(rows[:_HEADER_WITHIN]) if names and names <= set(map(loosely, row))]
    return min(found, key=lambda at: width_of(rows[at]) == 1, default=None)

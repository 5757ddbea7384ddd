"""CSV and TSV. PyArrow parses the pages that are regular; the `csv` module takes the others, and names faults."""

import csv
import io
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Longs
from core.errors import Invalid
from core.tables import streams
from core.tables.grid import HEAD_ROWS, Grid, Rows, row_with_names, width_of
from core.tables.layout import Column
from core.tables.sniffing import sniff_delimiter
from core.tables.streams import Advance, Page
from core.tables.table import Batch

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = (",", "\t", ";", "|")
_ALWAYS_QUOTED = (",", ";")
_STAND_IN = "\x1f"  # both parsers take a delimiter of one byte
_SAMPLE_CHARACTERS = 1 << 16
_MOST_COLUMNS = 20_000
csv.field_size_limit(2 * streams.LONGEST_ROW)  # a cell may hold a whole book


class CsvTable(Grid):
    _padded = False
    """Spaces after a delimiter are no part of the cell."""

    def _read_head(self, wanted: Sequence[Column]) -> None:
        self._quote_is_set = self.layout.quote is not None
        with closing(self._pages()) as pages:
            page = next(pages, Page(1, b""))
        head = [line[: 8 * _SAMPLE_CHARACTERS] for line in streams.lines_of(page)[:HEAD_ROWS]]
        delimiter = self.layout.delimiter
        if delimiter is None:
            delimiter = self._find_delimiter(head, wanted)
        self._sniffed(delimiter=delimiter, table="tsv" if delimiter == "\t" else "csv")
        self._padded = delimiter == " "
        self._settle_quote(page)
        self._find_header(rows := self._sample(head, delimiter), wanted)
        top = rows[self.rows_above_header]
        if len(top) > 1 and all(cell.startswith(" ") for cell in top[1:]):
            self._padded = True
            self.columns = [name.strip(self.layout.quote or "") for name in self.columns]
        if len(self.columns) > _MOST_COLUMNS:
            message = f"{self.source.name} has over {_MOST_COLUMNS:,} columns. Put each row on its own line."
            raise Invalid("malformed_table", message, dataset=self.source.name)

    def _find_delimiter(self, head: list[str], wanted: Sequence[Column]) -> str:
        """The one that sets the wanted names apart, or else the sniffer's. "" for a table of one column."""
        if declared := re.fullmatch(r'"?sep=(.)"?\n', "".join(head[:1])):  # a line that Excel heeds
            return declared[1]
        for delimiter in _DELIMITERS:
            rows = self._sample(head[:50], delimiter)
            at = row_with_names(rows, wanted)
            # One name alone, further down, may be a word of a text.
            if at is not None and len(rows[at]) > 1 and (len(wanted) > 1 or at == 0 or _is_split(rows[at:])):
                return delimiter
        if row_with_names([[line.strip().strip('"')] for line in head[:50]], wanted) is not None:
            return ""
        sample = "".join(head)[:_SAMPLE_CHARACTERS]
        sniffed = sniff_delimiter(sample[: sample.rfind("\n") + 1] or sample)
        # The sniffer prefers a comma, which beside tabs or semicolons is more often in a number or a text.
        if even := _even_delimiter(head, ("\t", ";", "::")):
            return even
        if sniffed and _is_split(self._sample(head, sniffed)):
            return sniffed
        return _even_delimiter(head, (" ",) if len(wanted) > 1 else ()) or ""

    def _settle_quote(self, page: Page) -> None:
        """Spreadsheets quote the cells of a TSV, and most programs do not. The first page with a quote tells."""
        if self.layout.quote is not None:
            return
        if self.layout.delimiter in _ALWAYS_QUOTED:
            self._sniffed(quote='"')
        elif b'"' in page.utf8:
            self._sniffed(quote='"')
            # A full page may end within a cell.
            end = _end_of_rows(page.utf8, b'"') if len(page.utf8) > streams.PAGE_BYTES // 2 else len(page.utf8)
            if not self._is_well_quoted(page.utf8[:end]) or self._swallows_rows(page.utf8):
                self._sniffed(quote="")

    def _swallows_rows(self, utf8: bytes) -> bool:
        """Whether quotes would join lines of which each is a whole row."""
        if not (delimiter := self.layout.delimiter):
            return False
        fewest = 2
        if delimiter in _ALWAYS_QUOTED:  # common in text too, so the whole page must be even
            counts = (line.count(delimiter.encode()) for line in islice(io.BytesIO(utf8), 1, None) if line.strip())
            if any(count != before for before, count in pairwise(counts)):
                return False
            fewest = 3
        lines, done = streams.lines_of(Page(1, utf8)), 0
        for row in (reader := self._reader(lines, delimiter, strict=False)):
            joined, done = [line for line in lines[done : reader.line_num] if line.strip()], reader.line_num
            if len(joined) >= fewest and all(line.count(delimiter) >= max(1, len(row) - 1) for line in joined):
                return True
        return False

    def _is_well_quoted(self, utf8: bytes) -> bool:
        """Whether every quote opens a cell, ends one, or is doubled within one: PyArrow does not check."""
        import pyarrow as pa
        import pyarrow.compute as pc

        marks = (self.layout.quote or '"', _one_byte(self.layout.delimiter))
        quote, delimiter = (f"\\x{ord(mark):02x}" for mark in marks)
        cell = f"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{delimiter}\\n]*)"
        text = pa.array([self._with_stand_in(utf8)], pa.binary())
        return bool(pc.match_substring_regex(text, f"^(?:{cell}[{delimiter}\\n])*$")[0].as_py())

    def batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        places = list(map(self.place, columns))
        to_skip = int(self.layout.header or 0)
        for lines, cells in self._parsed(places, advance):
            skipped = min(to_skip, len(lines))
            to_skip -= skipped
            if skipped < len(lines):
                yield Batch(lines[skipped:], [array[skipped:] for array in cells])

    def _parsed(self, places: list[int], advance: Advance | None) -> Iterator[Batch]:
        """Every row, from the first line on."""
        rest, enough = Page(1, b""), 0  # a row that the last page ended in
        for page in self._pages(advance):
            self._settle_quote(page)
            rest = Page(rest.line, rest.utf8 + page.utf8) if rest.utf8 else page
            if len(rest.utf8) > self._longest + 2 * streams.PAGE_BYTES:
                raise self._stray_quote(rest.line, f"it is not closed within {self._longest:,} bytes")
            if len(rest.utf8) >= enough:
                rest = yield from self._parse_page(rest, places)
                enough = 2 * len(rest.utf8)  # so that a long cell is not parsed anew with each page
        if rest.utf8 and (rest := (yield from self._parse_page(rest, places))).utf8:
            raise self._stray_quote(rest.line, "it is never closed")

    def _parse_page(self, page: Page, places: list[int]) -> Generator[Batch, None, Page]:
        """Returns what is left: a row whose quote is still open."""
        end = _end_of_rows(page.utf8, (self.layout.quote or "").encode())
        whole = Page(page.line, page.utf8[:end])
        if batch := self._parse_regular(whole, places):
            yield batch
            return Page(page.line + streams.count_lines(whole.utf8), page.utf8[end:])
        lines = streams.lines_of(page)
        reader = self._reader(lines, self.layout.delimiter, strict=True)
        starts, rows, done, width = [], [], 0, len(self.columns)
        try:
            for row in reader:
                if len(row) > width and width_of(row) > width and page.line + done > self.rows_above_header:
                    raise self._too_wide(page.line + done, len(row))
                starts.append(page.line + done)
                rows.append(row)
                done = reader.line_num
        except csv.Error as error:
            if "end of data" not in str(error):
                raise self._stray_quote(page.line + done, str(error)) from error
        yield from map(self._restored, self._batches(starts, rows, places))
        return Page(page.line + done, "".join(lines[done:]).encode())

    def _parse_regular(self, page: Page, places: list[int]) -> Batch | None:
        """None unless every row has just the header's width, and the quotes are in order."""
        import pyarrow as pa
        import pyarrow.compute as pc
        import pyarrow.csv

        quote = self.layout.quote if self.layout.quote and self.layout.quote.encode() in page.utf8 else False
        if self._padded or (quote and not self._is_well_quoted(page.utf8)):
            return None
        names = list(map(str, range(len(self.columns))))
        chosen = [names[at] for at in set(places)]

        def parse(columns: list[str]) -> pa.Table:
            return pyarrow.csv.read_csv(
                pa.BufferReader(self._with_stand_in(page.utf8)),
                pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=len(page.utf8) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=_one_byte(self.layout.delimiter),
                    quote_char=quote,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(columns, pa.string()), include_columns=columns
                ),
            )

        def line_ends(table: pa.Table) -> Longs:
            counts = [pc.count_substring(cells, "\n").to_numpy() for cells in table.columns]
            return np.asarray(np.sum(counts, axis=0), np.int64)

        try:
            table = parse(chosen)
        except pa.ArrowInvalid:
            return None
        lines = page.line + np.arange(len(table))
        if quote and (within_cells := streams.count_lines(page.utf8) - len(table)):
            if (inner := line_ends(table)).sum() < within_cells:  # the others are in columns that were not chosen
                inner = line_ends(parse(names))
            lines += np.cumsum(inner) - inner
            if not self._quote_is_set and self._swallows_rows(page.utf8):
                cause = "it joins lines that are whole rows; if that is meant, set `quote` to it"
                raise self._stray_quote(int(lines[np.argmax(inner)]), cause)
        return self._restored(Batch(lines, [table[names[at]].combine_chunks() for at in places]))

    def _sample(self, lines: list[str], delimiter: str) -> Rows:
        rows: Rows = []
        with suppress(csv.Error):
            rows.extend(islice(self._reader(lines, delimiter, strict=False), HEAD_ROWS))
        return rows

    def _reader(self, lines: Iterable[str], delimiter: str | None, strict: bool) -> "Reader":
        mark, quote = _one_byte(delimiter), self.layout.quote
        if delimiter and mark != delimiter:
            lines = (line.replace(delimiter, mark) for line in lines)
        if quote is None:  # not yet settled
            quote = '"'
        return csv.reader(
            lines,
            delimiter=mark,
            quotechar=quote if quote and quote != mark else None,
            quoting=csv.QUOTE_MINIMAL if quote and quote != mark else csv.QUOTE_NONE,
            skipinitialspace=self._padded or delimiter == " ",
            strict=strict,
        )

    def _with_stand_in(self, utf8: bytes) -> bytes:
        delimiter = (self.layout.delimiter or "").encode()
        return utf8.replace(delimiter, _STAND_IN.encode()) if len(delimiter) > 1 else utf8

    def _restored(self, batch: Batch) -> Batch:
        """With the delimiter back in the quoted cells that held it."""
        import pyarrow.compute as pc

        if not self.layout.quote or len((self.layout.delimiter or "").encode()) <= 1:
            return batch
        cells = [pc.replace_substring(array, _STAND_IN, self.layout.delimiter) for array in batch.cells]
        return Batch(batch.lines, cells)

    def _advice_on_columns(self) -> str:
        one_column = " If its cells are divided, set `delimiter`." if len(self.columns) == 1 else ""
        return one_column + super()._advice_on_columns()

    def _too_wide(self, line: int, width: int) -> Invalid:
        message = (
            f"Line {line:,} of {self.source.name} has {width} cells, and the table has {len(self.columns)}. "
            f"Put cells that hold {self.layout.delimiter!r} in quotes, or set `delimiter`, `quote` or `header`."
        )
        return Invalid("malformed_table", message, dataset=self.source.name, line=line)

    def _stray_quote(self, line: int, cause: str) -> Invalid:
        message = (
            f"Line {line:,} of {self.source.name} has a stray quote ({cause}). Quote the whole cell and double the "
            'quotes within it; or, if quotes are ordinary characters in this file, set `quote` to "".'
        )
        return Invalid("malformed_table", message, dataset=self.source.name, line=line, reader={"quote": ""})


def _even_delimiter(lines: list[str], delimiters: Sequence[str]) -> str | None:
    """The first of these that nine lines in ten hold equally often."""
    lines = [line.strip(" \n") for line in lines if line.strip()]
    for delimiter in delimiters if lines else ():
        ((count, holders),) = Counter(line.count(delimiter) for line in lines).most_common(1)
        if count and holders >= 0.9 * len(lines):
            return delimiter
    return None


def _is_split(rows: Rows) -> bool:
    """Whether most rows have several cells: as many as each other, or up to as many as the first row."""
    filled = [row for row in rows if width_of(row)]
    alike = max(
        (count for size in (len, width_of) for width, count in Counter(map(size, filled)).items() if width > 1),
        default=0,
    )
    within_first = sum(len(row) > 1 and width_of(row) <= len(filled[0]) > 1 for row in filled)
    return max(alike, within_first) > 0.6 * len(filled)


def _one_byte(delimiter: str | None) -> str:
    return delimiter if delimiter and len(delimiter.encode()) == 1 else _STAND_IN


def _end_of_rows(utf8: bytes, quote: bytes) -> int:
    """The last line end that an even number of quotes precede, or 0."""
    end, is_open = len(utf8), bool(quote) and quote in utf8 and utf8.count(quote) % 2
    while is_open:
        start = utf8.rfind(b"\n", 0, utf8.rfind(quote, 0, end)) + 1
        end, is_open = start, not utf8.count(quote, start, end) % 2
    return end

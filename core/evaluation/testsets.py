"""A test set's files as rows of cells, and which of their columns hold what a task needs."""

import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any, Generic, NamedTuple, TypeVar

from pydantic import Field

from core.errors import Invalid, TooLarge
from core.evaluation.base import Inputs
from core.limits import Limits
from core.source import Source
from core.tables import streams
from core.tables.archives import files_of
from core.tables.cells import spell
from core.tables.grid import row_with_names, width_of
from core.tables.layout import Column, Layout, loosely, position_of
from core.tables.opening import kind_of, open_table

T = TypeVar("T")

COMMENT = r'"?#+(\s|$)'
_MEMORY_PER_CHARACTER = 40  # bytes, once split into Python strings
_HEADER_WITHIN = 50  # rows


class TestSetReader(Layout):
    """What a test set's file is, where sniffing would be wrong."""

    __test__ = False  # pytest would take it for a test, by its name

    columns: list[Column] | None = Field(None, min_length=2, max_length=5)
    """The columns that the task needs, in its order: for `similarity`, the two words and then the rating."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Questions(NamedTuple, Generic[T]):
    """What a test set holds."""

    records: list[T]
    read_as: list[dict[str, Any]]
    """For each file, its name and the reader that was set or sniffed."""


@dataclass(frozen=True)
class Sheet:
    """One file of a test set."""

    name: str
    reader: TestSetReader
    """As the task gave it."""
    layout: Layout
    """As the table reader found it."""
    rows: list[Row]
    """Empty ones too."""
    asides: list[Row]
    """Comments and headings, each as one cell."""
    names: list[str] | None = None
    """The header's cells."""

    @property
    def filled(self) -> list[Row]:
        return [row for row in self.rows if row.cells]

    def below_header(self, usual: Collection[str], is_header: Callable[[list[Row]], bool]) -> "Sheet":
        """Without titles and the header: the row that has the names given in `columns`, or two `usual` ones.

        Failing that, `is_header` judges the first row that is no title, given the rows from there on.
        """
        if self.names is not None or not (filled := self.filled):
            return self
        first = next((at for at, row in enumerate(filled[:_HEADER_WITHIN]) if not self._is_title(row)), 0)
        given, header = self.reader.header, None
        if type(given) is int:
            if (header := next((row for row in filled if row.line == given), None)) is None:
                raise self.refusal(f"Line {given} of {self.name} is empty", "Set `reader.header` to the names' line.")
        elif given is not False:
            header = self._row_with_names(filled[first : first + _HEADER_WITHIN], usual)
            header = header or (filled[first] if given or is_header(filled[first:]) else None)
        if header is None:
            return replace(self, rows=[row for row in self.rows if row.line >= filled[first].line])
        layout = self.layout.model_copy(update={"header": header.line})
        return replace(
            self, layout=layout, rows=[row for row in self.rows if row.line > header.line], names=header.cells
        )

    def given_places(self, expected: str, count: int) -> list[int] | None:
        """Those of `reader.columns`, from 0."""
        if self.reader.columns is not None and len(self.reader.columns) != count:
            raise self.refusal(f"`reader.columns` must name {count} columns", f"They are {expected}.")
        return list(map(self.place, self.reader.columns)) if self.reader.columns else None

    def place(self, column: Column) -> int:
        if isinstance(column, str) and (found := self.named([loosely(column)])) is not None:
            return found
        if position := position_of(column):
            return position - 1
        has = f"Its columns are {', '.join(map(repr, self.names[:50]))}." if self.names else "It has no header."
        raise Invalid("unknown_column", f"{self.name} has no column named {column!r}. {has}", dataset=self.name)

    def named(self, names: Sequence[str]) -> int | None:
        """The column with the first of these loose names that the header has."""
        own = list(map(loosely, self.names or []))
        return next((own.index(name) for name in names if name in own), None)

    def places_beside_index(self, needed: int) -> list[int]:
        """The columns that most rows have, but for a first one that only numbers the rows."""
        rows = self.filled
        width = sorted(len(row.cells) for row in rows)[len(rows) // 2] if rows else 0
        firsts = [row.cells[0] for row in rows]
        is_index = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
        return list(range(int(is_index and width > needed), max(width, needed)))

    def read_as(self, places: Sequence[int]) -> dict[str, Any]:
        found = self.layout.model_dump(exclude_none=True)
        columns = [(self.names or [])[at : at + 1] or [""] for at in places]
        named = [
            name if name and self.place(name) == at else at + 1 for at, (name,) in zip(places, columns, strict=True)
        ]
        return {"dataset": self.name, **found, "columns": named}

    def bad_row(self, row: Row | None, expected: str) -> Invalid:
        text = (self.layout.delimiter or " ").join(row.cells)[:80] if row else ""
        found = f"Line {row.line} of {self.name}, {text!r}, is not" if row else f"No line of {self.name} is"
        way_out = (
            "Correct the file; set `header`, `delimiter` or `columns` in the task's `reader`; or choose the `kind` of "
            "task that the file is for."
        )
        return self.refusal(f"{found} {expected}", way_out, line=row and row.line)

    def refusal(self, cause: str, way_out: str, **details: Any) -> Invalid:
        return Invalid("bad_test_set", f"{cause}. {way_out}", dataset=self.name, **details)

    def _row_with_names(self, top: list[Row], usual: Collection[str]) -> Row | None:
        if (at := row_with_names([row.cells for row in top], self.reader.columns or [])) is not None:
            return top[at]
        for row in top:
            if len({*map(loosely, row.cells)} & {*usual}) > 1:
                return row
            if len(row.cells) == len(top[-1].cells):  # what follows is data, which may hold `score` as a word
                break
        return None

    def _is_title(self, row: Row) -> bool:
        """One cell or, where spaces divide the cells, a line that stands apart from what follows."""
        if len(row.cells) == 1 or self.layout.delimiter != " ":
            return len(row.cells) == 1
        following = [other.cells for other in self.rows[:_HEADER_WITHIN] if other.line > row.line]
        return following[:1] == [[]] and all(len(cells) != len(row.cells) for cells in following)


@dataclass(frozen=True)
class _Lines(Source):
    """A file's text, less the lines that are no rows of its table."""

    utf8: bytes

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.utf8)


def read_sheets(
    name: str, reader: TestSetReader, inputs: Inputs, aside: str | None = COMMENT, spaced: str | None = None
) -> Iterator[Sheet]:
    """Each file of the dataset. Lines that begin as `aside` does are set apart, so that they may hold anything.

    A file whose first line begins as `spaced` does, or that has no delimiter, is split at whitespace.
    """
    budget = _Budget(name, inputs.limits)
    with files_of(inputs.source(name), inputs.limits, reader.files) as files:
        for file in files:
            if kind_of(file, inputs.limits, reader) in ("jsonl", "parquet", "excel"):
                yield _typed_sheet(file, reader, budget, aside)
            else:
                yield _text_sheet(file, reader, budget, aside, spaced)


class _Budget:
    """A test set is held in memory, so it has a far lower limit than a corpus."""

    def __init__(self, name: str, limits: Limits) -> None:
        self.limits, self._name = limits, name
        self._limit = self._left = limits.max_job_memory // _MEMORY_PER_CHARACTER

    def spend(self, text: str) -> str:
        self._left -= len(text) or 1
        if self._left < 0:
            message = (
                f"{self._name} is too large for a test set. Use a sample of it, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("test_set_too_large", message, dataset=self._name, limit=self._limit)
        return text


def _text_sheet(file: Source, reader: TestSetReader, budget: _Budget, aside: str | None, spaced: str | None) -> Sheet:
    lines = list(map(budget.spend, streams.lines(file, budget.limits, reader.encoding)))
    matches = re.compile(aside).match if aside else lambda _: None
    asides = {line: Row(line, [text.strip('"\t\n ,;')]) for line, text in enumerate(lines, 1) if matches(text)}
    lines = ["\n" if line in asides else text for line, text in enumerate(lines, 1)]
    first = next(filter(str.strip, lines), None)
    is_spaced = reader.table == "text" or (reader.delimiter is None and spaced and re.match(spaced, first or ""))
    layout, rows = Layout(table="text", delimiter=" ", header=False), None
    if first and not is_spaced and (reader.delimiter != " " or reader.quote):
        source = _Lines(file.name, file.path, file.sha256, "".join(lines).encode())
        table = open_table(source, budget.limits, reader.model_copy(update={"encoding": "utf-8", "header": False}))
        if table.layout.delimiter:
            if type(reader.header) is int:  # whatever stands above it may be wider than the table
                top = "\n" * (reader.header - 1) + "".join(lines[reader.header - 1 :])
                table = open_table(replace(source, utf8=top.encode()), budget.limits, table.layout)
            found = table.rows(range(1, len(table.columns) + 1))
            layout, rows = table.layout, [_row(line, cells) for line, cells in found]
    if rows is None:
        rows = [Row(line, text.split()) for line, text in enumerate(lines, 1)]
    rows = [row for row in rows if row.line not in asides]
    return Sheet(file.name, reader, layout.model_copy(update={"encoding": reader.encoding}), rows, [*asides.values()])


def _typed_sheet(file: Source, reader: TestSetReader, budget: _Budget, aside: str | None) -> Sheet:
    table = open_table(file, budget.limits, reader.model_copy(update={"header": False}), reader.columns or ())
    found = table.rows(range(1, len(table.all_columns()) + 1))
    rows = [_row(line, [budget.spend(spell(cell)) for cell in cells]) for line, cells in found]
    if table.typed:
        return Sheet(file.name, reader, table.layout.model_copy(update={"header": None}), rows, [], table.columns)
    apart = {line: Row(line, [" ".join(cells)]) for line, cells in rows if aside and re.match(aside, " ".join(cells))}
    return Sheet(file.name, reader, table.layout, [row for row in rows if row.line not in apart], [*apart.values()])


def _row(line: int, cells: Sequence[str]) -> Row:
    trimmed = [cell.strip() for cell in cells]
    return Row(line, trimmed[: width_of(trimmed)])

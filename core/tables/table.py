"""What every kind of table offers. Tables are streamed, so reading the head of one is cheap."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from core.arrays import Longs
from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.tables import streams
from core.tables.layout import Column, Layout, loosely, position_of
from core.tables.streams import Advance, Page

if TYPE_CHECKING:
    import pyarrow as pa

_LONGEST_ROW_OF_A_HEAD = 1 << 21
_MOST_CELLS = 1 << 20  # of a batch


class Batch(NamedTuple):
    lines: Longs
    """Where each row begins in the file, from 1."""
    cells: list["pa.Array"]
    """For each column, strings or lists of strings."""


class Table(ABC):
    """Every row below the header is given, also an empty one, so that the caller can count what it drops."""

    columns: list[str]
    layout: Layout
    """What was set, and what was sniffed."""
    typed = True
    """Whether cells have types of their own. If not, all are strings."""
    header_is_certain = True
    """If not, nothing showed whether the first row is a header, and it was taken for one."""
    rows_above_header = 0

    def __init__(
        self, source: Source, limits: Limits, layout: Layout, wanted: Sequence[Column], head: bool, longest_row: int
    ) -> None:
        self.source, self.layout, self._limits, self._head_only = source, layout, limits, head
        self._longest = min(longest_row, _LONGEST_ROW_OF_A_HEAD) if head else longest_row
        self._read_head(wanted)

    def column(self, column: Column) -> str:
        """The table's own spelling of a column's name, which may differ in case, spaces and underscores."""
        place = self.place(column)  # first, since it may find more columns
        return self.columns[place]

    def all_columns(self) -> list[str]:
        """Also those that first appear after the head."""
        return self.columns

    @property
    def choices(self) -> str:
        return ", ".join(repr(column[:60]) for column in self.columns[:50])

    def rows(self, columns: Sequence[Column], omitted: Any = None) -> Iterator[tuple[int, Sequence[Any]]]:
        """Each row's line, and these cells of it. A field that a JSON line leaves out is `omitted`."""
        for lines, cells in self.batches(columns):
            yield from zip(lines.tolist(), zip(*(array.to_pylist() for array in cells), strict=True), strict=True)

    @abstractmethod
    def batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        """These columns, some rows at a time. Typed values are written as `cells.spell` does."""

    @abstractmethod
    def _read_head(self, wanted: Sequence[Column]) -> None: ...

    def place(self, column: Column) -> int:
        """Its index in `columns`. A number is a position, even where a column has that name."""
        found = self._matches(column)
        if not found and self.all_columns():
            found = self._matches(column)
        if len(found) == 1:
            return found[0]
        if not found and any(name.startswith(f"{column}.") for name in self.columns):
            raise self._not_text(str(column))
        if found:
            problem, advice = f"more than one column named {column!r}", f" Give its position: {found[0] + 1}, say."
        else:
            problem = f"no column {column}" if isinstance(column, int) else f"no column named {column!r}"
            advice = self._advice_on_columns()
        message = f"{self.source.name} has {problem}. Its columns are {self.choices}.{advice}"
        raise Invalid("unknown_column", message, dataset=self.source.name, columns=self.columns[:1000])

    def _matches(self, column: Column) -> list[int]:
        for spelling in (str, loosely) if isinstance(column, str) else ():
            if found := [at for at, name in enumerate(self.columns) if spelling(name) == spelling(str(column))]:
                return found
        position = position_of(column)
        return [position - 1] if position and position <= len(self.columns) else []

    def _advice_on_columns(self) -> str:
        return ""

    def _sniffed(self, **fields: Any) -> None:
        self.layout = self.layout.model_copy(update=fields)

    def _pages(self, advance: Advance | None = None) -> Generator[Page, None, None]:
        return streams.pages(self.source, self._limits, self.layout.encoding, advance, self._longest)

    def _empty(self) -> Invalid:
        message = f"{self.source.name} is empty, or begins with nothing but empty rows. Upload it again."
        return Invalid("empty_dataset", message, dataset=self.source.name)

    def _not_text(self, column: str) -> Invalid:
        inner = [name for name in self.columns if name.startswith(f"{column}.")]
        advice = f" It holds objects: name a field, such as {inner[0]!r}." if inner else ""
        message = f"Column {column!r} of {self.source.name} must hold either text or lists of tokens.{advice}"
        return Invalid("wrong_column_type", message, dataset=self.source.name)


def slices(rows: int, columns: int) -> Iterator[slice]:
    """A page's rows in batches: a few bytes of short rows become many cells once they are filled."""
    step = max(1, _MOST_CELLS // max(1, columns))
    return (slice(start, start + step) for start in range(0, rows, step))

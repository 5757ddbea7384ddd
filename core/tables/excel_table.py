"""A sheet of a workbook, read as the CSV that it would be saved as."""

import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

from core.errors import Invalid
from core.tables import streams
from core.tables.cells import spell
from core.tables.grid import HEAD_ROWS, Grid, row_with_names, width_of
from core.tables.layout import Column
from core.tables.streams import Advance
from core.tables.table import Batch

Sheets = dict[str, Callable[[], Iterable[list[str]]]]
"""By name, each visible sheet's rows."""

_BATCH_ROWS = 2000
warnings.filterwarnings("ignore", module="openpyxl")  # about styles and charts, which are not read


class ExcelTable(Grid):
    def _read_head(self, wanted: Sequence[Column]) -> None:
        with self._sheets() as sheets:
            heads = {name: self._take(iter(rows()), HEAD_ROWS) for name, rows in sheets.items()}
        filled = [name for name, rows in heads.items() if any(map(width_of, rows))]
        if not filled:
            raise self._empty()
        if self.layout.sheet is None:
            fitting = [name for name in filled if row_with_names(heads[name], wanted) is not None] or filled
        else:
            fitting = [name for name in filled if name.casefold() == self.layout.sheet.casefold()]
        if len(fitting) != 1:
            message = f"{self.source.name} has the sheets {', '.join(map(repr, filled[:50]))}. Set `sheet` to one."
            raise Invalid("sheet_needed", message, dataset=self.source.name, reader={"sheet": (fitting or filled)[0]})
        self._sniffed(sheet=fitting[0])
        self._find_header(heads[fitting[0]], wanted)

    def batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        places, line = list(map(self.place, columns)), int(self.layout.header or 0) + 1
        with self._sheets() as sheets:
            rows = islice(sheets[self.layout.sheet or ""](), line - 1, None)
            while some := self._take(rows, _BATCH_ROWS):
                if advance:
                    advance(0)
                yield from self._batches(range(line, line + len(some)), some, places)
                line += len(some)

    def _take(self, rows: Iterator[list[str]], count: int) -> list[list[str]]:
        with streams.naming_damage(self.source, "workbook"):
            return list(islice(rows, count))

    @contextmanager
    def _sheets(self) -> Iterator[Sheets]:
        with streams.seekable(self.source, self._limits) as path, path.open("rb") as file:
            with streams.naming_damage(self.source, "workbook"):
                parts = zipfile.ZipFile(file).infolist() if zipfile.is_zipfile(file) else []
                streams.check_size(self.source, sum(part.file_size for part in parts), self._limits)
                is_xlsx = any(part.filename == "xl/workbook.xml" for part in parts)
                file.seek(0)
                book, sheets = _open_xlsx(file) if is_xlsx else _open_other(file)
            with closing(book):
                yield sheets


def _open_xlsx(file: IO[bytes]) -> tuple[Any, Sheets]:
    """openpyxl streams a sheet, so that memory does not grow with its rows."""
    from openpyxl import load_workbook

    def text(cell: Any) -> str:
        digits = cell.number_format if type(cell.value) is int else ""
        return spell(cell.value).zfill(0 if digits.strip("0") else len(digits))  # the format 000 shows 7 as 007

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs state them wrongly
        return (list(map(text, row)) for row in sheet.iter_rows())

    book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return book, {sheet.title: partial(rows, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _open_other(file: IO[bytes]) -> tuple[Any, Sheets]:
    """.xls, .xlsb and .ods."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def rows(name: str) -> Iterator[list[str]]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        yield from (list(map(spell, row)) for row in sheet.to_python(skip_empty_area=False))

    book = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return book, {name: partial(rows, name) for name in names}

"""JSON Lines: a row on each line, and a column for each dotted path."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from core.errors import Invalid
from core.tables import streams
from core.tables.layout import Column
from core.tables.streams import Advance, Page
from core.tables.table import Batch, Table, slices

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_COLUMNS = 10_000
_DEEPEST_PATH = 10
_ZEROS = re.compile(r"(?<=\d)\.0+$")
_TYPED = json.JSONDecoder()
# Numbers keep their spelling, but 17.0 is how a data frame with gaps writes the id 17.
_AS_WRITTEN = json.JSONDecoder(
    parse_int=str, parse_float=lambda text: _ZEROS.sub("", text), parse_constant=lambda _: None
)


class JsonTable(Table):
    _scanned = False

    def _read_head(self, wanted: Sequence[Column]) -> None:
        self.columns = []
        with closing(self._pages()) as pages:
            self._add_columns([next(pages, Page(1, b""))])
        if not (self.columns or self.all_columns()):
            raise self._empty()

    def all_columns(self) -> list[str]:
        if not (self._scanned or self._head_only):
            self._add_columns(self._pages())
            self._scanned = True
        return self.columns

    def _add_columns(self, pages: Iterable[Page]) -> None:
        columns = dict.fromkeys(self.columns)
        for page in pages:
            for record in self._records(page, _TYPED):
                if len(columns) < _MOST_COLUMNS:  # an object may be keyed by ids
                    columns.update(dict.fromkeys(_paths(record, "", _DEEPEST_PATH)))
        self.columns = list(columns)[:_MOST_COLUMNS]

    def rows(self, columns: Sequence[Column], omitted: Any = None) -> Iterator[tuple[int, Sequence[Any]]]:
        paths = list(map(self.column, columns))
        for page in self._pages():
            for line, record in enumerate(self._records(page, _TYPED), page.line):
                yield line, [_reach(record, path, omitted) for path in paths]

    def batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        paths = list(map(self.column, columns))
        for page in self._pages(advance):
            records = self._records(page, _AS_WRITTEN)
            lines = page.line + np.arange(len(records))
            for some in slices(len(records), len(paths)):
                yield Batch(lines[some], [self._array(path, _column(records[some], path)) for path in paths])

    def _array(self, column: str, cells: list[Any]) -> "pa.Array":
        import pyarrow as pa

        kinds = set(map(type, cells)) - {type(None)}
        if bool in kinds:
            return self._array(column, [json.dumps(cell) if type(cell) is bool else cell for cell in cells])
        if kinds not in (set(), {str}, {list}):
            raise self._not_text(column)
        try:
            return pa.array(cells, pa.list_(pa.string()) if list in kinds else pa.string())
        except UnicodeError:  # half of a surrogate pair, as in a message that was cut inside an emoji
            return self._array(column, json.loads(json.dumps(cells, ensure_ascii=False).encode(errors="replace")))
        except pa.ArrowException as error:
            raise self._not_text(column) from error

    def _records(self, page: Page, decoder: json.JSONDecoder) -> list[dict[str, Any]]:
        records = []
        for number, line in enumerate(streams.lines_of(page), page.line):
            try:
                value = {} if line.isspace() else decoder.decode(line)
                if isinstance(value, list) and value and isinstance(value[0], dict):
                    raise ValueError("an array of objects")
            except (ValueError, RecursionError) as error:
                message = (
                    f"Line {number:,} of {self.source.name} is not one JSON object ({getattr(error, 'msg', error)}). "
                    "Write an object on each line; `jq -c '.[]'` does that for a JSON array."
                )
                raise Invalid("malformed_table", message, dataset=self.source.name, line=number) from error
            records.append(value if isinstance(value, dict) else {"value": value})
        return records


def _paths(record: dict[str, Any], prefix: str, depth: int) -> Iterator[str]:
    """The path of each value that is not an object or a list of objects."""
    for name, value in record.items():
        inner = [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]
        if inner and depth:
            for entry in inner:
                yield from _paths(entry, f"{prefix}{name}.", depth - 1)
        else:
            yield prefix + name


def _column(records: list[dict[str, Any]], path: str) -> list[Any]:
    if "." in path:
        return [_reach(record, path, None) for record in records]
    return [record.get(path) for record in records]


def _reach(value: Any, path: str, omitted: Any) -> Any:
    """The value at a path; through a list, that of each entry. A field's own name may hold dots."""
    if isinstance(value, list):
        found = [_reach(entry, path, None) for entry in value if isinstance(entry, dict)]
        return [part for entry in found for part in (entry if isinstance(entry, list) else [entry])]
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    at = path.find(".")
    while at >= 0:
        if path[:at] in value:
            return _reach(value[path[:at]], path[at + 1 :], omitted)
        at = path.find(".", at + 1)
    return omitted

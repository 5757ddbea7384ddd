"""Tables with a row for each key, read as attributes."""

import re
import zipfile
from array import array
from collections.abc import Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Annotated, Any, NamedTuple
from uuid import UUID

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.search.attribute_types import CellTypes, Kind
from core.search.attributes import LONGEST_KEY, LONGEST_TEXT, MOST_ATTRIBUTES, AttributeKey, AttributeText, Value
from core.source import Source
from core.tables.cells import are_whole_floats, check_ids, spell, trimmed, without_point_zero
from core.tables.layout import Column, Layout, loosely
from core.tables.opening import kind_of, open_table
from core.tables.streams import naming_damage, seekable
from core.tables.table import Table

Entries = tuple[list[str], list[dict[str, Any]]]
"""Some keys, and the attributes of each. None removes one."""

# The API reads these tables itself, so their size is bounded by what it can spare.
MOST_ROWS = 10_000_000
_LONGEST_ROW = 1 << 21
_LARGEST_WORKBOOK = 1 << 26  # unzipped: its texts are all held at once
_PAGE_ROWS, _PAGE_CELLS, _PAGE_BYTES = 5000, 50_000, 1 << 21

_INDEX_NAMES = ("", "unnamed:0", "indexlevel0")
_KEY_NAME = re.compile(r"(id|key|sku|code|item|word)$")
_NO_KEY = re.compile(r"-?\d+[.,]\d+|true|false|\d{4}-\d\d-\d\d.*|\[.*\]", re.IGNORECASE)
_OMITTED = object()
_KEYS: TypeAdapter[list[str]] = TypeAdapter(Annotated[list[AttributeKey], Field(fail_fast=True)])
_RECORDS: TypeAdapter[Any] = TypeAdapter(Annotated[list[dict[AttributeText, Value | None]], Field(fail_fast=True)])


class AttributeLayout(Layout):
    """Which columns of a table hold the keys and the attributes."""

    key: Column | None = None
    """The column that holds the keys. By default the first, unless that numbers the rows or holds amounts or dates."""
    columns: list[Column] | None = Field(None, min_length=1, max_length=MOST_ATTRIBUTES, fail_fast=True)
    """The columns to take. By default, all the others."""
    text_columns: list[Column] = Field([], max_length=MOST_ATTRIBUTES, fail_fast=True)
    """Columns to keep as text, though they look like numbers."""


class _Part(NamedTuple):
    """One file's table, and the positions of its columns."""

    table: Table
    key: int
    attributes: dict[str, int]


class AttributeFiles:
    """A dataset's tables. They are read whole once to check them, so that `pages` never fails half way.

    If `lenient`, the caller deals with values that no attribute may have, and a column of mixed types is text.
    """

    def __init__(self, files: Sequence[Source], limits: Limits, layout: AttributeLayout, lenient: bool = False) -> None:
        self._files, self._limits, self._layout, self._lenient = files, limits, layout, lenient
        self.kinds: dict[str, Kind] = {}
        self.mixed_columns: list[str] = []
        self.rows_without_key = 0
        self.read_as: dict[str, Any] = {}
        """The layout of the first file, as it was set or sniffed."""
        self._types: dict[str, CellTypes] = {}
        hashes = array("q")  # 8 bytes for each key, where a set of them would take 100
        for keys in self._checked_keys():
            hashes.extend(map(hash, keys))
            if len(hashes) > MOST_ROWS:
                message = f"One call may read {MOST_ROWS:,} rows of attributes. Split the table."
                raise TooLarge("batch_too_large", message, limit=MOST_ROWS)
        for name, types in self._types.items():
            try:
                self.kinds[name] = types.kind
            except Invalid:
                if not lenient:
                    raise
                self.kinds[name] = types.kind = "text"
                self.mixed_columns.append(name)
        ordered = np.frombuffer(hashes, np.int64)
        ordered.sort()
        repeats = ordered[1:] == ordered[:-1]
        self.rows, self.rows_repeating_key = len(ordered), int(repeats.sum())
        self._repeated_hash = int(ordered[repeats.argmax()]) if self.rows_repeating_key else None
        self.repeated_key: str | None = None
        """An example, once `pages` has passed it."""

    def pages(self) -> Iterator[dict[str, dict[str, Any]]]:
        """Some keys at a time, with their attributes. Of a key's rows, the later adds to and overrides the earlier."""
        for part in map(self._open, self._files):
            for keys, records in self._stored_entries(part) if part.table.typed else self._text_entries(part):
                page = dict(zip(keys, records, strict=True))
                if len(page) < len(keys):
                    page = {key: {} for key in keys}
                    for key, record in zip(keys, records, strict=True):
                        page[key] |= record
                if self._repeated_hash is not None and self.repeated_key is None:
                    self.repeated_key = next((key for key in keys if hash(key) == self._repeated_hash), None)
                yield page

    def _checked_keys(self) -> Iterator[list[str]]:
        """Every row's key, noting meanwhile what each column holds."""
        import pyarrow.compute as pc

        for part in map(self._open, self._files):
            table = part.table
            self.read_as = self.read_as or table.layout.model_dump(exclude_none=True) | {
                "key": table.column(part.key) or part.key
            }
            self.kinds |= dict.fromkeys(part.attributes, "as stored")
            if len(self.kinds) > MOST_ATTRIBUTES:
                message = f"{table.source.name} has over {MOST_ATTRIBUTES:,} attributes. Name the wanted `columns`."
                raise TooLarge("batch_too_large", message, limit=MOST_ATTRIBUTES)
            if table.typed:
                yield from (keys for keys, _ in self._stored_entries(part, checking=True))
                continue
            as_text = {table.place(column) + 1 for column in self._layout.text_columns}
            for name, position in part.attributes.items():
                self._types.setdefault(name, CellTypes(name, table, as_text=position in as_text))
            for keys, columns in self._text_pages(part, checking=True):
                unfit = pc.or_(pc.greater(pc.utf8_length(keys), LONGEST_KEY), pc.match_substring(keys, "\0"))
                if pc.any(unfit).as_py():
                    raise _unusable(table, keys.filter(unfit)[0].as_py(), table.column(part.key))
                for name, cells in zip(part.attributes, columns, strict=True):
                    if not self._lenient and len(long := keys.filter(pc.greater(pc.utf8_length(cells), LONGEST_TEXT))):
                        raise _unusable(table, long[0].as_py(), name)
                    self._types[name].note(keys, cells)
                yield keys.to_pylist()

    def _open(self, file: Source) -> _Part:
        layout, limits = self._layout, self._limits
        is_workbook = kind_of(file, limits, layout) == "excel"
        if is_workbook and _unzipped_size(file, limits) > _LARGEST_WORKBOOK:
            message = f"{file.name} is over {_LARGEST_WORKBOOK:,} bytes once unzipped. Save it as CSV."
            raise TooLarge("dataset_too_large", message, dataset=file.name, limit=_LARGEST_WORKBOOK)
        wanted = [*([] if layout.key is None else [layout.key]), *(layout.columns or [])]
        table = open_table(file, limits, layout, wanted, longest_row=_LONGEST_ROW)
        if table.layout.header is False and layout.header is None:
            message = (
                f"{file.name} seems to have no header. Add one that names the attributes, or set `header`: to its "
                "row's number, or to false to name them by position."
            )
            raise Invalid("ambiguous_header", message, dataset=file.name)
        key = _default_key(table) if layout.key is None else table.place(layout.key) + 1
        if layout.columns:  # as the caller spelt them, which is how `where` will
            names = [column if isinstance(column, str) else table.column(column) for column in layout.columns]
            return _Part(
                table, key, {name: table.place(one) + 1 for name, one in zip(names, layout.columns, strict=True)}
            )
        others = [name for at, name in enumerate(table.all_columns(), 1) if at != key and not _is_index_name(name)]
        if not others:
            message = f"{file.name} has no column beside its keys, {table.column(key)!r}. Add one for each attribute."
            raise Invalid("no_attributes", message, dataset=file.name)
        if long := next((name for name in others if len(name) > LONGEST_TEXT), None):
            raise _unusable(table, table.column(key), long[:100])
        return _Part(table, key, {name: table.place(name) + 1 for name in others})

    def _text_pages(self, part: _Part, checking: bool = False) -> Iterator[tuple[Any, list[Any]]]:
        """The keys and the other cells, trimmed, of the rows that have a key."""
        import pyarrow.compute as pc

        step = max(1, min(_PAGE_ROWS, _PAGE_CELLS // len(part.attributes)))
        has_float_keys = None  # as pandas writes a column of ids that has gaps: 17850.0
        for _, batch in part.table.batches([part.key, *part.attributes.values()]):
            for start in range(0, len(batch[0]), step):
                keys, *columns = (trimmed(cells[start : start + step]) for cells in batch)
                keyed = pc.binary_length(keys).to_numpy() > 0
                if checking:
                    check_ids(keys, part.table.column(part.key), part.table.source.name)
                    filled = sum(pc.binary_length(cells).to_numpy() for cells in columns) > 0
                    self.rows_without_key += int((filled & ~keyed).sum())
                if keyed.any():
                    keys = keys.filter(keyed)
                    has_float_keys = are_whole_floats(keys) if has_float_keys is None else has_float_keys
                    yield (
                        without_point_zero(keys) if has_float_keys else keys,
                        [cells.filter(keyed) for cells in columns],
                    )

    def _text_entries(self, part: _Part) -> Iterator[Entries]:
        names = list(part.attributes)
        for keys, columns in self._text_pages(part):
            values = [self._types[name].values(cells) for name, cells in zip(names, columns, strict=True)]
            yield keys.to_pylist(), [dict(zip(names, row, strict=False)) for row in zip(*values, strict=True)]

    def _stored_entries(self, part: _Part, checking: bool = False) -> Iterator[Entries]:
        """Of JSON Lines and Parquet, whose values have types. A field that a line omits is left alone."""
        keys: list[str] = []
        records: list[dict[str, Any]] = []
        size = 0
        for _, (key, *cells) in part.table.rows([part.key, *part.attributes.values()], _OMITTED):
            record = {
                name: _plain(cell) for name, cell in zip(part.attributes, cells, strict=True) if cell is not _OMITTED
            }
            if isinstance(key, list | dict):
                raise _unusable(part.table, str(key), part.table.column(part.key))
            if key is _OMITTED or not (key := spell(key).strip()):
                self.rows_without_key += checking and any(value not in (None, "") for value in record.values())
                continue
            keys.append(key)
            records.append(record)
            size += len(repr(record))
            if len(keys) == _PAGE_ROWS or size > _PAGE_BYTES:
                yield _checked(part, keys, records, self._lenient) if checking else (keys, records)
                keys, records, size = [], [], 0
        if keys:
            yield _checked(part, keys, records, self._lenient) if checking else (keys, records)


def _is_index_name(name: str) -> bool:
    return loosely(name) in _INDEX_NAMES


def _default_key(table: Table) -> int:
    """The first column, unless that is the index that pandas and R write, or cannot hold keys."""
    firsts = [first for _, (cell,) in islice(table.rows([1]), 100) if (first := spell(cell).strip())]
    named = [at for at, name in enumerate(table.columns, 1) if _KEY_NAME.search(loosely(name))]
    if len(table.columns) > 2 and _is_index_name(table.columns[0]) and all(map(str.isdecimal, firsts)):
        return 2 if firsts[:2] in (["0"], ["1"], ["0", "1"], ["1", "2"]) or 2 in named else 1
    return named[0] if named and any(map(_NO_KEY.fullmatch, firsts)) else 1


def _unzipped_size(file: Source, limits: Limits) -> int:
    with seekable(file, limits) as path, naming_damage(file, "workbook"):
        if not zipfile.is_zipfile(path):
            return path.stat().st_size
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())


def _plain(cell: Any) -> Any:
    """As JSON could hold it. NaN is a missing value."""
    if type(cell) in (str, int, bool):
        return cell
    if isinstance(cell, list):
        return [value for value in map(_plain, cell) if value is not None]
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bytes | UUID):
        return spell(cell)
    return None if cell != cell else float(cell) if isinstance(cell, Decimal) else cell


def _checked(part: _Part, keys: list[str], records: list[dict[str, Any]], lenient: bool) -> Entries:
    import pyarrow as pa

    try:
        _KEYS.validate_python(keys)
        _RECORDS.validate_python([] if lenient else records, strict=True)
    except ValidationError as error:
        row, *within = error.errors()[0]["loc"]
        column = str(within[0]) if within else part.table.column(part.key)
        raise _unusable(part.table, keys[int(row)], column) from error
    check_ids(pa.array(keys), part.table.column(part.key), part.table.source.name)
    return keys, records


def _unusable(table: Table, key: str, column: str) -> Invalid:
    message = (
        f"In {table.source.name}, the key {key[:100]!r} has a value in {column!r} that cannot be used. A key is text "
        f"of up to {LONGEST_KEY} characters or a whole number. An attribute is a boolean, a number, text of up to "
        f"{LONGEST_TEXT:,} characters, or a list of those. Correct it, or name the wanted `columns`."
    )
    return Invalid("invalid_attribute", message, dataset=table.source.name, column=column)

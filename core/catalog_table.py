"""A catalog as it is uploaded: a table that says what each key is, read into features and attributes."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import Field, TypeAdapter, ValidationError

from core.arrays import Longs
from core.catalog import Catalog
from core.errors import Invalid
from core.limits import Limits
from core.progress import Progress, Report, ignore
from core.search.attribute_files import AttributeFiles, AttributeLayout, Entries
from core.search.attributes import LONGEST_TEXT, Value
from core.source import Source
from core.tables.archives import files_of
from core.tables.layout import Column
from core.tables.opening import open_table
from core.vocabulary import Keys

_MOST_UNFIT = 0.1  # of a column's cells. With more that are too long, it is no attribute
_STEADY = 0.5  # of a column's cells must be their key's usual value, where the table is a log
_VALUE: TypeAdapter[Any] = TypeAdapter(Value)

Columns = dict[str, list[Any]]
"""By name, a value or None for each key."""


class CatalogLayout(AttributeLayout):
    """Which columns of a table hold the keys, the attributes and the features."""

    features: list[Column] | None = Field(None, max_length=100, fail_fast=True, examples=[["title", "brand"]])
    """The columns to learn from. By default, all that hold text or lists."""


@dataclass(frozen=True, eq=False)
class CatalogTable:
    """A catalog in memory, with a row for each distinct key, in the order of the file."""

    keys: Keys
    features: Columns
    """Whole, however long, and typed as attributes are."""
    attributes: Columns
    tally: dict[str, int]
    notices: list[str]
    layout: dict[str, Any]

    def __len__(self) -> int:
        return len(self.keys)

    def cells(self, row: int) -> dict[str, Any]:
        """A row's features. The row -1 has none."""
        return _record(self.features, row)

    def kept(self, rows: Longs, features: list[str], uploaded_at: float) -> Catalog:
        """What a version keeps, given the row here, or -1, of each of its keys; and the columns that it learnt from."""
        # Copied, because each of orjson's results holds 4 KB however short it is.
        records = [memoryview(orjson.dumps(_record(self.attributes, row))).tobytes() for row in rows.tolist()]
        return Catalog.of(features, list(self.attributes), records, uploaded_at)


class _CatalogFiles(AttributeFiles):
    def entries(self) -> Iterator[Entries]:
        """Every row that has a key, some at a time. `pages` would merge the rows of one key."""
        for part in map(self._open, self._files):
            yield from self._stored_entries(part) if part.table.typed else self._text_entries(part)


def read_catalog(source: Source, layout: CatalogLayout, limits: Limits, report: Report = ignore) -> CatalogTable:
    with files_of(source, limits, layout.files) as files:
        named, features = _spelt(files[0], layout, limits)
        columns = named and list(dict.fromkeys([*named, *features]))
        tables = _CatalogFiles(files, limits, layout.model_copy(update={"columns": columns}), lenient=True)
        if not tables.rows:
            raise Invalid("empty_dataset", f"The catalog {source.name} has no row with a key.", dataset=source.name)
        keys, values, varying = _by_key(_reporting(tables, report), list(tables.kinds))

    notices = []
    if tables.rows_repeating_key > len(keys) and (varying := [n for n in varying if n not in [*named, *features]]):
        # A log that serves as its own catalog must not publish who bought what.
        values = {name: cells for name, cells in values.items() if name not in varying}
        notices.append(f"The catalog's columns {varying} differ between the rows of one key, and were left out.")
    if layout.features is None:
        features = [name for name, cells in values.items() if tables.kinds[name] != "date" and _holds_text(cells)]
    attributes = {}
    for name in named or values:
        cells, unfit = _as_attributes(values[name])
        if unfit <= _MOST_UNFIT * (len(cells) - values[name].count(None)):
            attributes[name] = cells
            if unfit:
                notices.append(f"{unfit:,} cells of the catalog's column {name!r} are too long to be attributes.")
    for name in (name for name in tables.mixed_columns if name in attributes):
        notices.append(f"The catalog's column {name!r} mixes types or spellings, so it was read as text.")
    tally = {
        "catalog_keys": len(keys),
        "catalog_rows_without_key": tables.rows_without_key,
        "catalog_rows_repeating_key": tables.rows_repeating_key,
    }
    return CatalogTable(
        keys=Keys.of(keys),
        features={name: values.get(name, keys) for name in features},  # the one column not in `values` is the key
        attributes=attributes,
        tally={name: count for name, count in tally.items() if count},
        notices=notices,
        layout=tables.read_as,
    )


def _spelt(file: Source, layout: CatalogLayout, limits: Limits) -> tuple[list[str], list[str]]:
    """The names of `columns` and `features`: the table's own, unless `columns` spells one otherwise."""
    columns, features = layout.columns or [], layout.features or []
    table = open_table(file, limits, layout, [*([] if layout.key is None else [layout.key]), *columns, *features])
    names = {table.column(one): one if isinstance(one, str) else table.column(one) for one in columns}
    return list(names.values()), list(dict.fromkeys(names.get(own, own) for own in map(table.column, features)))


def _reporting(tables: _CatalogFiles, report: Report) -> Iterator[Entries]:
    done = 0
    for keys, records in tables.entries():
        report(Progress(stage="reading", percent=100 * done / tables.rows))
        done += len(keys)
        yield keys, records


def _by_key(pages: Iterable[Entries], names: Sequence[str]) -> tuple[list[str], Columns, list[str]]:
    """The distinct keys, their values, and the columns that mostly vary within a key.

    A key with several rows takes its most frequent value in each column, and of those the newest.
    """
    rows: dict[str, int] = {}
    columns: Columns = {name: [] for name in names}
    later: dict[str, Counter[tuple[int, Any]]] = {name: Counter() for name in names}
    for keys, records in pages:
        new, repeated_rows, repeated = [], [], []
        for key, record in zip(keys, records, strict=True):
            if key in rows:
                repeated_rows.append(rows[key])
                repeated.append(record)
            else:
                rows[key] = len(rows)
                new.append(record)
        for name, cells in columns.items():
            cells.extend(record.get(name) for record in new)
            later[name].update(zip(repeated_rows, _hashable([one.get(name) for one in repeated]), strict=True))
    return list(rows), columns, [name for name in names if not _take_usual(columns[name], later.pop(name))]


def _take_usual(cells: list[Any], later: Counter[tuple[int, Any]]) -> bool:
    """Replace each first cell by its row's most frequent value. Returns whether most of the later cells agree."""
    rows = list({row for row, _ in later})
    votes = Counter(zip(rows, _hashable([cells[row] for row in rows]), strict=True))
    votes.update(later)
    most: dict[int, int] = {}
    filled = 0
    for (row, cell), count in votes.items():
        if cell is not None:
            filled += count
            if count >= most.get(row, 0):
                most[row], cells[row] = count, json.loads(cell) if isinstance(cell, bytes) else cell
    return sum(most.values()) - len(most) >= _STEADY * (filled - len(most))


def _hashable(cells: list[Any]) -> list[Any]:
    """Lists and objects become the bytes of their JSON."""
    if {list, dict}.isdisjoint(map(type, cells)):
        return cells
    return [json.dumps(cell, default=str).encode() if isinstance(cell, list | dict) else cell for cell in cells]


def _holds_text(cells: list[Any]) -> bool:
    return any(isinstance(cell, str | list) for cell in cells)


def _as_attributes(cells: list[Any]) -> tuple[list[Any], int]:
    """The same, without the cells that no attribute can hold; and the number of those."""
    unfit = [row for row, cell in enumerate(cells) if cell is not None and not _fits(cell)]
    if unfit:
        cells = cells.copy()
        for row in unfit:
            cells[row] = None
    return cells, len(unfit)


def _fits(cell: Any) -> bool:
    if isinstance(cell, str) and cell.isascii():
        return len(cell) <= LONGEST_TEXT
    try:
        _VALUE.validate_python(cell, strict=True)
    except ValidationError:
        return False
    return True


def _record(columns: Columns, row: int) -> dict[str, Any]:
    return {} if row < 0 else {name: cells[row] for name, cells in columns.items() if cells[row] is not None}

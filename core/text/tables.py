"""CSV, TSV, JSON Lines and Parquet behind one face. Tables are streamed, so reading the head of one is cheap."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.text import delimited, streams
from core.text.streams import Advance

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_LINES = 2000
_BATCH_BYTES = 1 << 20
_JSON_LINES = {".jsonl", ".ndjson", ".json"}
_SPREADSHEETS = {".xlsx", ".xls", ".ods"}
_TABLES = {".csv", ".tsv", ".parquet"} | _JSON_LINES | _SPREADSHEETS


def is_table(name: str) -> bool:
    return streams.extension(name) in _TABLES


def open_table(source: Source, limits: Limits, encoding: str = "utf-8", wanted: Sequence[str] = ()) -> "Table":
    """Read the table's head. Give the columns that are `wanted`, if known: they tell a header from a title."""
    extension = streams.extension(source.name)
    if extension not in _TABLES - _SPREADSHEETS:
        message = (
            f"{source.name} is not a table that can be read. "
            "Upload CSV, TSV, JSON Lines or Parquet, under a name that ends in .csv, .tsv, .jsonl or .parquet."
        )
        raise Invalid("not_a_table", message, dataset=source.name)
    kind = _Parquet if extension == ".parquet" else _JsonLines if extension in _JSON_LINES else _Delimited
    return kind(source, limits, encoding, wanted)


class Table(ABC):
    """Every row below the header is given, also an empty one, so that the caller can count what it drops."""

    columns: list[str]
    dialect: dict[str, Any]
    """`format`, and for CSV and TSV `separator`, `quoted` and `header_row`."""

    def __init__(self, source: Source, limits: Limits, encoding: str, wanted: Sequence[str]) -> None:
        self.source, self._limits, self._encoding = source, limits, encoding
        self._bytes_read = 0
        self._read_head(wanted)

    def column(self, name: str) -> str:
        """The table's own spelling of a column's name, which may differ in case, spaces and underscores."""
        found = [column for column in self.columns if column == name] or [
            column for column in self.columns if delimited.loosely(column) == delimited.loosely(name)
        ]
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            message = f"{self.source.name} has {problem} named {name!r}. Its columns are {self.choices}."
            raise Invalid("unknown_column", message, dataset=self.source.name, columns=self.columns)
        return found[0]

    @property
    def choices(self) -> str:
        return ", ".join(repr(column[:60]) for column in self.columns[:50])

    @abstractmethod
    def rows(self, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        """These cells of each row: strings from CSV and TSV; elsewhere, values of their own type, or None."""

    @abstractmethod
    def batches(self, columns: Sequence[str], advance: Advance | None = None) -> Iterator[list["pa.Array"]]:
        """These columns, some rows at a time, as strings or lists of strings. Numbers keep their spelling."""

    @abstractmethod
    def _read_head(self, wanted: Sequence[str]) -> None: ...

    def _lines(self, advance: Advance | None = None) -> Iterator[str]:
        def counted(page: list[str]) -> list[str]:
            self._bytes_read += sum(map(len, page))
            return page

        return chain.from_iterable(map(counted, streams.pages(self.source, self._limits, self._encoding, advance)))

    def _head(self) -> list[str]:
        head = next(self._in_batches(islice(self._lines(), _HEAD_LINES)), [])
        if not any(re.search(r'[^\s,;|"]', line) for line in head):
            message = f"{self.source.name} is empty, or begins with nothing but empty rows. Upload it again."
            raise Invalid("empty_dataset", message, dataset=self.source.name)
        return head

    def _in_batches(self, rows: Iterable[Any]) -> Iterator[list[Any]]:
        batch, full = [], self._bytes_read + _BATCH_BYTES
        for row in rows:
            batch.append(row)
            if self._bytes_read >= full:
                yield batch
                batch, full = [], self._bytes_read + _BATCH_BYTES
        if batch:
            yield batch

    def _not_text(self, column: str) -> Invalid:
        message = f"Column {column!r} of {self.source.name} must hold either text or lists of tokens, in every row."
        return Invalid("wrong_column_type", message, dataset=self.source.name)


class _Delimited(Table):
    def _read_head(self, wanted: Sequence[str]) -> None:
        tabs = streams.extension(self.source.name) == ".tsv"
        self._dialect, self.columns = delimited.sniff(self.source.name, self._head(), wanted, tabs)
        self.dialect = {"format": "tsv" if tabs else "csv"} | self._dialect._asdict()

    def rows(self, columns: Sequence[str], advance: Advance | None = None) -> Iterator[Sequence[Any]]:
        places = [self.columns.index(self.column(name)) for name in columns]
        rows = delimited.rows(self.source.name, self._lines(advance), self._dialect, len(self.columns))
        return map(itemgetter(*places), rows) if len(places) > 1 else zip(map(itemgetter(*places), rows))

    def batches(self, columns: Sequence[str], advance: Advance | None = None) -> Iterator[list["pa.Array"]]:
        import pyarrow as pa

        for batch in self._in_batches(self.rows(columns, advance)):
            yield [pa.array(map(itemgetter(at), batch), pa.string(), size=len(batch)) for at in range(len(columns))]


class _JsonLines(Table):
    def _read_head(self, wanted: Sequence[str]) -> None:
        records = self._records(self._head(), json.JSONDecoder())
        self.columns = list(dict.fromkeys(name for record in records for name in record))
        self.dialect = {"format": "jsonl"}

    def rows(self, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        names = list(map(self.column, columns))
        return (tuple(map(record.get, names)) for record in self._records(self._lines(), json.JSONDecoder()))

    def batches(self, columns: Sequence[str], advance: Advance | None = None) -> Iterator[list["pa.Array"]]:
        names = list(map(self.column, columns))
        as_written = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
        for batch in self._in_batches(self._records(self._lines(advance), as_written)):
            yield [self._array(name, [record.get(name) for record in batch]) for name in names]

    def _array(self, column: str, cells: list[Any]) -> "pa.Array":
        import pyarrow as pa

        kinds = set(map(type, cells)) - {type(None)}
        if kinds not in (set(), {str}, {list}):
            raise self._not_text(column)
        try:
            return pa.array(cells, pa.list_(pa.string()) if list in kinds else pa.string())
        except UnicodeError:  # half of a surrogate pair, as in a message that was cut inside an emoji
            return self._array(column, json.loads(json.dumps(cells, ensure_ascii=False).encode(errors="replace")))
        except pa.ArrowException as error:
            raise self._not_text(column) from error

    def _records(self, lines: Iterable[str], decoder: json.JSONDecoder) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(lines, 1):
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
            yield value if isinstance(value, dict) else {"value": value}


class _Parquet(Table):
    def _read_head(self, wanted: Sequence[str]) -> None:
        with self._open() as file:
            self.columns = file.schema_arrow.names
        self.dialect = {"format": "parquet"}

    def rows(self, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        for arrays in self._arrays(columns, None):
            yield from zip(*(array.to_pylist() for array in arrays), strict=True)

    def batches(self, columns: Sequence[str], advance: Advance | None = None) -> Iterator[list["pa.Array"]]:
        for arrays in self._arrays(columns, advance):
            yield list(map(self._as_text, columns, arrays))

    def _as_text(self, column: str, array: "pa.Array") -> "pa.Array":
        import pyarrow as pa

        try:
            return array.cast(pa.list_(pa.string()) if pa.types.is_nested(array.type) else pa.string())
        except pa.ArrowException as error:
            raise self._not_text(column) from error

    def _arrays(self, columns: Sequence[str], advance: Advance | None) -> Iterator[list["pa.Array"]]:
        names, size, stored = list(map(self.column, columns)), 0, self.source.path.stat().st_size
        with self._open() as file:
            rows = file.metadata.num_rows
            unpacked = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
            step = min(max(1, _BATCH_BYTES * rows // max(1, unpacked)), 1 << 15)
            for batch in file.iter_batches(step, columns=list(dict.fromkeys(names)), use_threads=False):
                size += batch.nbytes
                streams.check_size(self.source, size, self._limits)
                if advance:
                    advance(stored * len(batch) // max(1, rows))
                yield [batch.column(name) for name in names]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.source.path, buffer_size=_BATCH_BYTES, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            message = f"{self.source.name} is not a whole Parquet file. Upload it again, with no compression around it."
            raise Invalid("corrupt_dataset", message, dataset=self.source.name) from error

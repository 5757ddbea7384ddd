"""Parquet: a column for each dotted path through its structs and lists."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from core.tables import streams
from core.tables.cells import as_strings, is_list
from core.tables.layout import Column
from core.tables.streams import Advance
from core.tables.table import Batch, Table

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_ROWS = 1 << 15  # of a batch


class ParquetTable(Table):
    def _read_head(self, wanted: Sequence[Column]) -> None:
        with self._open() as file:
            self._paths = [path for field in file.schema_arrow for path in _paths(field)]
        self.columns = [".".join(path) for path in self._paths]

    def rows(self, columns: Sequence[Column], omitted: Any = None) -> Iterator[tuple[int, Sequence[Any]]]:
        for lines, cells in self.typed_batches(columns):
            yield from zip(lines.tolist(), zip(*(array.to_pylist() for array in cells), strict=True), strict=True)

    def batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        for lines, cells in self.typed_batches(columns, advance):
            yield Batch(lines, list(map(self._as_text, columns, cells)))

    def _as_text(self, column: Column, array: "pa.Array") -> "pa.Array":
        import pyarrow as pa

        try:
            return _relisted(array, as_strings(array.flatten())) if is_list(array.type) else as_strings(array)
        except pa.ArrowException as error:
            raise self._not_text(self.column(column)) from error

    def typed_batches(self, columns: Sequence[Column], advance: Advance | None = None) -> Iterator[Batch]:
        """As `batches`, but each column keeps its type."""
        paths, size, line = [self._paths[self.place(column)] for column in columns], 0, 1
        with self._open() as file:
            rows = file.metadata.num_rows
            groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
            # A few encoded bytes may stand for billions of equal values.
            values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
            streams.check_size(self.source, 4 * values, self._limits)
            unpacked = max(sum(group.total_byte_size for group in groups), 8 * values)
            step = min(max(1, streams.PAGE_BYTES * rows // max(1, unpacked)), _MOST_ROWS)
            batches = file.iter_batches(step, columns=list({path[0] for path in paths}), use_threads=False)
            while True:
                with streams.naming_damage(self.source, "Parquet file"):
                    if (batch := next(batches, None)) is None:
                        return
                    cells = [_reach(batch.column(path[0]), path[1:]) for path in paths]
                size += batch.nbytes
                streams.check_size(self.source, size, self._limits)
                if advance:
                    advance(self.source.size * len(batch) // max(1, rows))
                yield Batch(line + np.arange(len(batch)), cells)
                line += len(batch)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with streams.seekable(self.source, self._limits) as path:
            with streams.naming_damage(self.source, "Parquet file"):
                file = pq.ParquetFile(
                    path, buffer_size=streams.PAGE_BYTES, pre_buffer=False, page_checksum_verification=True
                )
            with file:
                yield file


def _paths(field: "pa.Field") -> list[tuple[str, ...]]:
    import pyarrow as pa

    inner = field.type
    while is_list(inner):
        inner = inner.value_type
    if not pa.types.is_struct(inner):
        return [(field.name,)]
    return [(field.name, *path) for child in inner for path in _paths(child)]


def _reach(array: "pa.Array", path: tuple[str, ...]) -> "pa.Array":
    import pyarrow.compute as pc

    if not path:
        return array
    if is_list(array.type):
        return _relisted(array, _reach(array.flatten(), path))
    return _reach(pc.struct_field(array, [path[0]]), path[1:])


def _relisted(lists: "pa.Array", entries: "pa.Array") -> "pa.Array":
    """Lists of the same lengths, with other entries."""
    import pyarrow as pa
    import pyarrow.compute as pc

    ends = np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())
    return pa.ListArray.from_arrays(np.append(0, ends).astype(np.int32), entries)

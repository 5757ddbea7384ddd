"""A Parquet table with a column of keys, a column of lists of numbers and, if they are known, counts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.formats.archives import parsed_as, seekable
from core.formats.base import Export, Import, Imported, Leading, Writer
from core.formats.rows import Rows
from core.formats.writing import Spout
from core.vocabulary import Keys

MEDIA_TYPE = "application/vnd.apache.parquet"

_KEY_NAMES = ("key", "word", "token", "item", "id", "__index_level_0__")
_BATCH_ROWS = 4096
_GROUP_NUMBERS = 1 << 22


def read(file: Import) -> Imported:
    import pyarrow.parquet as pq

    with parsed_as("a Parquet file", file):
        table = pq.ParquetFile(seekable(file), page_checksum_verification=True)
        key, numbers, count = _columns(file, table.schema_arrow)
        _check_size(file, table.metadata)
        rows, dim = Rows(replace(file, encoding="utf-8"), declared=table.metadata.num_rows), None
        for batch in table.iter_batches(_BATCH_ROWS, columns=[key, *numbers, *count]):
            keys = batch[key].cast("large_string").cast("large_binary").fill_null(b"").to_pylist()
            vectors = _vectors(file, batch.select(numbers).columns, dim)
            rows.add(keys, vectors, batch[count[0]].fill_null(0).to_numpy() if count else None)
            dim = vectors.shape[1]
    return rows.finish()


def _columns(file: Import, schema: Any) -> tuple[str, list[str], list[str]]:
    """The keys' column, the vectors' one or many, and the counts' one or none."""
    from pyarrow import types

    def where(*tests: Any) -> list[str]:
        kinds = (
            (field.name, field.type.value_type if types.is_dictionary(field.type) else field.type) for field in schema
        )
        return [name for name, kind in kinds if any(test(kind) for test in tests)]

    integers = where(types.is_integer)
    count = [name for name in integers if name.strip().lower() == "count"][:1]
    # Integers are keys only where no text is: a table of words often has an `id` too.
    texts = where(types.is_string, types.is_large_string, types.is_string_view, types.is_binary)
    key = file.choose("column of keys", texts or [name for name in integers if name not in count], _KEY_NAMES)
    lists = where(types.is_list, types.is_large_list, types.is_fixed_size_list)
    if not lists and (spread := where(types.is_floating)):
        return key, spread, count
    return key, [file.choose("column of lists of numbers", lists, ("vector", "embedding"))], count


def _check_size(file: Import, metadata: Any) -> None:
    """A few bytes of Parquet can stand for billions of equal numbers."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    file.check_memory(4 * sum(group.column(at).num_values for group in groups for at in range(group.num_columns)))


def _vectors(file: Import, columns: list[Any], dim: int | None) -> NDArray[Any]:
    """(rows, dim). A list that is null or of another length than most comes out as NaN, and so is refused by name."""
    if not hasattr(columns[0], "value_lengths"):
        file.check_dim(len(columns))
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
    lengths = columns[0].value_lengths().fill_null(0).to_numpy()
    dim = dim or int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    file.check_dim(dim)
    vectors = np.full((len(lengths), dim), np.nan, np.float32)
    numbers = columns[0].filter(lengths == dim).flatten().cast("float32", safe=False)
    vectors[lengths == dim] = numbers.to_numpy(zero_copy_only=False).reshape(-1, dim)
    return vectors


def write(export: Export, options: Leading) -> Iterator[bytes]:
    import pyarrow as pa

    embedding = export.version.embedding
    size, step = options.size(embedding), _GROUP_NUMBERS // embedding.dim
    vectors = pa.FixedSizeListArray.from_arrays(embedding.vectors.ravel(), embedding.dim)
    table = pa.table({"key": key_column(embedding.keys), "vector": vectors})
    if embedding.counts is not None:
        table = table.append_column("count", pa.array(embedding.counts))
    return streamed(table.slice(start, min(step, size - start)) for start in range(0, size, step))


def key_column(keys: Keys) -> Any:
    """An Arrow array over the keys' own bytes."""
    import pyarrow as pa

    return pa.LargeStringArray.from_buffers(len(keys), pa.py_buffer(keys.offsets), pa.py_buffer(keys.text))


def streamed(groups: Iterator[Any]) -> Iterator[bytes]:
    """A Parquet file, a row group at a time. Arrow encodes without the GIL."""
    import pyarrow.parquet as pq

    spout, first = Spout(), next(groups)
    with pq.ParquetWriter(spout, first.schema, use_dictionary=False, write_page_checksum=True) as writer:
        for group in chain([first], groups):
            writer.write_table(group)
            yield spout.drain()
    yield spout.drain()


READERS = {"parquet": read}
WRITERS = {"parquet": Writer(write, "parquet", MEDIA_TYPE)}

"""A Parquet table with a column of keys, a column of lists of numbers and, if they are known, counts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from core.formats.archives import parsed_as
from core.formats.base import Export, Import, Imported, Leading, Writer
from core.formats.table import read as read_table
from core.formats.writing import Spout
from core.tables.streams import seekable
from core.vocabulary import Keys

MEDIA_TYPE = "application/vnd.apache.parquet"

_GROUP_NUMBERS = 1 << 22


def read(file: Import) -> Imported:
    import pyarrow.parquet as pq

    with parsed_as("a Parquet file", file), seekable(file.source, file.limits) as path:
        metadata = pq.read_metadata(path)
    # A few bytes of Parquet can stand for billions of equal numbers.
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    file.check_memory(4 * sum(group.column(at).num_values for group in groups for at in range(group.num_columns)))
    return read_table(replace(file, layout=file.layout.model_copy(update={"table": "parquet"})))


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


WRITER = Writer(write, "parquet", MEDIA_TYPE)

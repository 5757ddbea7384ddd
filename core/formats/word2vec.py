"""word2vec's binary format: a line `rows dim`, then for each row its key, a space and `dim` little-endian float32."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from core.formats.base import Export, Import, Imported, Leading, Writer
from core.formats.rows import Rows
from core.formats.writing import blocks, escaped_block
from core.tables.streams import open_bytes

HEADER = re.compile(rb"\s*(\d{1,19})[ \t]+(\d{1,19})\s*")

_BLOCK_BYTES = 1 << 22
_LONGEST_REST = 1024  # bytes of a key after its first space
_WORD = re.compile(rb"[^\x00-\x20\x7f]{0,200} ")


def read(file: Import) -> Imported:
    with open_bytes(file.source, file.limits) as stream:
        if not (header := HEADER.fullmatch(stream.readline(100))):
            way_out = "Use the format `text` for GloVe's files, and `fasttext` for fastText's .bin."
            raise file.unreadable("does not start with word2vec's header, `rows dim`", way_out)
        rows, dim = Rows(file, declared=int(header[1])), int(header[2])
        file.check_dim(dim)
        _read_rows(stream, rows, dim)
    return rows.finish()


def _read_rows(stream: BinaryIO, rows: Rows, dim: int) -> None:
    data = stream.read(_BLOCK_BYTES)
    if _is_text(data, dim):
        raise rows.file.unreadable("holds its numbers as text", "Use the format `text`.")
    while True:
        more = stream.read(_BLOCK_BYTES)
        keys, vectors, start, stop = [], [], 0, len(data) - 4 * dim - (_LONGEST_REST if more else 0)
        while 0 <= (space := data.find(b" ", start)) < stop:
            if _WORD.match(data, space + 1):
                space = _end_of_key(data, space, dim)
            keys.append(data[start:space].lstrip(b"\n"))  # Google's tool ends a row with a newline; gensim does not
            start = space + 1 + 4 * dim
            vectors.append(data[space + 1 : start])
        rows.add(keys, np.frombuffer(b"".join(vectors), "<f4").reshape(-1, dim))
        for place, key in enumerate(keys, rows.tally["rows_read"] - len(keys) + 1):
            if b" " in key:
                rows.note("keys_with_spaces", place, key)
        data = data[start:]
        if len(data) > _BLOCK_BYTES or not more:
            break
        data += more
    if data.strip() or len(data) > _BLOCK_BYTES:
        found = rows.tally["rows_read"]
        cause = f"declares {rows.declared} rows of {dim} numbers, and breaks off after {found} whole ones"
        raise rows.file.unreadable(cause, declared=rows.declared, found=found)


def _end_of_key(data: bytes, first: int, dim: int) -> int:
    """Which space, from the `first` on, ends a key. gensim writes keys that hold spaces, and the format marks none.

    Text that is read as floats, or floats that are read from the wrong byte, have absurd magnitudes.
    """
    space = first
    while space < min(len(data) - 4 * dim, first + _LONGEST_REST):
        sizes = np.abs(np.frombuffer(data, "<f4", dim, space + 1))
        if (((sizes > 1e-12) & (sizes < 1e6)) | (sizes == 0)).all():
            return space
        if not (word := _WORD.match(data, space + 1)):
            break
        space = word.end() - 1
    return first


def _is_text(opening: bytes, dim: int) -> bool:
    """Any four bytes make a float, so text could pass for binary without an error."""
    lines = opening.split(b"\n", 8)[:8]
    printed = re.compile(rb"[^ ]+(?: +[-+.\deE]+){%d}\s*" % dim)
    return any(lines) and all(printed.fullmatch(line) for line in lines if line)


def write(export: Export, options: Leading) -> Iterator[bytes]:
    embedding = export.version.embedding
    size = options.size(embedding)
    yield f"{size} {embedding.dim}\n".encode()
    for block in blocks(size, embedding.dim // 8 + 1):
        rows = zip(escaped_block(embedding.keys, block), embedding.vectors[block].astype("<f4"), strict=True)
        yield b"".join([b"%b %b\n" % (key.encode(), vector.data) for key, vector in rows])


WRITER = Writer(write, "bin", "application/octet-stream")

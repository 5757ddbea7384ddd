"""NumPy's .npz with the arrays `keys`, `vectors` and, if they are known, `counts`. Never a pickle."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.formats.archives import parsed_as, unzip, zipped
from core.formats.base import Export, Import, Imported, Leading, Writer
from core.formats.rows import Rows
from core.formats.writing import blocks, escaped_block

_TRAILING_NUL = re.compile(r"\0\Z")  # NumPy takes it for padding
_BLOCK_ROWS = 4096


def read(file: Import) -> Imported:
    with parsed_as("an .npz file", file):
        arrays = {path.stem: _mapped(file, path) for path in sorted(unzip(file).glob("*.npy"))}

    def where(ndim: int, kinds: str) -> list[str]:
        return [name for name, array in arrays.items() if array.ndim == ndim and array.dtype.kind in kinds]

    count = [name for name in where(1, "iu") if name.lower() == "counts"]
    ids = [name for name in where(1, "iu") if name not in count]
    keys = arrays[file.choose("array of keys", where(1, "US") or ids, ("keys", "words", "vocab", "ids"))]
    vectors = arrays[file.choose("matrix of numbers", where(2, "fiu"), ("vectors", "embeddings"))]
    counts = arrays[count[0]] if count else None
    file.check_dim(vectors.shape[1])
    for name, array in {"keys": keys, "counts": counts}.items():
        if array is not None and len(array) != len(vectors):
            raise file.unreadable(f"has {len(array)} {name} and {len(vectors)} vectors", "Save one for each vector.")

    rows = Rows(file if keys.dtype.kind == "S" else replace(file, encoding="utf-8"), declared=len(keys))
    for start in range(0, len(keys), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        with parsed_as("an .npz file", file):
            spelt = [_bytes(key) for key in keys[block].tolist()]
        rows.add(spelt, vectors[block], None if counts is None else counts[block])
    return rows.finish()


def _mapped(file: Import, path: Path) -> NDArray[Any]:
    """Mapping checks the header's shape against the file's size, where loading would allocate it first."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        cause = f"holds `{path.stem}` as a pickle, which could run code"
        raise file.unreadable(cause, "Save keys as np.array(keys, dtype=str), and vectors as one matrix.") from error


def _bytes(key: bytes | str | int) -> bytes:
    return key if isinstance(key, bytes) else str(key).encode(errors="surrogatepass")


def write(export: Export, options: Leading) -> Iterator[bytes]:
    embedding = export.version.embedding
    size = options.size(embedding)
    longest = 1
    for block in blocks(size):
        longest = max(longest, *map(len, escaped_block(embedding.keys, block, _TRAILING_NUL)))
        yield b""
    keys = (escaped_block(embedding.keys, block, _TRAILING_NUL) for block in blocks(size))
    vectors = (embedding.vectors[block] for block in blocks(size))
    members = {
        "keys.npy": _npy(f"<U{longest}", (size,), keys),
        "vectors.npy": _npy("<f4", (size, embedding.dim), vectors),
    }
    if embedding.counts is not None:
        members["counts.npy"] = _npy("<i8", (size,), [embedding.counts[:size]])
    yield from zipped(members)


def _npy(dtype: str, shape: tuple[int, ...], parts: Iterable[Any]) -> Iterator[bytes]:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    yield header.getvalue()
    yield from (np.asarray(part, dtype).tobytes() for part in parts)


WRITER = Writer(write, "npz", "application/zip")

"""fastText's .bin: settings, a dictionary, an input matrix of words and then n-gram buckets, and an output matrix."""

import struct
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from core.arrays import Floats
from core.formats.base import Import, Imported
from core.formats.rows import KEY_OVERHEAD, Rows, all_finite
from core.params import SubwordSettings
from core.subwords import Subwords
from core.tables.streams import open_bytes
from core.vocabulary import Keys

_MAGIC = 793712314  # files from before 2017 have none, and lack the flags below
_NEWEST = 12
_SUPERVISED = 3
_END_OF_LINE = b"</s>"
_BLOCK_BYTES = 1 << 22
_BLOCK_WORDS = 1 << 13


class _Cursor:
    """Reads that take memory as the bytes arrive, so that a size field cannot allocate anything."""

    def __init__(self, file: Import, stream: BinaryIO) -> None:
        self.file = file
        self._stream = stream
        self._buffer = bytearray()

    def take(self, size: int) -> bytearray:
        while len(self._buffer) < size:
            self._fill()
        if size < _BLOCK_BYTES:
            taken = self._buffer[:size]
            del self._buffer[:size]
        else:  # hand over the buffer, not a copy of a matrix
            taken, self._buffer = self._buffer, self._buffer[size:]
            del taken[size:]
        return taken

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def word(self) -> bytes:
        while (end := self._buffer.find(0)) < 0:
            self.expect(len(self._buffer) < _BLOCK_BYTES, "a word in its dictionary has no end")
            self._fill()
        return bytes(self.take(end + 1)[:-1])

    def expect(self, holds: bool, otherwise: str) -> None:
        if not holds:
            way_out = "Upload it again, or use the format `word2vec-binary` for word2vec's .bin and `text` for a .vec."
            raise self.file.unreadable(f"is damaged, or is not a fastText model: {otherwise}", way_out)

    def _fill(self) -> None:
        more = self._stream.read(_BLOCK_BYTES)
        self.expect(bool(more), "it ends too soon")
        self._buffer += more
        self.file.check_memory(len(self._buffer))


def read(file: Import) -> Imported:
    with open_bytes(file.source, file.limits) as stream:
        cursor = _Cursor(file, stream)
        first, second = cursor.numbers("2i")
        flagged = first == _MAGIC
        cursor.expect(not flagged or second <= _NEWEST, f"its version, {second}, is newer than {_NEWEST}")
        dim, _window = cursor.numbers("2i") if flagged else (first, second)
        *_, model, buckets, min_n, max_n = cursor.numbers("9i12x")
        cursor.expect(1 <= model <= _SUPERVISED and buckets >= 0, "its settings make no sense")
        file.check_dim(dim)
        if model == _SUPERVISED and (not flagged or second < _NEWEST):
            max_n = 0  # older classifiers recorded a value that they never used
        words, counts = _dictionary(cursor, flagged)
        matrix = _input_matrix(cursor, len(words) + buckets, dim)
        _skip_output_matrix(cursor, flagged, dim)

    subwords = None
    if buckets and max_n >= max(min_n, 1):
        cursor.expect(
            max_n <= 16 and buckets <= 100_000_000, "it has n-grams over 16 long, or over 100,000,000 buckets"
        )
        settings = SubwordSettings(min_n=max(min_n, 1), max_n=max_n, buckets=buckets)
        subwords = Subwords(settings, np.arange(buckets, dtype=np.int32), matrix[len(words) :])
        cursor.expect(all_finite(subwords.vectors), "an n-gram's vector holds NaN or infinity")
    rows = Rows(file, declared=len(words))
    for start in range(0, len(words), _BLOCK_WORDS):
        block = slice(start, min(start + _BLOCK_WORDS, len(words)))
        vectors = _with_ngrams(words[block], matrix[block], subwords) if subwords else matrix[block]
        rows.add(words[block], vectors, np.array(counts[block]))
    imported = rows.finish()
    return replace(imported, embedding=replace(imported.embedding, subwords=subwords))


def _dictionary(cursor: _Cursor, flagged: bool) -> tuple[list[bytes], list[int]]:
    """The words and their counts. A classifier's labels follow them, and have no input vector."""
    entries, size, labels = cursor.numbers("3i8x")
    cursor.expect(min(size, labels) >= 0 and entries == size + labels, "the sizes of its dictionary disagree")
    cursor.file.check_memory(KEY_OVERHEAD * entries)
    pruned = cursor.numbers("q")[0] if flagged else -1
    words, counts = [], []
    for _ in range(entries):
        words.append(cursor.word())
        counts.append(cursor.numbers("qx")[0])
    if pruned >= 0 or (flagged and cursor.numbers("?")[0]):
        raise cursor.file.unreadable("is a quantised fastText model (.ftz)", "Import the .bin that it was made from.")
    return words[:size], counts[:size]


def _input_matrix(cursor: _Cursor, rows: int, dim: int) -> Floats:
    shape = cursor.numbers("2q")
    cursor.expect(shape == (rows, dim), f"its settings call for a {rows} × {dim} matrix, and it declares {shape}")
    return np.frombuffer(cursor.take(4 * rows * dim), "<f4").reshape(rows, dim)


def _skip_output_matrix(cursor: _Cursor, flagged: bool, dim: int) -> None:
    """Read to the end all the same, to know that the file is whole."""
    rows, width = cursor.numbers("x2q" if flagged else "2q")
    cursor.expect(rows >= 0 and width == dim, "its output matrix has the wrong shape")
    for left in range(4 * rows * dim, 0, -_BLOCK_BYTES):
        cursor.take(min(left, _BLOCK_BYTES))


def _with_ngrams(words: list[bytes], own: Floats, subwords: Subwords) -> Floats:
    """The mean of each word's own row and its n-grams' rows, which is what fastText serves."""
    from core.training.ngrams import ngrams_of  # compiled: the API, which lists the formats, must not load it

    ngrams = ngrams_of(Keys.of_utf8(words), subwords.settings)
    vectors: Floats = ngrams.averaging @ np.vstack([own, subwords.vectors[ngrams.buckets]])
    plain = np.array([word == _END_OF_LINE for word in words])
    vectors[plain] = own[plain]
    return vectors

"""A file's content, decompressed and within limits: as bytes, as UTF-8, or as lines."""

import codecs
import io
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, Any, BinaryIO, NamedTuple, cast

import numpy as np
import xz
from xopen import xopen

from core.errors import EmbedloomError, Invalid, TooLarge
from core.limits import Limits
from core.source import Source

# Told, as a file is read, how many more of its stored bytes have been used.
Advance = Callable[[int], None]

PAGE_BYTES = 1 << 20
LONGEST_ROW = 1 << 27  # bytes, where a row has to be held whole
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_NOT_TEXT: dict[bytes | tuple[bytes, ...], str] = {
    b"%PDF-": "a PDF",
    b"PAR1\x15": 'Parquet, which is read if `table` is "parquet"',
    b"{\\rtf": "an RTF document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    ZIP: "an archive or an Office document",
    (b"7z\xbc\xaf", b"Rar!\x1a"): "an archive other than zip or tar",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF89a"): "an image",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which is never opened",
    (b"ARROW1", b"\x93NUMPY", b"\x89HDF", b"Obj\x01", b"SQLite format 3\0"): "a binary data file",
}


class Page(NamedTuple):
    """A stretch of text, with every kind of line end as "\\n"."""

    line: int
    """The number of the line that it begins in, from 1."""
    utf8: bytes


def extension(name: str) -> str:
    """`.csv` for `Events.CSV.gz`."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


def check_size(source: Source, size: int, limits: Limits) -> None:
    if source.dataset_bytes(size) > limits.max_decompressed_bytes:
        message = (
            f"With {source.name}, the dataset holds more than {limits.max_decompressed_bytes:,} bytes once "
            "decompressed. Use less data, or raise EMBEDLOOM_MAX_DECOMPRESSED_BYTES."
        )
        raise TooLarge("dataset_too_large", message, dataset=source.name, limit=limits.max_decompressed_bytes)


@contextmanager
def naming_damage(source: Source, kind: str = "") -> Iterator[None]:
    """Blame the file for what a library raises on it: each has errors of its own, and few are documented."""
    try:
        yield
    except (EmbedloomError, MemoryError):
        raise
    except Exception as error:
        problem = f"is not a whole {kind}" if kind else "is cut short or damaged"
        message = f"{source.name} {problem} ({str(error)[:200] or type(error).__name__}). Save it and upload it again."
        raise Invalid("corrupt_dataset", message, dataset=source.name) from error


def _decompressed(stored: IO[bytes]) -> Any:
    """The standard library's xz and bz2 stop without a word at padding, or at a later part that is damaged."""
    start = stored.read(10)
    stored.seek(0)
    if start.startswith(b"\xfd7zXZ\0"):
        return xz.open(cast(BinaryIO, stored), "rb")
    if start.startswith(b"BZh") and start[4:] in (b"1AY&SY", b"\x17rE8P\x90"):
        import pyarrow as pa

        return pa.CompressedInputStream(stored, "bz2")
    if start.startswith(b"P*M\x18"):  # as parallel zstd begins
        return xopen(stored, "rb", threads=0, format="zst")
    return xopen(stored, "rb", threads=0) if start.startswith((b"\x1f\x8b", b"(\xb5/\xfd")) else stored


class _Checked(io.RawIOBase):
    def __init__(self, source: Source, limits: Limits, stored: IO[bytes], plain: Any, advance: Advance | None) -> None:
        self._source, self._limits, self._stored, self._plain, self._advance = source, limits, stored, plain, advance
        self._size = self._used = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def readinto(self, buffer: Any) -> int:
        with naming_damage(self._source):
            if isinstance(self._plain, xz.XZFile):  # it has no readinto
                size = len(data := self._plain.read(len(buffer)))
                buffer[:size] = data
            else:
                size = self._plain.readinto(buffer)
        self._size += size
        check_size(self._source, self._size, self._limits)
        if self._advance:
            before, self._used = self._used, self._stored.tell()
            self._advance(self._used - before)
        return size


@contextmanager
def open_bytes(source: Source, limits: Limits, advance: Advance | None = None) -> Iterator[io.BufferedReader]:
    """Buffered, and not seekable. gz, bz2, xz and zst are known by their first bytes."""
    with source.open() as stored, ExitStack() as opened:
        with naming_damage(source):
            plain = opened.enter_context(_decompressed(stored))
        with io.BufferedReader(_Checked(source, limits, stored, plain, advance), 1 << 16) as file:
            yield cast(io.BufferedReader, file)


def first_bytes(source: Source, limits: Limits, size: int = 512) -> bytes:
    with open_bytes(source, limits) as file:
        return file.read(size)


@contextmanager
def seekable(source: Source, limits: Limits) -> Iterator[Path]:
    """The decompressed bytes on disk, for a format whose table of contents comes last."""
    with source.path.open("rb") as stored:
        is_plain = type(source) is Source and stored.read(512) == first_bytes(source, limits)
    if is_plain:
        yield source.path
        return
    with NamedTemporaryFile() as copy:
        with open_bytes(source, limits) as file:
            shutil.copyfileobj(file, copy, PAGE_BYTES)
        copy.flush()
        yield Path(copy.name)


def chunks(
    source: Source, limits: Limits, encoding: str, size: Callable[[int], int], advance: Advance | None = None
) -> Generator[Page, None, None]:
    """The text without its BOM and ending in "\\n", cut anywhere. `size` maps bytes read to the next chunk's.

    UTF-8 passes unchecked, which is much faster: whoever takes it calls `decode`.
    """
    decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)()
    line, after_return = 1, False
    with open_bytes(source, limits, advance) as file:
        while chunk := file.read(size(start := file.tell())):
            is_last = not file.peek(1)
            if start == 0:
                _check_is_text(source, chunk[:4096], encoding)
            if decoder:
                with _naming_line(source, encoding, line):
                    chunk = decoder.decode(chunk, final=is_last).encode()
            if start == 0:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
            chunk, after_return = chunk.removeprefix(b"\n") if after_return else chunk, chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if is_last and chunk and not chunk.endswith(b"\n"):
                chunk += b"\n"
            yield Page(line, chunk)
            line += count_lines(chunk)


def pages(
    source: Source, limits: Limits, encoding: str, advance: Advance | None = None, longest: int = LONGEST_ROW
) -> Generator[Page, None, None]:
    """Whole lines of valid UTF-8, about PAGE_BYTES at a time."""

    def checked(page: Page) -> Page:
        if not page.utf8.isascii():
            decode(source, page)
        return page

    rest = bytearray()
    for chunk in chunks(source, limits, encoding, lambda _: PAGE_BYTES, advance):
        if end := chunk.utf8.rfind(b"\n") + 1:
            yield checked(Page(chunk.line, b"".join([rest, memoryview(chunk.utf8)[:end]])))
            rest = bytearray()
        rest += chunk.utf8[end:]
        if len(rest) > longest:
            raise _row_too_long(source, chunk.line + count_lines(chunk.utf8), longest)


def lines(source: Source, limits: Limits, encoding: str = "utf-8") -> Iterator[str]:
    """Every line, with its "\\n"."""
    for page in pages(source, limits, encoding):
        yield from lines_of(page)


def lines_of(page: Page) -> list[str]:
    return io.StringIO(page.utf8.decode()).readlines()


def count_lines(utf8: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(utf8, np.uint8) == ord("\n")))  # several times faster than bytes.count


def decode(source: Source, page: Page) -> str:
    with _naming_line(source, "utf-8", page.line):
        return page.utf8.decode()


def _row_too_long(source: Source, line: int, longest: int) -> TooLarge:
    message = f"The row at line {line:,} of {source.name} is over {longest:,} bytes long. Put each row on its own line."
    if longest < LONGEST_ROW:
        message += f" A train job reads rows of up to {LONGEST_ROW:,} bytes."
    return TooLarge("line_too_long", message, dataset=source.name, line=line, limit=longest)


@contextmanager
def _naming_line(source: Source, encoding: str, line: int) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
        message = (
            f"Line {line:,} of {source.name} is not {encoding} text. Set `encoding` to the file's own, "
            "such as windows-1252, gb18030 or utf-16, or save the file as UTF-8."
        )
        raise Invalid("wrong_encoding", message, dataset=source.name, line=line) from error


def _check_is_text(source: Source, start: bytes, encoding: str) -> None:
    if kind := next((kind for signatures, kind in _NOT_TEXT.items() if start.startswith(signatures)), None):
        message = f"{source.name} is not text: it is {kind}. Upload its content as plain text or as a table."
        raise Invalid("not_text", message, dataset=source.name)
    if start.count(0) > len(start) // 10 and not encoding.startswith(("utf-16", "utf-32")):
        message = (
            f"Line 1 of {source.name} is full of zero bytes. Either it is not text, or `encoding` must be set, "
            "probably to utf-16."
        )
        raise Invalid("wrong_encoding", message, dataset=source.name, line=1)

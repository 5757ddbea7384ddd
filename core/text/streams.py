"""A dataset's bytes, decompressed and within limits: as a binary file, as text, or as blocks of UTF-8."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

from xopen import xopen

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source

# Told, as a dataset is read, how many more of its stored bytes have been used.
Advance = Callable[[int], None]

BLOCK_BYTES = 1 << 21
_LARGEST_BLOCK = 4  # times BLOCK_BYTES
_LONGEST_LINE = 1 << 27  # characters, where a line has to be held whole
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_SPACES = [b"\n", b" ", b"\t", "\u3000".encode()]  # where to cut, best first
_PAUSES = [cut.encode() for cut in "。，,"]
_UNDECODABLE = "\udc80"  # no valid text holds a lone surrogate
codecs.register_error("embedloom.mark", lambda error: (_UNDECODABLE, error.end))


def extension(name: str) -> str:
    """`.csv` for `Events.CSV.gz`."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix


def check_size(source: Source, size: int, limits: Limits) -> None:
    if size > limits.max_decompressed_bytes:
        message = (
            f"{source.name} holds more than {limits.max_decompressed_bytes:,} bytes once decompressed. "
            "Use less data, or raise EMBEDLOOM_MAX_DECOMPRESSED_BYTES."
        )
        raise TooLarge("dataset_too_large", message, dataset=source.name, limit=limits.max_decompressed_bytes)


class _Checked(io.RawIOBase):
    def __init__(self, source: Source, limits: Limits, stored: BinaryIO, plain: Any, advance: Advance | None) -> None:
        self._source, self._limits, self._stored, self._plain, self._advance = source, limits, stored, plain, advance
        self._size = self._used = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._plain.readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            if self._plain is self._stored:
                raise
            message = f"{self._source.name} is cut short or damaged ({error}). Compress it and upload it again."
            raise Invalid("corrupt_dataset", message, dataset=self._source.name) from error
        self._size += size
        check_size(self._source, self._size, self._limits)
        if self._advance:
            before, self._used = self._used, self._stored.tell()
            self._advance(self._used - before)
        return size


@contextmanager
def open_bytes(source: Source, limits: Limits, advance: Advance | None = None) -> Iterator[io.BufferedReader]:
    """Buffered, and not seekable. gz, bz2, xz and zst are known by their first bytes."""
    with (
        source.path.open("rb") as stored,
        xopen(stored, "rb", threads=0) as plain,
        io.BufferedReader(_Checked(source, limits, stored, plain, advance), 1 << 16) as file,
    ):
        yield cast(io.BufferedReader, file)


@contextmanager
def open_text(
    source: Source, limits: Limits, encoding: str = "utf-8", advance: Advance | None = None
) -> Iterator[io.TextIOWrapper]:
    """Without a BOM, and with every kind of line end as "\\n"."""
    with (
        naming_bad_text(source, limits, encoding),
        open_bytes(source, limits, advance) as file,
        io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding) as text,
    ):
        yield text


def lines(source: Source, limits: Limits, encoding: str = "utf-8") -> Iterator[str]:
    """Every line, with its "\\n"."""
    return chain.from_iterable(pages(source, limits, encoding))


def pages(source: Source, limits: Limits, encoding: str, advance: Advance | None = None) -> Iterator[list[str]]:
    """The lines, some at a time."""
    with open_text(source, limits, encoding, advance) as text:
        while page := text.read(1 << 16):
            if len(rest := text.readline(_LONGEST_LINE)) == _LONGEST_LINE:
                message = f"{source.name} has a line of over {_LONGEST_LINE:,} characters. Put each row on its own."
                raise TooLarge("line_too_long", message, dataset=source.name, limit=_LONGEST_LINE)
            yield io.StringIO(page + rest).readlines()


def blocks(source: Source, limits: Limits, encoding: str = "utf-8", advance: Advance | None = None) -> Iterator[bytes]:
    """The text as UTF-8, cut between lines or, in a very long line, between tokens. The last block ends in "\\n".

    UTF-8 passes undecoded, which is much faster: whoever decodes it does so within `naming_bad_text`.
    """
    if encoding != "utf-8":
        with open_text(source, limits, encoding, advance) as text:
            yield from _recut(chunk.encode() for chunk in iter(lambda: text.read(BLOCK_BYTES), ""))
    else:
        with open_bytes(source, limits, advance) as file:
            yield from _recut(_chunks(file))


def _chunks(file: io.BufferedReader) -> Iterator[bytes]:
    if file.peek(3).startswith(codecs.BOM_UTF8):
        file.read(3)
    # Small at first, so that a small file still occupies several threads.
    while chunk := file.read(min(max(BLOCK_BYTES, file.tell() // 3), BLOCK_BYTES * _LARGEST_BLOCK)):
        if chunk.endswith(b"\r") and file.peek(1).startswith(b"\n"):
            file.read(1)
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def _recut(chunks: Iterable[bytes]) -> Iterator[bytes]:
    rest, ended = b"", True
    for chunk in chunks:
        last = len(chunk) < BLOCK_BYTES
        cuts = _SPACES if last else _SPACES + _PAUSES
        end = next((at + len(cut) for cut in cuts if (at := chunk.rfind(cut)) >= 0), 0)
        if not end and last:
            rest += chunk
            continue
        if not end:  # nowhere good to cut: at least not inside a character
            end = next((at for at in reversed(range(len(chunk))[-4:]) if chunk[at] & 0xC0 != 0x80), len(chunk))
        yield b"".join([rest, memoryview(chunk)[:end]])
        rest, ended = chunk[end:], chunk.endswith(b"\n")
    if rest or not ended:
        yield rest + b"\n"


@contextmanager
def naming_bad_text(source: Source, limits: Limits, encoding: str) -> Iterator[None]:
    """Turn a failure to decode into an error that names the line."""
    try:
        yield
    except UnicodeError as error:
        line = _first_undecodable_line(source, limits, encoding)
        message = (
            f"Line {line:,} of {source.name} is not {encoding} text. Set `encoding` to the file's own, "
            "such as windows-1252, gb18030 or utf-16, or save the file as UTF-8."
        )
        raise Invalid("wrong_encoding", message, dataset=source.name, line=line) from error


def _first_undecodable_line(source: Source, limits: Limits, encoding: str) -> int:
    line = 1
    with open_bytes(source, limits) as file, io.TextIOWrapper(file, encoding, "embedloom.mark") as text:
        try:
            while chunk := text.read(1 << 16):
                before, found, _ = chunk.partition(_UNDECODABLE)
                line += before.count("\n")
                if found:
                    break
        except UnicodeError:  # UTF-16 without its BOM fails outright
            pass
    return line

"""Zip and tar archives as lists of files. Members are read in place: none is written under its own path."""

import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple, cast

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.tables import streams

MOST_MEMBERS = 200_000
_HEAD_BYTES = 1 << 25  # of a tar archive, whose names can only be found by reading it
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}  # these are zip files too
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "_success"}


class _Entry(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes] | None]


@dataclass
class _Usage:
    """The most bytes that each member of an archive has given, and their sum."""

    of_member: dict[str, int] = field(default_factory=dict)
    total: int = 0


@dataclass(frozen=True)
class Member(Source):
    """A file in an archive. `path` and `sha256` are the archive's."""

    entry: _Entry
    usage: _Usage

    def open(self) -> IO[bytes]:
        with streams.naming_damage(self):
            return cast(IO[bytes], self.entry.open())

    @property
    def size(self) -> int:
        return self.entry.size

    def dataset_bytes(self, decompressed: int) -> int:
        if (more := decompressed - self.usage.of_member.get(self.name, 0)) > 0:
            self.usage.of_member[self.name] = decompressed
            self.usage.total += more
        return self.usage.total


@contextmanager
def files_of(source: Source, limits: Limits, pattern: str | None = None, head: bool = False) -> Iterator[list[Source]]:
    """The dataset itself or, of an archive, the files that fit the pattern, in order of name.

    `head` looks at only the start of a tar archive.
    """
    with ExitStack() as opened:
        start = streams.first_bytes(source, limits)
        if start.startswith(streams.ZIP):
            entries = _zip_entries(source, limits, opened)
        else:
            entries = _tar_entries(source, limits, opened, head) if start[257:262] == b"ustar" else None
        yield [source] if entries is None else _members(source, limits, entries, pattern)


def _members(source: Source, limits: Limits, entries: list[_Entry], pattern: str | None) -> list[Source]:
    entries = sorted((entry for entry in entries if not _is_clutter(entry.path)), key=lambda entry: entry.path)
    chosen = [entry for entry in entries if not pattern or fnmatchcase(f"/{entry.path}", f"*/{pattern}")]
    if not chosen:
        names = [entry.path[-100:] for entry in entries[:20]]
        problem = f"no file that fits {pattern!r}. Set `files` to fit some of {names}" if entries else "no files"
        raise Invalid("empty_dataset", f"{source.name} holds {problem}.", dataset=source.name)
    usage = _Usage()
    members: list[Source] = [
        Member(f"{source.name}/{entry.path}", source.path, source.sha256, entry, usage) for entry in chosen
    ]
    streams.check_size(source, sum(member.size for member in members), limits)
    return members


def _is_clutter(path: str) -> bool:
    """What an operating system or a cluster leaves beside the data."""
    parts = PurePosixPath(path.lower()).parts
    return any(part in _CLUTTER or (part.startswith(".") and part != "..") for part in parts)


def _zip_entries(source: Source, limits: Limits, opened: ExitStack) -> list[_Entry] | None:
    path = opened.enter_context(streams.seekable(source, limits))
    with streams.naming_damage(source, "zip archive"):
        archive = opened.enter_context(zipfile.ZipFile(path))
    if _OFFICE_PARTS & set(archive.namelist()):
        return None
    _check_count(source, len(archive.infolist()))
    files = [info for info in archive.infolist() if not info.is_dir()]
    return [_Entry(info.filename, info.file_size, partial(archive.open, info)) for info in files]


def _tar_entries(source: Source, limits: Limits, opened: ExitStack, head: bool) -> list[_Entry]:
    path = opened.enter_context(_head_of(source, limits) if head else streams.seekable(source, limits))
    infos: list[tarfile.TarInfo] = []
    with streams.naming_damage(source, "tar archive"):
        archive = opened.enter_context(tarfile.TarFile(path))
        with suppress(tarfile.ReadError if head else ()):  # type: ignore[arg-type]
            infos.extend(islice(archive, MOST_MEMBERS + 1))
        _check_count(source, len(infos))
        archive.fileobj.seek(archive.offset)
        if not head and archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it lacks its end")  # tarfile takes a damaged or missing header for the end
    return [_Entry(info.name, info.size, partial(archive.extractfile, info)) for info in infos if info.isfile()]


@contextmanager
def _head_of(source: Source, limits: Limits) -> Iterator[Path]:
    with NamedTemporaryFile() as copy:
        copy.write(streams.first_bytes(source, limits, _HEAD_BYTES))
        copy.flush()
        yield Path(copy.name)


def _check_count(source: Source, count: int) -> None:
    if count > MOST_MEMBERS:
        message = f"{source.name} holds more than {MOST_MEMBERS:,} files. Join them into fewer, or upload it in parts."
        raise TooLarge("too_many_files", message, dataset=source.name, limit=MOST_MEMBERS)

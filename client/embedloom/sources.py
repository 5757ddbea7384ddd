"""What a caller may give as a dataset, and how each kind becomes one file."""

import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from io import IOBase
from itertools import chain
from math import isnan
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Protocol, TypeAlias

from embedloom.errors import Invalid
from embedloom.replies import Dataset
from embedloom.wire import as_text

ON_SERVER = "dataset:"

_NOTHING = object()


class Frame(Protocol):
    """A data frame or a column of pandas, Polars, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


# A file or a folder; `dataset:NAME` or a Dataset for what the server has; a file's bytes; a data frame; or lines, each
# of which is a list of tokens or a dict of columns.
Source: TypeAlias = str | os.PathLike[str] | Dataset | bytes | Frame | Iterable[Iterable[Any]]


@dataclass(frozen=True)
class File:
    """A source, ready to be sent."""

    name: str
    """The name that suits it on the server, where the extension says what a file is."""
    path: Path
    origin: Path | None = None
    """The caller's own file or folder. Data from memory has none."""

    def is_same(self, other: "File") -> bool:
        """Whether two files that ask for one name are one source, given twice."""
        return self.origin.samefile(other.origin) if self.origin and other.origin else self.origin == other.origin


def each_source(data: Source | Iterable[Source]) -> list[Source]:
    """The sources of a corpus, given as one or as several. Lines of tokens are one."""
    if _is_whole(data) or isinstance(data, Mapping) or not isinstance(data, Iterable):
        return [data]  # type: ignore[list-item]
    entries: Iterator[Any] = iter(data)
    if (first := next(entries, _NOTHING)) is _NOTHING:
        raise Invalid("empty_upload", "The data is empty. A generator can be read only once.")
    entries = chain([first], entries)
    return list(entries) if _is_whole(first) else [entries]


def _is_whole(data: object) -> bool:
    return isinstance(data, str | os.PathLike | Dataset | bytes | IOBase) or hasattr(data, "__arrow_c_stream__")


def as_file(source: Source, scratch: Path) -> File:
    """What is not a file yet is written under `scratch`. Data from memory is named by its hash, so it never clashes."""
    if isinstance(source, str | os.PathLike):
        return _from_disk(os.fspath(source), scratch)
    path = Path(mkdtemp(dir=scratch), "data")
    if isinstance(source, bytes):
        extension = ".txt"
        path.write_bytes(source)
    elif hasattr(source, "__arrow_c_stream__"):
        extension = ".parquet"
        _write_frame(source, path)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | IOBase):
        extension = ".jsonl"
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{_json_line(line)}\n" for line in source)
    else:
        message = f"A {type(source).__name__} cannot be a dataset. Give a path, lists of tokens or a data frame."
        raise Invalid("unusable_file", message)
    if not path.stat().st_size:
        raise Invalid("empty_upload", "The data is empty. A generator can be read only once.")
    return File(f"data-{sha256_of(path)[:16]}{extension}", path)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_disk(given: str, scratch: Path) -> File:
    path = Path(given).expanduser()
    if not (given and os.path.exists(path)):  # noqa: PTH110 - Path.exists raises on a text that is too long for a name
        message = f"There is no file {given[:200]!r}. For one that is on the server, write {ON_SERVER}NAME."
        error = Invalid("unusable_file", message)
        error.add_note("A string is a path. Texts go in a data frame, or in rows like {'text': 'red wine'}.")
        raise error
    if path.is_dir():
        archive = Path(mkdtemp(dir=scratch), "folder")
        _write_archive(path, archive)
        return File(f"{path.resolve().name}.zip", archive, path)
    if not path.is_file():
        raise Invalid("unusable_file", f"{given!r} is not a regular file. Save a stream to a file first.")
    if not path.stat().st_size:
        raise Invalid("unusable_file", f"{given!r} is empty. Check whatever wrote it.")
    return File(path.name, path, path)


def _write_archive(folder: Path, path: Path) -> None:
    """The members are sorted and undated, so the same files give the same bytes and are not sent twice."""
    if not (members := list(_files_under(folder, frozenset()))):
        raise Invalid("unusable_file", f"The folder {str(folder)!r} has no files, other than hidden ones.")
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            entry = zipfile.ZipInfo(member.relative_to(folder).as_posix())
            with member.open("rb") as file, archive.open(entry, "w", force_zip64=True) as packed:
                shutil.copyfileobj(file, packed)


def _files_under(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Links are followed, unless they lead in a circle. What cannot be read raises, and is never passed over."""
    if (real := folder.resolve()) in ancestors:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files_under(path, ancestors | {real})
        elif path.is_file():
            yield path
        else:
            raise Invalid("unusable_file", f"{str(path)!r} is not a regular file. Move it out of the folder.")


def _json_line(line: Any) -> str:
    if isinstance(line, Mapping):
        cells = {name: None if isinstance(cell, float) and isnan(cell) else cell for name, cell in line.items()}
        return json.dumps(cells, ensure_ascii=False, default=_as_cell)
    if isinstance(line, str):  # as tokens it would be letters
        return json.dumps(line, ensure_ascii=False)
    if isinstance(line, bytes) or not isinstance(line, Iterable):
        message = f"A line is a list of tokens or a dict of columns, and this is {line!r:.100}."
        raise Invalid("unusable_file", message)
    return json.dumps(list(map(as_text, line)), ensure_ascii=False)


def _as_cell(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else as_text(value)  # NumPy's values; dates and decimals


def _write_frame(frame: Any, path: Path) -> None:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ImportError("A data frame is sent as Parquet, which needs `pip install pyarrow`.") from None
    if hasattr(frame, "to_frame"):  # one column
        frame = frame.to_frame()
    if hasattr(frame, "reset_index"):  # pandas, whose index is a column only if it has a name
        frame = frame.reset_index(drop=not any(frame.index.names))
        # A spreadsheet's ids come as numbers and text mixed, which no column of Parquet can hold.
        mixed = [name for name, column in frame.items() if column.dtype == object and _is_mixed(column.dropna())]
        frame = frame.astype(dict.fromkeys(mixed, "string")).rename(columns=str)
    pyarrow.parquet.write_table(pyarrow.table(frame), path)


def _is_mixed(cells: Iterable[Any]) -> bool:
    types = set(map(type, cells))
    return str in types and len(types) > 1

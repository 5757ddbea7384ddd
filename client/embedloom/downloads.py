"""Saving an export."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, BinaryIO

from embedloom.errors import Invalid
from embedloom.progress import progress_bar
from embedloom.replies import Export
from embedloom.wire import Json

if TYPE_CHECKING:
    from embedloom.connection import Connection

Destination = str | os.PathLike[str] | BinaryIO | None


async def export(
    connection: "Connection",
    ref: str,
    route: str,
    to: Destination,
    progress: bool | None,
    *,
    query: Json | None = None,
    body: Json | None = None,
) -> Export:
    saved: dict[str, Any] = {"model": ref.partition("@")[0], "version": None, "file": None, "size": 0}

    @contextmanager
    def receiver(headers: Mapping[str, str]) -> Iterator[Callable[[bytes], None]]:
        if "embedloom-version" not in headers:
            raise connection.not_embedloom("200 OK")
        saved["version"] = int(headers["embedloom-version"])
        target = _unused(headers["content-disposition"].split('"')[1]) if to is None else to
        if isinstance(target, str | os.PathLike):
            saved["file"] = os.fspath(target)
        with _writing(target) as file, progress_bar(progress, ref) as bar:

            def write(block: bytes) -> None:
                file.write(block)
                saved["size"] += len(block)
                bar.update("downloading", None, f"{saved['size'] / 1e6:.1f} MB")

            yield write
            bar.update("downloading", 1, f"{saved['size'] / 1e6:.1f} MB")

    await connection.download("models", ref, route, query=query, body=body, receiver=receiver)
    return Export(saved)


def _unused(suggested: str) -> Path:
    path = Path(Path(suggested).name)
    if path.exists():
        raise Invalid("file_exists", f"{path} exists. Name the file to write, or to overwrite.")
    return path


@contextmanager
def _writing(target: str | os.PathLike[str] | BinaryIO) -> Iterator[BinaryIO]:
    """A file gets its name only when it is whole, so a broken download leaves the old one in place."""
    if not isinstance(target, str | os.PathLike):
        yield target
    elif (path := Path(target).expanduser()).exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
    else:
        path = path.resolve()
        with TemporaryDirectory(prefix=".embedloom-", dir=path.parent.resolve(strict=True)) as folder:
            with Path(folder, path.name).open("wb") as file:
                yield file
            Path(folder, path.name).replace(path)

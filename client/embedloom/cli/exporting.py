"""`export`: a version as a file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, BinaryIO

from typer import Option

from embedloom.cli.options import AsJson, Ref, Settings, query
from embedloom.cli.session import mistake, session
from embedloom.cli.terminal import bars, plain, print_json, say

_STDOUT = Path("-")


def export(
    ref: Ref,
    format: Annotated[str, Option(help="Such as word2vec-binary, text, parquet, npz, bundle, solr or neighbors.")],
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="- is standard output. By default, as wiki-3.bin.")
    ] = None,
    limit: Annotated[int | None, Option(help="Only this many of the most frequent keys.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Download a version."""
    with session(as_json) as api:
        fields = query({"format": format, "limit": limit}, settings)
        with api.stream("GET", "models", ref, "export", params=fields, timeout=None) as reply:  # neighbours take long
            if "embedloom-version" not in reply.headers:
                raise api.stranger(reply)
            path = output or _unused(reply.headers["content-disposition"].split('"')[1])
            with _writing(path) as file, bars() as progress:
                task, size = progress.add_task("downloading", total=None, detail=""), 0
                for block in reply.iter_bytes():
                    size += file.write(block)
                    progress.update(task, detail=plain(f"{path}, {size / 1e6:.1f} MB"))
                progress.update(task, total=size, completed=size)
        if path == _STDOUT:
            return
        model, version = ref.partition("@")[0], int(reply.headers["embedloom-version"])
        if as_json:
            print_json({"model": model, "version": version, "file": str(path), "size": size})
        else:
            say(f"Saved {model}@{version} as {path} ({size:,} bytes).")


def _unused(suggested: str) -> Path:
    path = Path(Path(suggested).name)
    if path.exists():
        raise mistake(f"{path} exists. Name the file to write, or to overwrite, with --output.")
    return path


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    """A file gets its name only when it is whole, so a broken download leaves the old one in place."""
    if path == _STDOUT:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
    else:
        path = path.resolve()
        with TemporaryDirectory(prefix=".embedloom-", dir=path.parent.resolve(strict=True)) as folder:
            with Path(folder, path.name).open("wb") as file:
                yield file
            Path(folder, path.name).replace(path)

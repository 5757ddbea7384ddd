"""Sending sources to the server as datasets, each only if the server lacks its bytes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace as changed
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from embedloom.errors import Conflict, Invalid, NotFound
from embedloom.progress import Bar, progress_bar
from embedloom.replies import Dataset
from embedloom.sources import ON_SERVER, File, Source, as_file, each_source, sha256_of
from embedloom.wire import Json

if TYPE_CHECKING:
    from embedloom.connection import Connection

_BLOCK_BYTES = 2**20
_USERS_OWN_NAMES = ("reader", "promote")  # in these, "dataset" could be the name of a column or a file


async def upload(
    connection: "Connection", source: Source, name: str | None, replace: bool, progress: bool | None
) -> Dataset:
    with TemporaryDirectory(prefix="embedloom-") as scratch:
        file = await connection.offload(lambda: as_file(source, Path(scratch)))
        file = file if name is None else changed(file, name=name)
        stored = None if replace else await _stored_already(connection, file, progress)
        return stored or await _send(connection, file, replace, progress)


async def upload_all(connection: "Connection", body: Json, replace: bool, progress: bool | None) -> dict[str, Any]:
    """A job's body, with a `Dataset` in place of each source. All are checked first, so that a slip costs no upload."""
    with TemporaryDirectory(prefix="embedloom-") as scratch:
        files: dict[str, File] = {}
        on_server: set[str] = set()

        def name_of(source: Source) -> Dataset | str:
            if isinstance(source, Dataset):
                return source
            if isinstance(source, str) and source.startswith(ON_SERVER):
                on_server.add(source.removeprefix(ON_SERVER))
                return source.removeprefix(ON_SERVER)
            file = as_file(source, Path(scratch))
            name, number = file.name, 1
            while not files.setdefault(name, changed(file, name=name)).is_same(file):  # 2024/a.txt and 2025/a.txt
                number += 1
                name = f"{number}-{file.name}"
            return name

        named = await connection.offload(lambda: _with_sources(body, name_of))
        datasets = {name: Dataset(await connection.get("datasets", name)) for name in sorted(on_server - files.keys())}
        # With `replace`, even the same bytes are sent: they mend a damaged copy.
        stored = {} if replace else {name: await _stored_already(connection, files[name], progress) for name in files}
        for name, file in files.items():
            datasets[name] = stored.get(name) or await _send(connection, file, replace, progress)
    return dict(_with_sources(named, lambda source: datasets[source] if isinstance(source, str) else source))


def names_a_source(field: str) -> bool:
    return field in ("dataset", "queries", "documents") or field.endswith("_dataset")


def _with_sources(value: Any, convert: Callable[[Any], object], field: str = "") -> Any:
    """Convert what stands in `datasets` and in each field that names a source, at any depth."""
    if value is None or field.endswith(_USERS_OWN_NAMES):
        return value
    if field == "datasets":
        return [convert(source) for source in each_source(value)]
    if names_a_source(field):
        return convert(value)
    if isinstance(value, Mapping):
        return {name: _with_sources(inner, convert, name) for name, inner in value.items()}
    return [_with_sources(inner, convert) for inner in value] if isinstance(value, list | tuple) else value


async def _stored_already(connection: "Connection", file: File, progress: bool | None) -> Dataset | None:
    """Asks first, because the server can only compare a file once all of it has arrived."""
    try:
        stored = Dataset(await connection.get("datasets", file.name))
    except NotFound:
        return None
    if stored.size != file.path.stat().st_size or stored.sha256 != await connection.offload(
        partial(sha256_of, file.path)
    ):
        message = f"The server has another file named {file.name!r}. Overwrite it with replace=True, or rename yours."
        raise Conflict("dataset_exists", message, {"dataset": file.name})
    with progress_bar(progress, file.name) as bar:
        bar.update("on the server already", 1, file.name)
    return stored


async def _send(connection: "Connection", file: File, replace: bool, progress: bool | None) -> Dataset:
    size = file.path.stat().st_size
    with progress_bar(progress, file.name) as bar:
        blocks = partial(_blocks, file, size, bar)
        return Dataset(
            await connection.upload("datasets", file.name, blocks=blocks, size=size, query={"replace": replace})
        )


def _blocks(file: File, size: int, bar: Bar) -> Iterator[bytes]:
    """Exactly the bytes that were announced, though a log may grow meanwhile."""
    with file.path.open("rb") as opened:
        while left := size - opened.tell():
            if not (block := opened.read(min(left, _BLOCK_BYTES))):
                raise Invalid("unusable_file", f"{file.path} shrank during its upload. Try again.")
            yield block
            bar.update("uploading", opened.tell() / size, file.name)

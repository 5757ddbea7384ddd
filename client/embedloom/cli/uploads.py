"""The files that a command names, sent to the server as datasets."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from embedloom.cli.session import Exit, Failure, mistake
from embedloom.cli.terminal import bars, note, plain

if TYPE_CHECKING:
    from embedloom.cli.api import Api

_ON_SERVER = "dataset:"
_BLOCK_BYTES = 2**20


class Uploads:
    """Collects the files first, so that a slip in the last argument costs no upload."""

    def __init__(self) -> None:
        self._files: dict[str, Path] = {}

    def add(self, argument: str) -> str:
        """The dataset's name."""
        if argument.startswith(_ON_SERVER):
            return argument.removeprefix(_ON_SERVER)
        path = Path(argument).expanduser()  # a shell leaves the ~ of KIND=~/FILE alone
        if not path.exists():
            raise mistake(f"There is no file {argument!r}. For one that is on the server, write {_ON_SERVER}NAME.")
        if not path.is_file():
            raise mistake(f"{argument!r} is not a regular file. Name a folder's files, or save a stream first.")
        if not path.stat().st_size:
            raise mistake(f"{argument!r} is empty. Check whatever wrote it.")
        name, number = path.name, 1
        while not self._files.setdefault(name, path).samefile(path):  # 2024/text.txt and 2025/text.txt
            number += 1
            name = f"{number}-{path.name}"
        return name

    def send(self, api: "Api", replace: bool) -> None:
        wanted = {name: path for name, path in self._files.items() if _is_needed(api, name, path, replace)}
        for name, path in wanted.items():
            size = path.stat().st_size
            with path.open("rb") as file, bars() as progress:
                task = progress.add_task("uploading", total=size, detail=plain(name))
                content = _blocks(progress.wrap_file(file, task_id=task), size)
                headers = {"Content-Length": str(size)}
                query = {"replace": replace}
                # No timeout: the server is silent while it stores the file.
                api.call("PUT", "datasets", name, params=query, headers=headers, content=content, timeout=None)


def _is_needed(api: "Api", name: str, path: Path, replace: bool) -> bool:
    """Asks first, because the server can only compare a file once all of it has arrived."""
    try:
        stored = api.call("GET", "datasets", name)
    except Failure as failure:
        if failure.status != Exit.NOT_FOUND:
            raise
        return True
    if replace:  # even the same bytes, which mend a damaged copy
        return True
    with path.open("rb") as file:
        if (
            stored["size"] == path.stat().st_size
            and stored["sha256"] == hashlib.file_digest(file, "sha256").hexdigest()
        ):
            note(f"{name} is on the server already.")
            return False
    message = f"The server has another file named {name!r}. Add --replace to overwrite it, or rename yours."
    raise Failure(Exit.REFUSED, "dataset_exists", message, {"dataset": name})


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Exactly the bytes that were announced, though a log may grow meanwhile."""
    while size:
        if not (block := file.read(min(size, _BLOCK_BYTES))):
            raise mistake(f"{file.name} shrank during its upload. Try again.")
        size -= len(block)
        yield block

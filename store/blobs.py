"""Immutable files and flat folders, in a local folder or on S3. A key is written once and never again."""

import errno
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from core.errors import Unavailable
from store.settings import Settings


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self.root: Path | None = None
        """Set where blobs are local files, which are then read in place."""
        self._objects: ObjectStore
        url = settings.storage_url
        if url and url.startswith("s3:"):
            self._objects = from_url(
                url,
                client_options={
                    "allow_http": True,
                    "timeout": timedelta(hours=6),
                    "read_timeout": timedelta(minutes=1),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        else:
            self.root = Path(unquote(urlsplit(url).path)).resolve() if url else settings.data_dir / "blobs"
            self._objects = LocalStore(self.root, mkdir=True)

    def put(self, key: str, folder: Path) -> None:
        """Store a flat folder, durably. Its files must not be written to afterwards: they may be linked, not copied."""
        with _reachable(), ThreadPoolExecutor(8) as pool:
            if self.root is None:
                list(pool.map(lambda file: self._objects.put(f"{key}/{file.name}", file), folder.iterdir()))
                return
            target = self.root / key
            target.mkdir(parents=True, exist_ok=True)
            files = [_link(file, target / file.name) for file in folder.iterdir()]
            list(pool.map(_sync, [*files, target, *target.parents[: key.count("/") + 1]]))

    def download(self, key: str, folder: Path) -> None:
        with _reachable():
            for entry in self._objects.list(key).collect():
                with (folder / Path(entry["path"]).name).open("wb") as file:
                    file.writelines(self._objects.get(entry["path"]).stream())

    def delete(self, key: str) -> None:
        with _reachable():
            if self.root:
                shutil.rmtree(self.root / key, ignore_errors=True)
            elif paths := [entry["path"] for entry in self._objects.list(key).collect()]:
                self._objects.delete(paths)

    def written_at(self, prefix: str) -> dict[str, float]:
        """When each blob under a prefix was last written to."""
        with _reachable():
            entries = sorted(self._objects.list(prefix).collect(), key=lambda entry: entry["last_modified"])
        return {entry["path"].rpartition("/")[0]: entry["last_modified"].timestamp() for entry in entries}

    def check(self) -> None:
        with _reachable():
            if self.root:
                self.root.stat()
            self._objects.list("readyz").collect()


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable("storage_unavailable", f"The storage failed: {cause}. Try again shortly.") from error


def _link(source: Path, target: Path) -> Path:
    target.unlink(missing_ok=True)  # left by a try that failed
    try:
        target.hardlink_to(source)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EPERM, errno.ENOTSUP):  # another volume, or one without links
            raise
        shutil.copy2(source, target)
    return target


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

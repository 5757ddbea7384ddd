"""Immutable files and flat folders, in a local folder or on S3. A key is written once and never again."""

import errno
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from core.errors import Unavailable
from store import s3
from store.settings import Settings


class Blobs:
    """The storage that EMBEDLOOM_STORAGE_URL names."""

    def __init__(self, settings: Settings) -> None:
        self.root: Path | None = None
        """Set where blobs are local files, which are then read in place."""
        self._url = url = settings.storage_url or ""
        self._objects: ObjectStore
        if url.startswith("s3:"):
            self._objects = s3.client(url)
        else:
            self.root = Path(unquote(urlsplit(url).path)).resolve() if url else settings.data_dir / "blobs"
            self._objects = LocalStore(self.root, mkdir=True)

    def put(self, key: str, folder: Path) -> None:
        """Store a flat folder, durably. Its files must not be written to afterwards: they may be linked, not copied."""
        with _reachable():
            if self.root is None:
                s3.upload(self._url, key, list(folder.iterdir()))
                return
            target = self.root / key
            target.mkdir(parents=True, exist_ok=True)
            files = [_link(file, target / file.name) for file in folder.iterdir()]
            with ThreadPoolExecutor(8) as pool:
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
        """Raise Unavailable unless the storage answers."""
        with _reachable():
            if self.root:
                self.root.stat()
            self._objects.list("readyz").collect()


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        raise Unavailable("storage_unavailable", s3.explain(error)) from error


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

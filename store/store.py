"""Everything that a process keeps data in."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from store.blobs import Blobs
from store.cache import Cache
from store.database import Database
from store.disk import disk_full, is_full
from store.settings import Settings
from store.tables import installation

UPLOAD = "upload"


def maker(blob: str) -> str:
    """The id of the job that stored a blob, or UPLOAD."""
    return blob.rpartition("/")[2].partition(".")[0]


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.cache = Cache(settings)
        self.database = Database(settings)
        self.blobs = Blobs(settings)

    @cached_property
    def prefix(self) -> str:
        """Where this database's blobs lie. Another database, pointed at the same storage, never clears them away."""
        with self.database.connect() as connection:
            return str(connection.execute(select(installation.c.id)).scalar_one())

    def put(self, kind: str, folder: Path, job_id: str = UPLOAD) -> str:
        """Store a flat folder under a new key. Until a row names that key, its job being active is what keeps it."""
        if self.blobs.root and is_full(self.blobs.root):
            raise disk_full()
        key = f"{self.prefix}/{kind}/{job_id}.{secrets.token_hex(8)}"
        self.blobs.put(key, folder)
        return key

    @contextmanager
    def fetch(self, key: str, verify: Callable[[Path], object]) -> Iterator[Path]:
        """A blob as a local, read-only folder that has passed `verify`, which raises Unavailable if it is damaged."""
        if self.blobs.root:
            verify(self.blobs.root / key)
            yield self.blobs.root / key
            return

        def download(folder: Path) -> None:
            self.blobs.download(key, folder)
            verify(folder)

        with self.cache.checked(key.replace("/", "-"), download, verify) as folder:
            yield folder

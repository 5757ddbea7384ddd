"""Everything that a process keeps data in."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from core.errors import Conflict
from store.blobs import Blobs
from store.cache import Cache
from store.database import SQLITE_FILE, Database
from store.disk import disk_full, is_full
from store.settings import Settings
from store.tables import installation

UPLOAD = "upload"


def maker(blob: str) -> str:
    """The id of the job that stored a blob, or UPLOAD."""
    return blob.rpartition("/")[2].partition(".")[0]


class Store:
    """An installation's database and storage, with this host's cache of them."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.cache = Cache(settings)
        self.database = Database(settings)
        self.blobs = Blobs(settings)
        self._check_one_installation()

    def _check_one_installation(self) -> None:
        """A folder with data of its own, such as a backup, is no cache for the database or the storage of another."""
        folder = self.settings.data_dir
        if not (folder / SQLITE_FILE).exists():
            return
        blobs = folder / "blobs"
        other_database = self._sqlite_file != (folder / SQLITE_FILE).resolve()
        other_storage = self.blobs.root not in (blobs, blobs.resolve()) and any(blobs.glob("*/*/*"))
        if other_database or other_storage:
            message = (
                f"{folder} holds an installation of its own, but "
                f"EMBEDLOOM_{'DATABASE' if other_database else 'STORAGE'}_URL names another. To use the folder's data, "
                "unset EMBEDLOOM_DATABASE_URL and EMBEDLOOM_STORAGE_URL. To use theirs, choose an empty --data-dir."
            )
            raise Conflict("two_installations", message)

    @property
    def _sqlite_file(self) -> Path | None:
        return Path(self.database.engine.url.database or "").resolve() if self.database.is_sqlite else None

    @property
    def whereabouts(self) -> str:
        """Where the data is, in words, and without a password."""
        url, folder = self.database.engine.url, self.settings.data_dir
        if not self.settings.database_url and not self.settings.storage_url:
            return str(folder)
        database = self._sqlite_file or f"the PostgreSQL database {url.database} on {url.host or 'this host'}"
        return f"{database} and {self.blobs.root or self.settings.storage_url}"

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

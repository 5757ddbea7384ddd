"""Uploaded files: a name for some bytes in the storage."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from core.errors import Conflict, NotFound, Unavailable
from core.source import Source
from store.database import Now
from store.store import Store
from store.tables import datasets

FILE = "data"  # the one file of a dataset's blob


@dataclass(frozen=True)
class Dataset:
    name: str
    size: int
    sha256: str
    blob: str
    created_at: float


def find(connection: Connection, name: str) -> Dataset | None:
    if not name.isprintable():  # none has such a name, and PostgreSQL refuses to compare a NUL
        return None
    row = connection.execute(select(datasets).where(datasets.c.name == name)).first()
    return Dataset(*row) if row else None


def with_content(connection: Connection, sha256: str) -> Dataset | None:
    row = connection.execute(select(datasets).filter_by(sha256=sha256)).first()
    return Dataset(*row) if row else None


def get(connection: Connection, name: str) -> Dataset:
    if dataset := find(connection, name):
        return dataset
    message = f"There is no dataset named {name!r}. Upload it with `curl -T FILE SERVER/v1/datasets/`."
    raise NotFound("unknown_dataset", message, dataset=name)


def page(connection: Connection, after: str, limit: int) -> list[Dataset]:
    query = select(datasets).where(datasets.c.name > after).order_by(datasets.c.name).limit(limit)
    return [Dataset(*row) for row in connection.execute(query)]


def add(store: Store, name: str, folder: Path, sha256: str, *, replace: bool) -> tuple[Dataset, Dataset | None]:
    """Store `folder / FILE`. Returns what the name stands for now, and what it stood for before."""

    def current(connection: Connection) -> Dataset | None:
        existing = find(connection, name)
        if existing and existing.sha256 != sha256 and not replace:
            message = f"The dataset {name!r} exists with other bytes. Choose another name, or add ?replace=true."
            raise Conflict("dataset_exists", message, dataset=name, sha256=existing.sha256)
        return existing

    with store.database.connect() as connection:
        existing = current(connection)
    if existing and not replace:
        return existing, existing
    blob = store.put("datasets", folder)
    with store.database.write() as connection:
        existing = current(connection)
        connection.execute(delete(datasets).where(datasets.c.name == name))
        size = (folder / FILE).stat().st_size
        connection.execute(insert(datasets).values(name=name, size=size, sha256=sha256, blob=blob, created_at=Now()))
        return get(connection, name), existing


def remove(connection: Connection, name: str) -> Dataset:
    dataset = get(connection, name)
    connection.execute(delete(datasets).where(datasets.c.name == name))
    return dataset


@contextmanager
def opened(store: Store, dataset: Dataset) -> Iterator[Source]:
    """The dataset as a local file, for the length of the block."""

    def verify(folder: Path) -> None:
        if not _intact(folder / FILE, dataset):
            message = f"The stored dataset {dataset.name!r} is missing or damaged. Upload it again with ?replace=true."
            raise Unavailable("corrupt_dataset", message, dataset=dataset.name)

    with store.fetch(dataset.blob, verify) as folder:
        yield Source(dataset.name, folder / FILE, dataset.sha256)


def _intact(path: Path, dataset: Dataset) -> bool:
    if not path.is_file() or path.stat().st_size != dataset.size:
        return False
    if path.stat().st_mtime <= dataset.created_at:  # the very file that was hashed as it arrived, untouched since
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == dataset.sha256

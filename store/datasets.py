"""Uploaded files: a name for some bytes in the storage."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from core import checksums
from core.errors import Conflict, NotFound, Unavailable
from core.source import Source
from store.database import Now
from store.store import Store
from store.tables import datasets, replaced_datasets

FILE = "data"  # the one file of a dataset's blob
REPLACED_SECONDS = 3600
"""How long bytes outlast their name, so that whoever uploaded them can still submit a job that gives their hash."""

_REPLACED = select(*(replaced_datasets.c[column.name] for column in datasets.columns))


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


def get(connection: Connection, name: str, sha256: str | None = None) -> Dataset:
    """With `sha256`, those very bytes, even if another upload has lately taken the name."""
    dataset = find(connection, name)
    if dataset is None:
        message = f"There is no dataset named {name!r}. Upload it with `curl -T FILE SERVER/v1/datasets/`."
        raise NotFound("unknown_dataset", message, dataset=name)
    if sha256 in (None, dataset.sha256):
        return dataset
    if row := connection.execute(_REPLACED.filter_by(name=name, sha256=sha256)).first():
        return Dataset(*row)
    message = f"The dataset {name!r} holds other bytes than those with this sha256. Upload the file again."
    raise Conflict("dataset_changed", message, dataset=name, sha256=sha256)


def stored(connection: Connection) -> list[Dataset]:
    """Every dataset, and the replaced bytes that are still kept."""
    return [Dataset(*row) for row in connection.execute(select(datasets).union_all(_REPLACED))]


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
        if existing and existing.sha256 != sha256:
            connection.execute(insert(replaced_datasets).values(**asdict(existing), replaced_at=Now()))
        connection.execute(delete(datasets).where(datasets.c.name == name))
        size = (folder / FILE).stat().st_size
        connection.execute(insert(datasets).values(name=name, size=size, sha256=sha256, blob=blob, created_at=Now()))
        return get(connection, name), existing


def remove(connection: Connection, name: str) -> Dataset:
    dataset = get(connection, name)
    connection.execute(delete(datasets).where(datasets.c.name == name))
    return dataset


def forget_replaced(connection: Connection, name: str | None = None) -> list[str]:
    """Drop the replaced bytes whose time is up, or all of one name's. Returns their blobs."""
    columns = replaced_datasets.c
    which = columns.replaced_at < Now() - REPLACED_SECONDS if name is None else columns.name == name
    return list(connection.scalars(delete(replaced_datasets).where(which).returning(columns.blob)))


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
    return checksums.of_file(path).sha256 == dataset.sha256

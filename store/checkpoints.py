"""Folders that a job saves to resume from, each stored with a checksum."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from core.errors import Unavailable
from store.store import Store

_CHECKSUM = "checkpoint.sha256"

log = logging.getLogger(__name__)


def save(store: Store, folder: Path, job_id: str) -> str:
    (folder / _CHECKSUM).unlink(missing_ok=True)  # it may be linked to an earlier checkpoint's
    (folder / _CHECKSUM).write_bytes(_checksum(folder))
    return store.put("checkpoints", folder, job_id)


@contextmanager
def opened(store: Store, blob: str) -> Iterator[Path | None]:
    """None for a damaged checkpoint: the job can still start over."""
    with ExitStack() as held:
        folder = None
        try:
            folder = held.enter_context(store.fetch(blob, _verify))
        except Unavailable as error:
            if error.code != "corrupt_checkpoint":
                raise
            log.warning(error.message)
        yield folder


def _verify(folder: Path) -> None:
    if not (folder / _CHECKSUM).is_file() or (folder / _CHECKSUM).read_bytes() != _checksum(folder):
        raise Unavailable("corrupt_checkpoint", "The checkpoint is damaged, and is ignored.")


def _checksum(folder: Path) -> bytes:
    total = hashlib.sha256()
    for path in sorted(set(folder.iterdir()) - {folder / _CHECKSUM}):
        with path.open("rb") as file:
            total.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest().encode()

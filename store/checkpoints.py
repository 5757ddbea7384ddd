"""Folders that a job saves to resume from, each stored with a checksum."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from core import checksums
from core.errors import Unavailable
from store.store import Store

log = logging.getLogger(__name__)


def save(store: Store, folder: Path, job_id: str) -> str:
    checksums.record(folder)
    return store.put("checkpoints", folder, job_id)


@contextmanager
def opened(store: Store, blob: str) -> Iterator[Path | None]:
    """None for a damaged checkpoint: the job can still start over."""
    with ExitStack() as held:
        folder = None
        try:
            folder = held.enter_context(store.fetch(blob, checksums.verify))
        except Unavailable as error:
            if error.code != checksums.MISMATCH:
                raise
            log.warning("The checkpoint is damaged, and is ignored.")
        yield folder

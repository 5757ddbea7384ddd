"""One attempt at a job, as the store sees it: fenced transactions that wait out outages, and what it holds open."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar

from sqlalchemy import Connection

from core.errors import Unavailable
from store.jobs import JobRecord
from store.leases import Lease
from store.store import Store

T = TypeVar("T")

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, store: Store, record: JobRecord, held: ExitStack) -> None:
        self.store = store
        self.record = record
        self.lease = Lease(record.id, record.attempt)
        self._held = held

    def read(self, query: Callable[[Connection], T]) -> T:
        def connected() -> T:
            with self.store.database.connect() as connection:
                return query(connection)

        return self.retry_during_outage(connected)

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run a transaction that commits only if the job is still ours."""

        def fenced() -> T:
            with self.store.database.write() as connection:
                self.lease.check(connection)
                return change(connection)

        return self.retry_during_outage(fenced)

    def hold(self, opener: Callable[[], AbstractContextManager[T]]) -> T:
        """Open something, and keep it open until the attempt ends."""
        return self.retry_during_outage(lambda: self._held.enter_context(opener()))

    def retry_during_outage(self, step: Callable[[], T]) -> T:
        """Wait out an outage, rather than lose the work done so far."""
        deadline = time.monotonic() + self.store.settings.outage_seconds
        while True:
            try:
                return step()
            except Unavailable as error:
                if error.code not in ("database_unavailable", "storage_unavailable") or time.monotonic() > deadline:
                    raise
                log.warning(error.message)
                time.sleep(1)

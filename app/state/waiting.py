"""Wakes the requests that wait for jobs to end, with one poll of the database for all of them."""

import asyncio
import signal
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi.concurrency import run_in_threadpool

from core.errors import Unavailable
from store import jobs
from store.database import Database, Polling

_POLL_SECONDS = 0.1


class JobWaiters:
    def __init__(self, database: Database) -> None:
        self.closed = False
        """Set when the server is stopping, to end every wait."""
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._polling: asyncio.Task[None] | None = None

    def close_on_signals(self) -> None:
        """Uvicorn lets open requests finish before it tells the application that it is stopping, so listen in."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, partial(self._close, signal.getsignal(number)))

    def _close(self, stop_server: Any, *signalled: object) -> None:
        self.closed = True
        stop_server(*signalled)

    async def until_ended(self, job_id: str, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    async def _poll(self) -> None:
        polling, ended = Polling(self._database, _POLL_SECONDS), set[str]()
        while self._waiting:
            if polling.is_due():
                with suppress(Unavailable):
                    ended = await run_in_threadpool(self._ended_among, set(self._waiting.values()))
            for event, job_id in self._waiting.items():
                if job_id in ended or self.closed:
                    event.set()
            await asyncio.sleep(polling.GLANCE_SECONDS)

    def _ended_among(self, ids: set[str]) -> set[str]:
        with self._database.connect() as connection:
            return jobs.ended_among(connection, ids)

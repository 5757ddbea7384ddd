"""Wakes the requests that wait for jobs to end, with one poll of the database for all of them."""

import asyncio
from contextlib import suppress

from core.errors import Unavailable
from store import jobs
from store.database import Database

_POLL_SECONDS = 0.015


class JobWaiters:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._polling: asyncio.Task[None] | None = None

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
        while self._waiting:
            with suppress(Unavailable):
                ended = await asyncio.to_thread(self._ended_among, set(self._waiting.values()))
                for event, job_id in self._waiting.items():
                    if job_id in ended:
                        event.set()
            await asyncio.sleep(_POLL_SECONDS)

    def _ended_among(self, ids: set[str]) -> set[str]:
        with self._database.connect() as connection:
            return jobs.ended_among(connection, ids)

"""This process's copy of the versions, aliases and keys, so that a query needs no SQL and outlasts an outage."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from core.errors import NotFound, Unavailable
from store import keys, registry
from store.database import Database, revision

_POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


class RegistryCache:
    def __init__(self, database: Database) -> None:
        self.models: dict[str, registry.ModelRecord] = {}
        self.grants: dict[str, keys.Grant] = {}
        """By the digest of their key."""
        self.after_refresh: list[Callable[[], None]] = []
        """Called on the event loop."""
        self._database = database
        self._revision = -1
        self._seen_token = b""
        self._refreshing = asyncio.Lock()
        self._reader = ThreadPoolExecutor(1, "registry_cache")  # its own, so that a query never waits behind uploads
        self._refreshes = 0
        self._outage: Unavailable | None = None

    async def resolve(self, ref: str) -> registry.VersionRef:
        """Returns without yielding to the event loop, unless there is news, or the ref is unknown and may be news."""
        await self.refresh_if_changed()
        try:
            return registry.pick_version(self.models, ref)
        except NotFound:
            await self.refresh()
            return registry.pick_version(self.models, ref)

    async def refresh_if_changed(self) -> None:
        """Catch up if a process on this host has changed anything, so that whoever made a change sees it at once."""
        if self._database.change_token[:] != self._seen_token:
            with suppress(Unavailable):
                await self.refresh()

    async def refresh(self) -> None:
        """Catch up with all that was committed before this call. Callers that wait together share one read."""
        seen = self._refreshes
        async with self._refreshing:
            if self._refreshes < seen + 2:  # the read in flight at the call may have begun too early, but not the next
                token, outage = self._database.change_token[:], None
                try:
                    await asyncio.get_running_loop().run_in_executor(self._reader, self._read)
                except Unavailable as error:
                    outage = error
                self._seen_token, self._outage, self._refreshes = token, outage, self._refreshes + 1
                for listener in self.after_refresh:
                    listener()
            if self._outage:
                raise self._outage.with_traceback(None)

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self.refresh()
            except Exception as error:
                log.warning("Serving the models and keys last seen: %s", error)
                await asyncio.sleep(0.5)

    def _read(self) -> None:
        with self._database.connect() as connection:
            current = revision(connection)
            if self._revision < 0 or current < self._revision:  # it goes down when the database is restored by hand
                self.models, self.grants = registry.read_models(connection), keys.catch_up(connection, {}, -1)
            elif current > self._revision:
                self.models = registry.catch_up(connection, self.models, self._revision)
                self.grants = keys.catch_up(connection, self.grants, self._revision)
            self._revision = current

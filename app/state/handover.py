"""Keeps queries from waiting while a large version, or a change to its attributes, is loaded.

They are answered from the state before, until the new one is ready. Whoever made the change waits in their place, in
`settle`, and so finds it in effect afterwards.
"""

import asyncio
import logging
import time
import weakref
from contextlib import suppress
from typing import NamedTuple

from app.state.model_cache import ModelCache
from app.state.registry_cache import RegistryCache
from core.errors import EmbedloomError, NotFound
from store import registry
from store.versions import Published

LARGE_KEYS = 20_000  # fewer load so soon that queries just wait
_PATIENCE_SECONDS = 0.04  # most changes are ready by then
_LONGEST_LAG_SECONDS = 30  # after that queries wait, so that a stuck download cannot undo a rollback
_LONGEST_REST_SECONDS = 2

log = logging.getLogger(__name__)


class _Served(NamedTuple):
    """The version that a ref last gave. The model cache decides how long it stays in memory."""

    stored: registry.VersionRef
    version: weakref.ref[Published]


class _Warming(NamedTuple):
    task: asyncio.Task[None]
    started: float
    hurry: asyncio.Event
    """Ends the rest that the task may take first."""

    async def wait(self, seconds: float) -> bool:
        """Until so long after its start. Returns whether it has ended."""
        if (left := self.started + seconds - time.monotonic()) > 0:
            await asyncio.wait([self.task], timeout=left)
        return self.task.done()


class Handover:
    """For the event loop."""

    def __init__(self, models: ModelCache, registry_cache: RegistryCache) -> None:
        self._models, self._registry_cache = models, registry_cache
        self._served: dict[str, _Served] = {}  # by ref, for large versions
        self._warming: dict[str, _Warming] = {}
        registry_cache.after_refresh.append(self._follow)

    async def version(self, ref: str, attributes: bool) -> Published:
        """The version that is to answer a query, with its added keys, and with its `attributes` if asked."""
        await self._registry_cache.refresh_if_changed()
        if (warming := self._warming.get(ref)) and self._would_notice(ref, attributes):
            await warming.wait(_PATIENCE_SECONDS)
            if (warming := self._warming.get(ref)) and time.monotonic() < warming.started + _LONGEST_LAG_SECONDS:
                previous = self._previous(ref)
                if previous and (previous.current_keys.has_attributes or not attributes):
                    return previous
        version = await self._models.get(ref)
        if attributes or version.current_keys.features:
            await self._models.refresh_keys(version, attributes)
        self._note(ref, version)
        return version

    async def settle(self, model: str, *refs: str) -> None:
        """Wait until queries see every change to the model so far. `refs` are loaded even if nobody has asked them."""
        await self._registry_cache.refresh_if_changed()
        for ref in {*refs, *(ref for ref, served in self._served.items() if served.stored.model == model)}:
            if ref in refs and ref not in self._served:
                self._start(ref)
            for _ in range(2):  # the one under way may have begun before the change
                if warming := self._warming.get(ref):
                    warming.hurry.set()
                    if not await warming.wait(_LONGEST_LAG_SECONDS):
                        break

    def _would_notice(self, ref: str, attributes: bool) -> bool:
        """Whether the query's answer depends on what is being loaded."""
        if (previous := self._previous(ref)) is None:
            return False
        has_moved = registry.pick_version(self._registry_cache.models, ref).number != previous.number
        return has_moved or attributes or bool(previous.current_keys.features)

    def _follow(self) -> None:
        for ref in list(self._served):
            self._check(ref)

    def _check(self, ref: str, rest: float = 0) -> None:
        """Start to load what a ref that is in use now stands for, if that has changed."""
        try:
            wanted = registry.pick_version(self._registry_cache.models, ref)
        except NotFound:
            wanted = None
        if wanted is None or (version := self._served[ref].version()) is None:
            del self._served[ref]
        elif wanted != self._served[ref].stored:
            self._start(ref)
        else:
            revision = self._registry_cache.models[wanted.model].attributes_revision
            if version.current_keys.is_behind(revision, with_attributes=True):
                self._start(ref, rest)

    def _start(self, ref: str, rest: float = 0) -> None:
        if ref not in self._warming:
            hurry = asyncio.Event()
            self._warming[ref] = _Warming(asyncio.create_task(self._warm(ref, rest, hurry)), time.monotonic(), hurry)

    async def _warm(self, ref: str, rest: float, hurry: asyncio.Event) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(hurry.wait(), rest)
        started = time.monotonic()
        try:
            version = await self._models.get(ref)
            if len(version.embedding) >= LARGE_KEYS:
                await self._models.refresh_keys(version, with_attributes=True)
                await asyncio.to_thread(version.current_keys.space.attributes.prepare)
                await self._registry_cache.refresh_if_changed()
            self._served.pop(ref, None)
            self._note(ref, version)
        except Exception as error:  # the next query meets it again, and reports it
            if not isinstance(error, EmbedloomError):
                log.exception("%s could not be loaded ahead of its queries.", ref)
            self._served.pop(ref, None)
        finally:
            del self._warming[ref]
        if ref in self._served:
            # Catching up copies each changed column, so an import of many pages is followed at intervals.
            self._check(ref, rest=min(_LONGEST_REST_SECONDS, 8 * (time.monotonic() - started)))

    def _note(self, ref: str, version: Published) -> None:
        if ref not in self._served and len(version.embedding) >= LARGE_KEYS:
            model = self._registry_cache.models.get(version.model)
            if model and (stored := model.versions.get(version.number)):
                self._served[ref] = _Served(stored, weakref.ref(version))

    def _previous(self, ref: str) -> Published | None:
        """Unless it has been deleted."""
        if (served := self._served.get(ref)) and (model := self._registry_cache.models.get(served.stored.model)):
            return served.version() if model.versions.get(served.stored.number) == served.stored else None
        return None

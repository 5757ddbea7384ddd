"""The versions that this process has mapped into memory, for every route that reads one."""

import asyncio
import logging
from collections import OrderedDict
from contextlib import suppress

from app.middleware.metrics import LOADED_MODELS
from app.state.registry_cache import RegistryCache
from core.errors import Unavailable
from core.search.queries import RecommendOptions, RecommendQuery
from core.version import verify_version
from store.registry import VersionRef
from store.store import Store
from store.versions import Published, open_published

_MOST_VERSIONS = 48  # each keeps a dozen files open

log = logging.getLogger(__name__)


class ModelCache:
    """An LRU cache of open versions, for the event loop. One that is dropped stays mapped while a request has it."""

    def __init__(self, store: Store, registry_cache: RegistryCache) -> None:
        self._store = store
        self._registry_cache = registry_cache
        self._loaded: OrderedDict[VersionRef, Published] = OrderedDict()  # the least recently used first
        self._loading: dict[VersionRef, asyncio.Task[Published]] = {}
        self._catching_up: dict[Published, asyncio.Task[None]] = {}
        self._distrusted: set[VersionRef] = set()
        self._checks: set[asyncio.Task[None]] = set()
        self._swept = registry_cache.models

    async def get(self, ref: str) -> Published:
        """Returns without yielding to the event loop if the version is loaded."""
        wanted = await self._registry_cache.resolve(ref)
        if self._swept is not self._registry_cache.models:
            self._evict()
        if (version := self._loaded.get(wanted)) is not None:
            self._loaded.move_to_end(wanted)
            return version
        if wanted not in self._loading:
            self._loading[wanted] = asyncio.create_task(self._load(wanted))
        try:
            return await asyncio.shield(self._loading[wanted])  # others may wait for it too
        except (Unavailable, OSError):  # it may have been replaced and deleted while we opened it
            with suppress(Unavailable):
                await self._registry_cache.refresh()
            if await self._registry_cache.resolve(ref) == wanted:
                raise
            return await self.get(ref)

    async def refresh_keys(self, version: Published, with_attributes: bool) -> None:
        """Needs no SQL unless attributes have changed, and then reads only the changes."""
        model = self._registry_cache.models.get(version.model)  # None if it was deleted a moment ago
        wanted = model.attributes_revision if model else 0
        while version.current_keys.is_behind(wanted, with_attributes):
            if version not in self._catching_up:
                self._catching_up[version] = asyncio.create_task(self._catch_up(version, wanted, with_attributes))
            try:
                await asyncio.shield(self._catching_up[version])  # others may wait for it too
            except Unavailable:
                if with_attributes:
                    raise
                return  # a query with no filter outlasts the database, with the keys that were last seen

    async def _catch_up(self, version: Published, revision: int, with_attributes: bool) -> None:
        def read() -> None:
            with self._store.database.connect() as connection:
                version.current_keys.refresh(connection, revision, with_attributes)

        try:
            await asyncio.to_thread(read)
        finally:
            del self._catching_up[version]

    async def _load(self, ref: VersionRef) -> Published:
        try:
            version = self._loaded[ref] = await asyncio.to_thread(self._open, ref)
        finally:
            del self._loading[ref]
        self._evict()
        if not version.verified:
            self._checks.add(check := asyncio.create_task(self._verify(ref, version)))
            check.add_done_callback(self._checks.discard)
        return version

    def _open(self, ref: VersionRef) -> Published:
        version = open_published(self._store, ref, trust_untouched=ref not in self._distrusted)
        version.index.load()
        if encoder := version.embedding.text_encoder:
            encoder.encode([""])  # or the event loop would build its tokenizer, for the first short query
        if version.embedding.recommender:  # likewise, sort its items by popularity
            list(version.recommend([RecommendQuery()], RecommendOptions()))
        return version

    async def _verify(self, ref: VersionRef, version: Published) -> None:
        """Hashing gigabytes would hold up the first answer, so files that nobody has written to are hashed after it."""
        try:
            await asyncio.to_thread(verify_version, version.folder, version.manifest)
        except (Unavailable, OSError) as error:
            log.error("%s is no longer served: %s", ref, error)
            self._distrusted.add(ref)
            self._loaded.pop(ref, None)
            self._evict()

    def _evict(self) -> None:
        """Drop deleted versions, then the least recently used while over the budget. The last one always stays."""
        self._swept = models = self._registry_cache.models
        for ref in list(self._loaded):
            if ref.model not in models or ref.number not in models[ref.model].versions:
                del self._loaded[ref]
        while len(self._loaded) > 1 and (
            len(self._loaded) > _MOST_VERSIONS
            or sum(map(_size, self._loaded.values())) > self._store.settings.model_memory_bytes
        ):
            self._loaded.popitem(last=False)
        LOADED_MODELS.set(len(self._loaded))


def _size(version: Published) -> int:
    return sum(file.size for file in version.manifest.files.values())

"""This host's disposable folders: a bounded cache, and scratch space.

Whoever uses a folder holds a shared lock on it, and only a folder that can be locked exclusively is cleared away. The
system drops a dead process's locks, so a crash leaves nothing held.
"""

import fcntl
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from core.errors import Unavailable
from store.settings import Settings

STALE_SECONDS = 14 * 24 * 3600
_OURS = "embedloom-"  # the data folder may be one that holds a cache/ or scratch/ of its owner's


class Cache:
    def __init__(self, settings: Settings) -> None:
        self._entries = settings.data_dir / "cache"
        self._scratch = settings.data_dir / "scratch"
        self._max_bytes = settings.cache_bytes
        self._entries.mkdir(parents=True, exist_ok=True)
        self._scratch.mkdir(exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, on the cache's volume, that lasts for the block."""
        folder = self._scratch / f"{_OURS}{uuid.uuid4().hex}"
        with ExitStack() as held:
            with _locked(self._scratch, fcntl.LOCK_SH):  # no tidying between making it and locking it
                folder.mkdir(mode=0o700)
                held.enter_context(_locked(folder, fcntl.LOCK_SH))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            yield folder

    @contextmanager
    def folder(self, name: str, build: Callable[[Path], object]) -> Iterator[Path]:
        """The folder of this name, which `build` fills if it is missing. It stays for the block at least."""
        entry = self._entries / f"{_OURS}{name}"
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < psutil.boot_time():  # entries are not synced, so a power cut may have torn it
                self.discard(name)
        with ExitStack() as held:
            with _locked(self._entries, fcntl.LOCK_SH):
                if found := entry.exists():
                    held.enter_context(_locked(entry, fcntl.LOCK_SH))
                    os.utime(entry)
            if not found:
                with self.scratch() as scratch:
                    (built := scratch / "entry").mkdir()
                    build(built)
                    with _locked(self._entries, fcntl.LOCK_EX):
                        if not entry.exists():  # else another process was quicker
                            built.rename(entry)
                        held.enter_context(_locked(entry, fcntl.LOCK_SH))
                self.trim()
            yield entry

    @contextmanager
    def checked(self, name: str, build: Callable[[Path], object], verify: Callable[[Path], object]) -> Iterator[Path]:
        """As `folder`, but one that was there already is built again if `verify` raises Unavailable."""
        fresh = False

        def fill(folder: Path) -> None:
            nonlocal fresh
            build(folder)
            fresh = True

        with ExitStack() as held:
            folder = held.enter_context(self.folder(name, fill))
            try:
                if not fresh:
                    verify(folder)
            except Unavailable:
                self.discard(name)
                folder = held.enter_context(self.folder(name, build))
            yield folder

    def discard(self, name: str) -> None:
        """Drop a damaged entry, even one in use."""
        with self.scratch() as trash, _locked(self._entries, fcntl.LOCK_EX), suppress(FileNotFoundError):
            (self._entries / f"{_OURS}{name}").rename(trash / name)

    def trim(self) -> None:
        """Drop idle entries, least recently used first, that are stale or over the budget."""
        with self.scratch() as trash, _locked(self._entries, fcntl.LOCK_EX):
            sizes = {entry: _size(entry) for entry in self._entries.glob(f"{_OURS}*")}
            total = sum(sizes.values())
            for used_at, entry in sorted((entry.stat().st_mtime, entry) for entry in sizes):
                unwanted = total > self._max_bytes or used_at < time.time() - STALE_SECONDS
                if unwanted and _if_idle(entry, lambda idle: idle.rename(trash / idle.name)):
                    total -= sizes[entry]

    def clear_abandoned(self) -> None:
        """Remove the scratch folders, and so the partial uploads, of processes that died."""
        with _locked(self._scratch, fcntl.LOCK_EX):
            folders = list(self._scratch.glob(f"{_OURS}*"))  # each is locked by now, or never will be
        for folder in folders:
            _if_idle(folder, partial(shutil.rmtree, ignore_errors=True))


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def _if_idle(folder: Path, remove: Callable[[Path], object]) -> bool:
    with suppress(BlockingIOError, FileNotFoundError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        remove(folder)
        return True
    return False


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*"))

"""Arrays kept in memory while a budget lasts, and on disk past it."""

import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

Arrays = TypeVar("Arrays", bound=tuple[NDArray[Any], ...])

# Gives the arrays back. Dropping it frees their memory or their file.
Spilled = Callable[[], Arrays]


class SpillStore:
    def __init__(self, folder: Path, memory: int) -> None:
        self._folder, self._free = folder, memory
        self._lock = threading.RLock()  # a finalizer may run while it is held

    def put(self, arrays: Arrays) -> Spilled[Arrays]:
        """Keep a named tuple of arrays."""
        size = sum(array.nbytes for array in arrays)
        with self._lock:
            fits = size <= self._free
            self._free -= size * fits
        if not fits:
            return self._spill(arrays)

        def held() -> Arrays:
            return arrays

        weakref.finalize(held, self._release, size)
        return held

    def _release(self, size: int) -> None:
        with self._lock:
            self._free += size

    def _spill(self, arrays: Arrays) -> Spilled[Arrays]:
        self._folder.mkdir(parents=True, exist_ok=True)
        path, layout = self._folder / uuid4().hex, []
        with path.open("wb") as file:
            for array in arrays:
                layout.append((array.shape, array.dtype, file.tell()))
                file.write(array.data)
                file.write(bytes(-file.tell() % 8))
        kind: Callable[..., Arrays] = type(arrays)

        def mapped() -> Arrays:
            # Anew each time, so that pages leave the process once used. Copy-on-write, since Numba would compile
            # a second time for read-only arrays.
            pages = np.memmap(path, mode="c")
            return kind(*(np.ndarray(shape, dtype, pages, offset) for shape, dtype, offset in layout))

        weakref.finalize(mapped, path.unlink, missing_ok=True)
        return mapped

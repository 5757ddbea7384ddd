"""A dataclass of arrays as a folder: a .npy file for each array, and one JSON file for the rest. No pickle."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from threading import Lock
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from pydantic_core import to_json

T = TypeVar("T")

FIELDS = "fields.json"
_PARSING = Lock()  # np.load parses a header with `ast`, which in Python 3.11 can fail beside another thread


def save(value: Any, folder: Path) -> None:
    """Field names become file names, so renaming a field changes the stored format.

    An np.memmap of a .npy file that already lies at its place in `folder` is left as it is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FIELDS).write_bytes(to_json(_save_arrays(value, folder, "")))


def load(kind: type[T], folder: Path) -> T:
    """Map the arrays read-only. A field that the folder lacks takes its default."""
    loaded: T = _load(kind, json.loads((folder / FIELDS).read_bytes()), folder, "")
    return loaded


def map_array(path: Path) -> NDArray[Any]:
    """Read-only, and as a plain array: the np.memmap subclass slows every small operation."""
    with _PARSING:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def _save_arrays(value: Any, folder: Path, prefix: str) -> Any:
    if isinstance(value, np.ndarray):
        path = folder / f"{prefix}npy"
        if getattr(value, "filename", None) != path.resolve():
            np.save(path, np.ascontiguousarray(value), allow_pickle=False)
        return "array"
    if is_dataclass(value):
        return {f.name: _save_arrays(getattr(value, f.name), folder, f"{prefix}{f.name}.") for f in fields(value)}
    return value


def _load(kind: Any, stored: Any, folder: Path, prefix: str) -> Any:
    present = get_args(kind)[0] if isinstance(kind, UnionType) else kind  # X in `X | None`
    if stored is None and present is not kind:
        return None
    if get_origin(present) in (np.ndarray, NDArray):  # NDArray is an origin of its own from NumPy 2.5 on
        return map_array(folder / f"{prefix}npy")
    if isinstance(present, type) and is_dataclass(present):
        hints = get_type_hints(present)
        return present(**{name: _load(hints[name], part, folder, f"{prefix}{name}.") for name, part in stored.items()})
    return TypeAdapter(kind).validate_python(stored)

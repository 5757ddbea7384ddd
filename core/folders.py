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

    An np.memmap of a .npy file that already lies at its place in `folder` is left as it is. An array that two
    fields hold is stored once.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FIELDS).write_bytes(to_json(_save_arrays(value, folder, "", {})))


def load(kind: type[T], folder: Path) -> T:
    """Map the arrays read-only. A field that the folder lacks takes its default."""
    loaded: T = _load(kind, json.loads((folder / FIELDS).read_bytes()), folder, "", {})
    return loaded


def map_array(path: Path) -> NDArray[Any]:
    """Read-only, and as a plain array: the np.memmap subclass slows every small operation."""
    with _PARSING:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def _field_names(kind: Any) -> list[str]:
    """Of a dataclass or a named tuple. Other types have none."""
    return [field.name for field in fields(kind)] if is_dataclass(kind) else list(getattr(kind, "_fields", ()))


def _save_arrays(value: Any, folder: Path, prefix: str, saved: dict[int, str]) -> Any:
    if isinstance(value, np.ndarray):
        if (first := saved.setdefault(id(value), prefix)) != prefix:
            return {"same_as": first}
        path = folder / f"{prefix}npy"
        if getattr(value, "filename", None) != path.resolve():
            np.save(path, np.ascontiguousarray(value), allow_pickle=False)
        return "array"
    if names := _field_names(type(value)):
        return {name: _save_arrays(getattr(value, name), folder, f"{prefix}{name}.", saved) for name in names}
    return value


def _load(kind: Any, stored: Any, folder: Path, prefix: str, mapped: dict[str, NDArray[Any]]) -> Any:
    present = get_args(kind)[0] if isinstance(kind, UnionType) else kind  # X in `X | None`
    if stored is None and present is not kind:
        return None
    if get_origin(present) in (np.ndarray, NDArray):  # NDArray is an origin of its own from NumPy 2.5 on
        mapped[prefix] = mapped[stored["same_as"]] if isinstance(stored, dict) else map_array(folder / f"{prefix}npy")
        return mapped[prefix]
    if isinstance(present, type) and _field_names(present):
        hints = get_type_hints(present)
        parts = {name: _load(hints[name], part, folder, f"{prefix}{name}.", mapped) for name, part in stored.items()}
        return present(**parts)
    return TypeAdapter(kind).validate_python(stored)

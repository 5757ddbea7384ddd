"""Names for the array types that cross module boundaries, and the way a dataclass states its arrays' shapes."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]

_DTYPES: dict[Any, str] = {Floats: "float32", Doubles: "float64", Ids: "int32", Longs: "int64", Bytes: "uint8"}


class Axes:
    """An array field's shape, as in `Annotated[Floats, Axes("keys", "dim")]`. Equal names are equal lengths."""

    def __init__(self, *lengths: str | int) -> None:
        self.lengths = lengths


class DeclaredArray(NamedTuple):
    """An array, and what its field says that it is."""

    name: str
    array: NDArray[Any]
    dtype: str
    axes: tuple[str | int, ...]


def declared_arrays(value: Any, prefix: str = "") -> Iterator[DeclaredArray]:
    """The arrays that have `Axes`, in a dataclass and in those within it."""
    for name, hint in get_type_hints(type(value), include_extras=True).items():
        match getattr(value, name), get_args(hint):
            case np.ndarray() as array, (kind, Axes() as axes):
                dtype = next(dtype for alias, dtype in _DTYPES.items() if kind in (alias, alias | None))
                yield DeclaredArray(prefix + name, array, dtype, axes.lengths)
            case part, _ if is_dataclass(part):
                yield from declared_arrays(part, f"{prefix}{name}.")

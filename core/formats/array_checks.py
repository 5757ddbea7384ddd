"""Checks on single arrays that came from outside. Each raises ValueError, naming the part at fault."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Longs
from core.formats.rows import all_finite
from core.vocabulary import Keys


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def check_type(name: str, array: NDArray[Any], dtype: str, ndim: int) -> None:
    plain = array.dtype == dtype and array.ndim == ndim and array.flags.c_contiguous and array.flags.aligned
    require(plain, f"{name} is not a {ndim}-dimensional array of {dtype} in C order")


def check_array(name: str, array: NDArray[Any], dtype: str, shape: tuple[int, ...]) -> None:
    check_type(name, array, dtype, len(shape))
    require(array.shape == shape, f"{name} has the shape {array.shape}, not {shape}")
    require(all_finite(array), f"{name} holds NaN or infinity")


def ascending(values: NDArray[Any], stop: int, step: int = 0) -> bool:
    """Whether they lie in range(stop), each at least `step` above the last."""
    return bool(((values >= 0) & (values < stop)).all() and (np.diff(values) >= step).all())


def check_offsets(name: str, offsets: Longs, length: int) -> None:
    check_type(f"the offsets of {name}", offsets, "int64", 1)
    spanning = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == length
    require(spanning and ascending(offsets, length + 1), f"the offsets of {name} are out of order")


def strings(name: str, text: Bytes, offsets: Longs) -> list[str]:
    check_type(name, text, "uint8", 1)
    check_offsets(name, offsets, len(text))
    whole = text.tobytes()
    return [whole[start:stop].decode() for start, stop in pairwise(offsets.tolist())]


def rebuilt(keys: Keys, name: str) -> Keys:
    spelt = strings(name, keys.text, keys.offsets)
    require(all(spelt) and len(set(spelt)) == len(spelt), f"{name} holds an empty or repeated key")
    return Keys.of(spelt)

"""Python values as the API takes them: in JSON, in a URL, and arrays as bytes. NumPy is imported only for arrays."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, TypeAlias

from embedloom.errors import Invalid

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

Json: TypeAlias = Mapping[str, Any]
Floats: TypeAlias = "NDArray[np.float32]"

_EMPTY_CELLS = ("None", "nan", "<NA>", "NaT")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are not None. The server chooses the others."""
    return {name: value for name, value in fields.items() if value is not None}


def as_json(body: object) -> str:
    try:
        return json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError as error:
        raise Invalid("invalid_request", f"The request cannot be written as JSON: {error}.") from None


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers, and pandas' columns
        return value.tolist()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise ValueError(f"it holds a {type(value).__name__}")


def as_query(fields: Json) -> dict[str, Any]:
    """A URL's fields: a list is repeated, and an object is written as JSON."""
    return {name: as_json(value) if isinstance(value, Mapping) else value for name, value in given(**fields).items()}


def as_keys(keys: object) -> list[Any]:
    """One key or several, as a list. Ids that are numbers become text; a weighted key stays an object."""
    if isinstance(keys, str | Mapping) or not isinstance(keys, Iterable):
        keys = [keys]
    return [_as_key(key) for key in keys]


def _as_key(key: object) -> object:
    if isinstance(key, tuple):
        key, weight = key
        return {"key": as_text(key), "weight": weight}
    return key if isinstance(key, Mapping) else as_text(key)


def as_text(value: object) -> str:
    """A key, a token or a text. A data frame's empty cell is the empty text, and never a word such as `nan`."""
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise Invalid("invalid_request", f"A key or a token is a string or a number, and this is {value!r:.100}.")
    return "" if (text := str(value)) in _EMPTY_CELLS else text


def encode_vector(vector: "ArrayLike") -> str:
    """The base64 of its little-endian float32 bytes."""
    import numpy as np

    numbers = np.asarray(vector, "<f4")
    if numbers.ndim != 1:
        raise Invalid("invalid_request", f"A vector has one axis, and this has the shape {numbers.shape}.")
    return b64encode(numbers.tobytes()).decode()


def decode_vector(encoded: str) -> Floats:
    import numpy as np

    return np.frombuffer(b64decode(encoded), "<f4")

"""Parses a long JSON text in pieces, after counting its values.

One call of a JSON library would hold the GIL until it ended, and could build objects of thirty times the text's size.
Here NumPy finds the punctuation, which gives the count and the places to cut, and `json.loads` reads each piece.
"""

import json
import re
from codecs import BOM_UTF8
from typing import Any

import numpy as np

from app.errors import invalid_request
from core.errors import Invalid, TooLarge

_PIECE_BYTES = 2**16
_LONGEST_SCALAR_BYTES = 12 * 2**20  # a text of a million characters, each escaped as a surrogate pair
_DEEPEST = 100
_BLANK = re.compile(rb"[ \t\r\n]*")


def _byte_table(values: dict[bytes, int]) -> np.ndarray:
    table = np.zeros(256, np.int8)
    for characters, value in values.items():
        table[list(characters)] = value
    return table


_IS_MARK = _byte_table({b",:[]{}": 1}).astype(bool)
_DEPTH_STEP = _byte_table({b"[{": 1, b"]}": -1})
# Values are counted by the memory they take: a number as 1, a string as 2, and an object or an array as 10.
_COUNTS_AS = _byte_table({b",:": 1, b"[{": 10})


def parse(text: bytes, max_values: int) -> Any:
    """What `json.loads` gives. Raises Invalid if it is not JSON, and TooLarge if it holds too many values."""
    try:
        if len(text) <= _PIECE_BYTES:
            return _loads(text, 0)
        return _Outline(text, max_values).value(len(BOM_UTF8) if text.startswith(BOM_UTF8) else 0, len(text), depth=0)
    except (ValueError, RecursionError):
        raise _unreadable() from None


class _Outline:
    """A text with the places of its marks: the commas, colons and brackets that are outside strings."""

    def __init__(self, text: bytes, max_values: int) -> None:
        self._text = text
        places, depths = [], []
        values, depth, in_string, escaped = 0, 0, False, False
        for start in range(0, len(text), _PIECE_BYTES):
            piece = text[start : start + _PIECE_BYTES]
            piece = (b"_" + piece[1:] if escaped else piece).replace(b"\\\\", b"__").replace(b'\\"', b"__")
            characters = np.frombuffer(piece, np.uint8)
            is_quote = characters == ord('"')
            inside = np.logical_xor.accumulate(is_quote) ^ in_string
            found = np.flatnonzero(_IS_MARK[characters] & ~inside)
            marks = characters[found]
            values += int(_COUNTS_AS[marks].sum()) + int(np.count_nonzero(is_quote & inside))
            after = depth + np.cumsum(_DEPTH_STEP[marks])
            if after.max(initial=0) > _DEEPEST or after.min(initial=0) < 0:
                raise _unreadable()
            if values > max_values:
                raise _too_many_values(max_values)
            places.append((start + found).astype(np.min_scalar_type(len(text))))
            depths.append(after.astype(np.int8))
            depth, in_string, escaped = int(after[-1]) if len(after) else depth, inside[-1], piece.endswith(b"\\")
        self._places, self._depths = np.concatenate(places), np.concatenate(depths)
        """For each mark: its offset, and how many brackets are open after it."""

    def value(self, start: int, stop: int, depth: int) -> Any:
        """The value in text[start:stop], which lies within `depth` brackets."""
        text = self._text
        first, end = _search(self._places, start), _search(self._places, stop)
        if stop - start <= _PIECE_BYTES or end - first < 2:
            return self._read(start, stop)
        opener, closer = int(self._places[first]), int(self._places[end - 1])
        brackets = text[opener : opener + 1], text[closer : closer + 1]
        if brackets not in ((b"[", b"]"), (b"{", b"}")) or not (
            self._blank(start, opener) and self._blank(closer + 1, stop)
        ):
            raise _malformed(closer, "Unbalanced brackets or extra data")
        whole: Any = [] if brackets[0] == b"[" else {}
        if self._blank(opener + 1, closer):
            return whole
        own = self._places[first:end][self._depths[first:end] == depth + 1]
        item_ends = np.append(own[np.frombuffer(text, np.uint8)[own] == ord(",")], self._places[end - 1])
        begin = opener + 1
        while begin <= closer:
            following, beyond = _search(item_ends, begin), _search(item_ends, min(begin + _PIECE_BYTES, closer + 1))
            cut = int(item_ends[max(following, beyond - 1)])
            if following < beyond:  # as many items as fit in a piece
                part = self._read(begin, cut, *brackets)
            elif isinstance(whole, list):
                part = [self.value(begin, cut, depth + 1)]
            else:
                colon = int(self._places[_search(self._places, begin)])
                (name,) = self._read(begin, colon + 1, b"{", b"0}")
                part = {name: self.value(colon + 1, cut, depth + 1)}
            if not part:
                raise _malformed(cut, "Expecting value")
            (whole.extend if isinstance(whole, list) else whole.update)(part)
            begin = cut + 1
        return whole

    def _read(self, start: int, stop: int, before: bytes = b"", after: bytes = b"") -> Any:
        if stop - start > _LONGEST_SCALAR_BYTES:
            message = "One value in the body is over the limit of 12 MiB. Upload so long a text as a dataset."
            raise TooLarge("value_too_large", message, limit=_LONGEST_SCALAR_BYTES)
        return _loads((before + self._text[start:stop] + after).decode(), start - len(before))

    def _blank(self, start: int, stop: int) -> bool:
        return _BLANK.fullmatch(self._text, start, stop) is not None


def _search(offsets: np.ndarray, offset: int) -> int:
    return int(offsets.searchsorted(offsets.dtype.type(offset)))  # with another type, NumPy would copy the array


def _loads(piece: bytes | str, offset: int) -> Any:
    try:
        return json.loads(piece)
    except json.JSONDecodeError as error:
        raise _malformed(offset + error.pos, error.msg) from None


def _malformed(offset: int, cause: str) -> Invalid:
    message = f"not valid JSON at character {offset} ({cause})"
    return invalid_request([{"type": "json_invalid", "loc": ("body",), "msg": message}])


def _unreadable() -> Invalid:
    return Invalid("not_json", "The body cannot be read: send JSON in UTF-8, not nested deeply.")


def _too_many_values(limit: int) -> TooLarge:
    message = (
        f"The body holds over {limit:,} values, where a string counts as 2 and an object or an array as 10. "
        "Split it, or raise EMBEDLOOM_MAX_JSON_VALUES."
    )
    return TooLarge("too_many_values", message, limit=limit)

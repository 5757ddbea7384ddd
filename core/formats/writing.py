"""What the exports share: blocks of rows, the escape for keys, and a way to stream a library's output."""

import io
import re
from collections.abc import Iterator
from typing import Any

from core.vocabulary import Keys

WHITESPACE = re.compile(r"\s", re.ASCII)

_BLOCK_NUMBERS = 1 << 15
_BLOCK_ROWS = 512


def blocks(size: int, width: int = 1) -> Iterator[slice]:
    """Runs of rows that each take about a millisecond to write."""
    step = max(1, min(_BLOCK_ROWS, _BLOCK_NUMBERS // width))
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def escaped(keys: Keys, row: int, forbidden: re.Pattern[str] = WHITESPACE) -> str:
    """The key as it is if the format can hold it. If not, with `%` and the forbidden characters encoded as in a URL."""
    key = keys[row]
    if not forbidden.search(key):
        return key
    key = forbidden.sub(lambda found: f"%{found[0].encode().hex('%').upper()}", key.replace("%", "%25"))
    # No encoded key ends in a bare %, so this avoids the unchanged keys without meeting another encoded one.
    while key in keys:
        key += "%"
    return key


def escaped_block(keys: Keys, rows: slice, forbidden: re.Pattern[str] = WHITESPACE) -> list[str]:
    return [escaped(keys, row, forbidden) for row in range(rows.start, rows.stop)]


class Spout(io.RawIOBase):
    """A file for a library to write to, which is emptied as the download goes."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)

"""Numbers for byte strings, in order of first sight: a compiled hash table."""

import secrets
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Ids
from core.compiled import inlined, kernel, signed
from core.simd import prefetch
from core.vocabulary import Keys

Places = NDArray[np.uint32]
Words = NDArray[np.uint64]

PADDING = 16
_BATCH = 64
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_CRC = np.array([crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)], np.uint32)


class Spans(NamedTuple):
    """String i is text[starts[i]:stops[i]]. PADDING spare bytes end the text, so that it can be read by whole words."""

    text: Bytes
    starts: Places
    stops: Places

    @classmethod
    def packed(cls, text: Any, offsets: NDArray[np.integer[Any]]) -> Self:
        return cls(padded(text), offsets[:-1].astype(np.uint32), offsets[1:].astype(np.uint32))

    def string(self, at: int) -> str:
        return self.text[self.starts[at] : self.stops[at]].tobytes().decode()


def padded(*texts: Any) -> Bytes:
    return np.concatenate([np.frombuffer(text, np.uint8) for text in (*texts, b" " * PADDING)])


class KeyTable:
    """For one thread at a time. Holds up to 4 GiB of text."""

    def __init__(self) -> None:
        self._size = 0
        self._seed = np.uint64(secrets.randbits(64) | 1)  # so that no file can be made to collide
        self._text = np.empty(PADDING, np.uint8)
        self._allocate(1 << 16)

    def __len__(self) -> int:
        return self._size

    @property
    def spans(self) -> Spans:
        return Spans(self._text, self._offsets[: self._size], self._offsets[1 : self._size + 1])

    @property
    def text_bytes(self) -> int:
        return int(self._offsets[self._size])

    def add(self, spans: Spans) -> Ids:
        """The number of each string."""
        if (room := self.text_bytes + len(spans.text)) > len(self._text):
            self._text, before = np.empty(room + self.text_bytes, np.uint8), self._text[: self.text_bytes]
            self._text[: len(before)] = before
        ids = np.empty(len(spans.starts), np.int32)
        done = 0
        while (done := self._fill(spans, ids, done)) < len(ids):
            known = self.spans
            self._allocate(2 * self._size)
            self._fill(known, np.empty(len(known.starts), np.int32), 0)  # each is copied onto itself
        return ids

    def keys(self, rows: NDArray[np.integer[Any]]) -> Keys:
        """The strings with these numbers, in that order."""
        starts, stops = self._offsets[rows], self._offsets[rows + 1]
        offsets = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(stops - starts, out=offsets[1:])
        text, by_hash = np.empty(offsets[-1], np.uint8), np.empty(len(rows), np.uint64)
        _gather(self._text, starts, stops, text, by_hash)
        by_hash.sort()
        return Keys(text, offsets, by_hash)

    def _allocate(self, capacity: int) -> None:
        self._size = 0
        self._slots = np.zeros(4 * capacity, np.uint32)
        self._heads = np.empty((capacity, 2), np.uint64)
        self._offsets = np.zeros(capacity + 1, np.uint32)

    def _fill(self, spans: Spans, ids: Ids, done: int) -> int:
        table = self._slots, self._heads, self._offsets, _words(self._text)
        done, self._size = _intern(
            _words(spans.text), spans.starts, spans.stops, ids, done, *table, self._size, self._seed
        )
        return done


def _words(text: Bytes) -> Words:
    """Element i is the eight bytes from i on."""
    return np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))


@inlined
def _word(words: Words, start: int, at: int, length: int) -> np.uint64:
    """Bytes at..at + 8 of a string, with zeros beyond its end."""
    return words[np.uint64(start + at)] & _MASKS[np.uint64(min(max(length - at, 0), 8))]  # type: ignore[no-any-return]


@inlined
def _hash(words: Words, start: int, stop: int, seed: np.uint64) -> np.uint64:
    half, length = np.uint64(32), stop - start
    mixed = _word(words, start, 0, length) * seed
    mixed = (mixed ^ (mixed >> half) ^ _word(words, start, 8, length)) * seed
    for at in range(16, length, 8):
        mixed = (mixed ^ (mixed >> half) ^ _word(words, start, at, length)) * seed
    return ((mixed ^ (mixed >> half)) * seed) >> half


@kernel
def _intern(
    words: Words,
    starts: Places,
    stops: Places,
    ids: Ids,
    done: int,
    slots: Places,
    heads: Words,
    offsets: Places,
    stored: Words,
    size: int,
    seed: np.uint64,
) -> tuple[int, int]:
    """Number the strings from `done` on, until the table is full. Returns how far it came, and the table's size.

    slots: a key's number + 1, or 0. heads: (capacity, 2), each key's first 16 bytes, which decide nearly every match.
    """
    last, one = np.uint64(len(slots) - 1), np.uint64(1)
    for index in range(done, len(ids)):
        # A batch's slots are found first and fetched together. Until it is numbered, ids holds a string's slot.
        if (index - done) % _BATCH == 0:
            for ahead in range(index, min(index + _BATCH, len(ids))):
                place = np.uint64(ahead)
                ids[place] = slot = _hash(words, signed(starts[place]), signed(stops[place]), seed) & last
                prefetch(slots, slot)
        place = np.uint64(index)
        start, slot = signed(starts[place]), np.uint64(np.uint32(ids[place]))
        length = signed(stops[place]) - start
        first, second = _word(words, start, 0, length), _word(words, start, 8, length)
        while slots[slot]:
            key = slots[slot] - one
            if heads[key, 0] == first and heads[key, 1] == second and offsets[key + one] - offsets[key] == length:
                at, known = 16, signed(offsets[key])
                while at < length and _word(words, start, at, length) == _word(stored, known, at, length):
                    at += 8
                if at >= length:
                    break
            slot = (slot + one) & last
        if not slots[slot]:
            if size == len(heads):
                return index, size
            for at in range(0, length, 8):
                stored[offsets[size] + at] = words[start + at]
            heads[size, 0], heads[size, 1] = first, second
            offsets[size + 1] = offsets[size] + length
            size += 1
            slots[slot] = size
        ids[place] = slots[slot] - one
    return len(ids), size


@kernel
def _gather(source: Bytes, starts: Places, stops: Places, text: Bytes, by_hash: Words) -> None:
    """Pack the strings, and hash them as `Keys` does."""
    size = 0
    for row in range(len(starts)):
        crc = 0xFFFFFFFF
        for at in range(starts[row], stops[row]):
            text[size] = source[at]
            crc = _CRC[(crc ^ source[at]) & 0xFF] ^ (crc >> 8)
            size += 1
        by_hash[row] = (crc ^ 0xFFFFFFFF) << 32 | row

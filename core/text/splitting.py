"""A block of text to tokens, quickly.

Compiled code splits it at ASCII whitespace into pieces, and only the distinct pieces are tokenized. Of those, most are
a plain ASCII word with perhaps some punctuation around it; the others go through the tokenizer, many in one call.
"""

import io
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Ids, Longs
from core.compiled import kernel
from core.text.interning import PADDING, KeyTable, Places, Spans, padded
from core.text.markup import strip_html
from core.text.tokenizer import RuleTokenizer

_SPACE = np.array([byte < 128 and chr(byte).isspace() for byte in range(256)], np.uint8)
_PAGE_BYTES = 1 << 18  # for each call of the tokenizer, whose strings take many times the room
_NEWLINE = ord("\n")
# Kinds of byte. An edge is dropped from either end of a piece; a link is too, but stays between two letters.
_HARD, _LETTER, _EDGE, _LINK = range(4)


class Tokens(NamedTuple):
    """A block's tokens, numbered within the block."""

    keys: Spans
    """In order of first sight. A string may stand more than once."""
    ids: Ids
    """For each token, its place in `keys`."""
    breaks: Longs
    """For each line that ends in this block, how many of the block's tokens precede its end."""


def tokenize(block: bytes, tokenizer: RuleTokenizer) -> Tokens:
    """What `tokenizer.spaced` gives for a block of UTF-8."""
    pieces, breaks = _split(strip_html(block.decode()).encode() if tokenizer.html else block)
    table = KeyTable()
    ids = table.add(pieces)
    keys, sizes = _tokens_of(table.spans, table.text_bytes, tokenizer)
    if (sizes == 1).all():
        return Tokens(keys, ids, breaks)
    firsts = np.concatenate([[0], np.cumsum(sizes)])
    tokens = np.empty(sizes.take(ids).sum(), np.int32)
    _expand(ids, firsts, breaks, tokens)
    return Tokens(keys, tokens, breaks)


def _split(block: bytes) -> tuple[Spans, Longs]:
    text = padded(block)
    starts, stops = np.empty((2, len(text) // 2 + 1), np.uint32)
    count = _find_pieces(text, starts, stops)
    breaks = np.searchsorted(starts[:count], np.flatnonzero(text == _NEWLINE).astype(np.uint32))
    return Spans(text, starts[:count], stops[:count]), breaks


def _tokens_of(pieces: Spans, size: int, tokenizer: RuleTokenizer) -> tuple[Spans, Ids]:
    """The tokens of each piece in turn, and how many each has. `size` is the length of the pieces' text."""
    text, starts, stops = pieces.text[: size + PADDING], pieces.starts.copy(), pieces.stops.copy()
    hard, lines = np.zeros(len(starts), np.bool_), np.empty(size + len(starts), np.uint8)
    used = _simplify(text, starts, stops, *_byte_rules(tokenizer), hard, lines)
    unread = io.BytesIO(lines[:used].tobytes())
    pages = iter(lambda: b"".join(unread.readlines(_PAGE_BYTES)), b"")
    found, breaks = _split(b"".join(tokenizer.split(page.decode()).encode() for page in pages))
    sizes = (stops > starts).astype(np.int32)
    sizes[hard] = np.diff(breaks, prepend=0)
    from_hard = hard.repeat(sizes)
    starts, stops = starts.repeat(sizes), stops.repeat(sizes)
    starts[from_hard], stops[from_hard] = found.starts + len(text), found.stops + len(text)
    return Spans(np.concatenate([text, found.text]), starts, stops), sizes


@cache
def _byte_rules(tokenizer: RuleTokenizer) -> tuple[Bytes, Bytes]:
    """Each byte's kind and folded form. We ask the tokenizer, so that its rules are not written twice."""
    kinds, folded = np.full(256, _HARD, np.uint8), np.arange(256, dtype=np.uint8)
    for byte in range(128):
        character = chr(byte)
        if alone := tokenizer.split(character).strip():
            kinds[byte], folded[byte] = _LETTER, ord(alone)
        elif tokenizer.split(f"{character}a{character}") == "a":
            kinds[byte] = _LINK if tokenizer.split(f"a{character}a") == f"a{character}a" else _EDGE
    return kinds, folded


@kernel
def _find_pieces(text: Bytes, starts: Places, stops: Places) -> int:
    """Without a branch, since nothing predicts where a word ends: every place is written, and few are kept."""
    count = before = np.uint64(0)
    start = np.uint32(0)
    for at in range(len(text)):
        inside = np.uint64(_SPACE[text[at]] == 0)
        starts[count], stops[count] = start, at
        count += before & ~inside
        start = start if inside else np.uint32(at + 1)
        before = inside
    return np.int64(count)  # type: ignore[return-value]


@kernel
def _simplify(
    text: Bytes, starts: Places, stops: Places, kinds: Bytes, folded: Bytes, hard: NDArray[np.bool_], lines: Bytes
) -> int:
    """Trim and fold the plain pieces in place. Mark the others, write each as one of `lines`, and return their size."""
    size = 0
    for piece in range(len(starts)):
        start, stop = np.int64(starts[piece]), np.int64(stops[piece])
        while start < stop and kinds[text[start]] >= _EDGE:
            start += 1
        while start < stop and kinds[text[stop - 1]] >= _EDGE:
            stop -= 1
        for at in range(start, stop):
            kind = kinds[text[at]]
            hard[piece] |= kind != _LETTER and (kind != _LINK or kinds[text[at - 1]] != _LETTER)
        if hard[piece]:
            for at in range(starts[piece], stops[piece]):
                lines[size] = text[at]
                size += 1
            lines[size] = _NEWLINE
            size += 1
        else:
            starts[piece], stops[piece] = start, stop
            for at in range(start, stop):
                text[at] = folded[text[at]]
    return size


@kernel
def _expand(ids: Ids, firsts: Longs, breaks: Longs, tokens: Ids) -> None:
    """Write firsts[id]..firsts[id + 1] for each id, and move the breaks along."""
    size = start = 0
    for line in range(len(breaks) + 1):
        stop = breaks[line] if line < len(breaks) else len(ids)
        for piece in ids[start:stop]:
            for token in range(firsts[piece], firsts[piece + 1]):
                tokens[size] = token
                size += 1
        if line < len(breaks):
            breaks[line] = size
        start = stop

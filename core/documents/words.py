"""Texts as runs of numbers, quickly: what stands between two spaces is tokenized once, and then remembered.

Stored versions read their queries by `words_of`, so a change in what it returns changes the stored format.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from core.text.markup import strip_html
from core.text.tokenizer import RuleTokenizer, WordTokenizer
from core.training.two_tower.bags import Bags

LONGEST_TEXT = 1_000_000  # characters; the rest is not read
_LONGEST_WORD = 64
_MOST_REMEMBERED = 200_000
_BLOCK_TEXTS, _BLOCK_CHARACTERS = 4096, 1 << 19
_JOINT = re.compile(r"[-_.&]|(?:(?<=^.)|(?<=^..))'(?=...)")  # l'eau, but not don't
_NUMBER = re.compile(r"[\d.]+")
_HAN = re.compile("[\u3400-\u9fff]{2,}")


def document_text(cells: Iterable[object]) -> str:
    """A document's feature cells, in the order of their columns, as the one text that gives its vector."""
    values = (value for cell in cells for value in (cell if isinstance(cell, list | tuple) else [cell]))
    return "\n".join([str(value) for value in values if value is not None])


def words_of(token: str) -> list[str]:
    """A token of the `words` tokenizer, as all that someone might search for it by."""
    if _HAN.fullmatch(token):  # a query may be segmented otherwise than a document
        return [token, *token]
    if token.isalnum() or _NUMBER.fullmatch(token) or len(parts := [*filter(None, _JOINT.split(token))]) < 2:
        return [token]
    also_written_solid = min(map(len, parts)) <= 2 or not all(map(str.isalpha, parts))  # wi-fi, x-200
    return [*parts, "".join(parts)] if also_written_solid and "'" not in token else parts


class Numbering(dict[str, bytes]):
    """Gives each word of a text the numbers that a function chooses for it. Safe to share between threads."""

    def __init__(self, tokenizer: RuleTokenizer, numbers: Callable[[str], Iterable[int]]) -> None:
        self._tokenizer, self._numbers = tokenizer, numbers

    def read(self, texts: Sequence[str]) -> Bags:
        """Each text's numbers, in the order of its words."""
        shown = (text[:LONGEST_TEXT] for text in texts)
        chunks = map(str.split, map(strip_html, shown) if self._tokenizer.html else shown)
        runs = [b"".join(map(self.__getitem__, some)) for some in chunks]
        return Bags.of(np.fromiter(map(len, runs), np.int64, len(runs)) // 4, np.frombuffer(b"".join(runs), np.int32))

    def __missing__(self, chunk: str) -> bytes:
        words = self._tokenizer.split(chunk).split()
        if isinstance(self._tokenizer, WordTokenizer):
            words = [word for token in words for word in words_of(token)]
        run = array("i", [number for word in words for number in self._numbers(word[:_LONGEST_WORD])]).tobytes()
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        if len(chunk) <= _LONGEST_WORD:
            self[chunk] = run
        return run


def blocks_of(texts: Sequence[str]) -> Iterator[slice]:
    """Runs of texts that are few and short enough to encode at once."""
    start = characters = 0
    for stop, text in enumerate(texts, 1):
        characters += len(text)
        if stop - start == _BLOCK_TEXTS or characters >= _BLOCK_CHARACTERS or stop == len(texts):
            yield slice(start, stop)
            start, characters = stop, 0

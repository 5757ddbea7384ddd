"""Finding a test set's words among a model's keys."""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import islice

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.evaluation.base import Task


class WordTask(Task):
    """A task whose test set names single words."""

    ignore_case: bool = True
    """A word stands for the most frequent key that differs from it only in case, as in gensim."""


class Lexicon:
    """The first `size` keys of a model, looked up by a test set's words."""

    def __init__(self, embedding: Embedding, ignore_case: bool, size: int | None = None) -> None:
        self.embedding = embedding
        self.size = min(len(embedding), size or len(embedding))
        self._folded = [key.casefold() for key in islice(embedding.keys, self.size)] if ignore_case else []
        self._first = dict(zip(reversed(self._folded), range(self.size - 1, -1, -1), strict=False))

    @cached_property
    def representatives(self) -> Longs:
        """For each row, the row that a test set's word would stand for."""
        return np.array([self._first[key] for key in self._folded]) if self._folded else np.arange(self.size)

    def row(self, word: str) -> int:
        """The row that the word stands for, or -1."""
        row = self._first.get(word.casefold())
        if row is None:
            # An import's rules are unknown, and `row` guesses that it is in lower case.
            row = self.embedding.row(word) if self._first or self.embedding.reader else self.embedding.keys.find(word)
        return -1 if row is None or row >= self.size else row

    def rows(self, words: list[str]) -> Longs:
        return np.fromiter(map(cache(self.row), words), np.int64, len(words))

    def vectors(self, words: Iterable[str]) -> Floats:
        """(words, dim). A word without a row is composed from its subwords or, failing that, is zero."""
        zero = np.zeros(self.embedding.dim, np.float32)
        found = (
            self.embedding.vectors[row] if (row := self.row(word)) >= 0 else self.embedding.compose(word)
            for word in words
        )
        return np.array([zero if vector is None else vector for vector in found], np.float32)

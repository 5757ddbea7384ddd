"""Pairs as blocks of examples for the two-tower trainer: a text must find its key among others.

Clicks alone would teach that a document which nobody clicked is never the answer. So, beside them, a few words of any
document must find that document.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from core.arrays import Ids, Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.towers import Block, Negatives

_LARGEST_BLOCK, _FEWEST_BLOCKS = 256, 96
_MADE_UP = 1  # queries from documents, for each real one
_MADE_UP_ROWS = 4  # of such a query, on average
_OWN_ROW_DROPOUT = 0.5  # so that the words of clicked keys learn what unclicked keys will need
_POPULARITY = 0.75  # this power of a key's share of the examples is given, and need not be learnt


class PairExamples:
    def __init__(
        self, texts: Bags, documents: Bags, own_rows: Ids, pairs: tuple[Ids, Ids], dropout: float, negatives: int
    ) -> None:
        """`texts`, and each key's document, are bags of the table's rows. `pairs` are a text and a key each."""
        self._texts, self._documents, self._own_rows, self._dropout = texts, documents, own_rows, dropout
        codes, counts = np.unique(pairs[0].astype(np.int64) << 32 | pairs[1], return_counts=True)
        self._text_of, self._key_of = codes >> 32, codes.astype(np.int32)
        self._draws = np.sqrt(counts)  # the most frequent queries would take all the time
        clicks = np.bincount(self._key_of, self._draws, documents.size)
        self._clicked, self._described = clicks > 0, np.flatnonzero(documents.lengths).astype(np.int32)
        clicks[self._described] += _MADE_UP * clicks.sum() / max(1, len(self._described))
        self._negatives = Negatives(np.sqrt(clicks), negatives)
        given = _POPULARITY if len(self._described) else 0
        self._priors = given * np.log(clicks / clicks.mean(), where=clicks > 0, out=np.zeros(len(clicks), np.float32))

    def epoch(self, random: np.random.Generator) -> list[Callable[[np.random.Generator], Block]]:
        times = (self._draws + random.random(len(self._draws))).astype(np.int32)
        drawn = random.permutation(np.repeat(np.arange(len(times)), times))
        size = int(np.clip(len(drawn) // _FEWEST_BLOCKS, 16, _LARGEST_BLOCK))
        return [partial(self._block, drawn[first : first + size]) for first in range(0, len(drawn), size)]

    def _block(self, drawn: Longs, random: np.random.Generator) -> Block:
        texts, keys = self._texts.take(self._text_of[drawn]), self._key_of[drawn]
        texts = texts.where(random.random(len(texts.rows), np.float32) >= self._dropout)
        if len(self._described):
            sources = random.choice(self._described, int(_MADE_UP * len(drawn)))
            texts, keys = Bags.joined([texts, self._made_up(sources, random)]), np.concatenate([keys, sources])
        negatives, chances = self._negatives.draw(random)
        candidates, answers = np.concatenate([negatives, keys]), Bags.singles(keys)
        return Block(
            queries=texts,
            slots=np.zeros(len(texts.rows), np.int32),
            candidates=self.keys(candidates, without_own_rows=random.random() < _OWN_ROW_DROPOUT),
            priors=self._priors[candidates],
            negatives=negatives,
            chances=chances,
            answers=answers,
            spared=answers,
        )

    def _made_up(self, keys: Ids, random: np.random.Generator) -> Bags:
        bags = self._documents.take(keys)
        squares = bags.weights**2
        chances = _MADE_UP_ROWS * squares / np.bincount(bags.owners, squares)[bags.owners]
        return bags.where(random.random(len(chances)) < chances).of_unit_length()

    def keys(self, keys: Ids, without_own_rows: bool = False) -> Bags:
        """Each one's document, and its own row if it was clicked. A key with no document always has its own row."""
        documents = self._documents.take(keys)
        has_own = self._clicked[keys] & ((documents.lengths == 0) | (not without_own_rows))
        ends = documents.offsets[1:][has_own]
        rows = np.insert(documents.rows, ends, self._own_rows[keys[has_own]])
        return Bags.of(documents.lengths + has_own, rows, np.insert(documents.weights, ends, 1))

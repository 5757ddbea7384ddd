"""Pairs as blocks of examples for the two-tower trainer: a text must find its key among others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from core.arrays import Ids, Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.towers import Block, Negatives

_LARGEST_BLOCK, _FEWEST_BLOCKS = 256, 96
_UNCLICKED_SHARE = 0.1  # of the negatives are spread over all keys
_OWN_ROW_DROPOUT = 0.5  # so that the words of clicked keys learn what unclicked keys will need


class PairExamples:
    def __init__(self, texts: Bags, keys: Bags, pairs: tuple[Ids, Ids], dropout: float, negatives: int) -> None:
        """`texts` and `keys` are bags of the table's rows, and a key's own row is its last. `pairs` are one of each."""
        self._texts, self._keys, self._dropout = texts, keys, dropout
        codes, counts = np.unique(pairs[0].astype(np.int64) << 32 | pairs[1], return_counts=True)
        self._text_of, self._key_of = codes >> 32, codes.astype(np.int32)
        self._draws = np.sqrt(counts)  # the most frequent queries would take all the time
        self._clicked = (clicks := np.bincount(self._key_of, self._draws, keys.size)) > 0
        shares = np.sqrt(clicks) / np.sqrt(clicks).sum()
        self._negatives = Negatives(shares + _UNCLICKED_SHARE / keys.size, negatives)

    def epoch(self, random: np.random.Generator) -> list[Callable[[np.random.Generator], Block]]:
        times = (self._draws + random.random(len(self._draws))).astype(np.int32)
        drawn = random.permutation(np.repeat(np.arange(len(times)), times))
        size = int(np.clip(len(drawn) // _FEWEST_BLOCKS, 4, _LARGEST_BLOCK))
        return [partial(self._block, drawn[first : first + size]) for first in range(0, len(drawn), size)]

    def _block(self, drawn: Longs, random: np.random.Generator) -> Block:
        texts, answers = self._texts.take(self._text_of[drawn]), Bags.singles(self._key_of[drawn])
        texts = texts.where(random.random(len(texts.rows), np.float32) >= self._dropout)
        negatives, chances = self._negatives.draw(random)
        keys = np.concatenate([negatives, answers.rows])
        candidates = self._keys.take(keys)
        dropped = ~self._clicked[keys] | ((candidates.lengths > 1) & (random.random() < _OWN_ROW_DROPOUT))
        candidates.weights[candidates.offsets[1:][dropped & (candidates.lengths > 0)] - 1] = 0
        return Block(
            queries=texts,
            slots=np.zeros(len(texts.rows), np.int32),
            candidates=candidates,
            priors=np.zeros(len(keys), np.float32),
            negatives=negatives,
            chances=chances,
            answers=answers,
            spared=answers,
        )

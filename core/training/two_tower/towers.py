"""Gradient descent on one table of rows, for any examples that come as bags: histories, baskets, texts or pairs.

A step is a few blocks. Threads first find each block's gradients, against a table that stands still, and then share
out the rows to update. Every sum has a fixed order, so the number of threads does not change the result.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from core.arrays import Doubles, Floats, Ids
from core.progress import Tick
from core.simd import CACHE_LINE, aligned_zeros
from core.training.two_tower import kernels
from core.training.two_tower.bags import Bags

_MASKS = 1024  # dropout masks to draw from
_ABSENT = -40  # the correction of a column that only fills the last register
_SLOTS_EVERY = 4  # blocks; a few factors need few examples


class Block(NamedTuple):
    """Queries that share their negatives."""

    queries: Bags
    """Of the table's rows."""
    slots: Ids
    """For each entry of `queries`, the learned factor that multiplies its weight."""
    answers: Bags
    """Of the table's rows: a bag for each answer of the first query, then of the second, and so on."""
    asked: Bags
    """Of keys: each query's answers, and how much each counts."""
    negatives: Bags
    """Of the table's rows."""
    negative_keys: Ids
    """Ascending."""
    chances: Doubles
    """The probability that each negative had of being drawn."""
    spared: Bags
    """Of keys: for each query, those that are no negatives to it, its answers among them."""


class Examples(Protocol):
    def epoch(self, random: np.random.Generator) -> list[Callable[[np.random.Generator], Block]]:
        """What makes each block of one epoch. Any thread may call them, in any order."""


@dataclass(frozen=True)
class Descent:
    epochs: int
    rate: float = 0.3
    temperature: float = 0.1
    dropout: float = 0.3
    """The share of a query's dimensions that is set to zero."""
    answer_dropout: float = 0.0
    first_squares: float = 1.0
    decay: float = 0.0
    slot_rate: float = 0.1
    blocks: int = 4
    """In a step."""
    final_rate: float = 0.0
    threads: int = 1
    seed: int = 1


class _Gradients(NamedTuple):
    bags: Bags
    by_bag: Floats
    by_slot: Floats
    loss: float
    weight: float


class Towers:
    def __init__(self, examples: Examples, rows: int, dim: int, factors: Floats, descent: Descent) -> None:
        """The table starts at zero: fill `table` before the first `run`. `factors` are the slots' first values."""
        self._examples, self._descent, self._dim = examples, descent, dim
        width = -(-dim // CACHE_LINE) * CACHE_LINE
        self.state = {
            "table": aligned_zeros(rows, width),
            "squares": np.full((rows, 1), descent.first_squares, np.float32),
            "log_factors": np.log(factors, dtype=np.float32)[:, None],
            "factor_squares": np.ones((len(factors), 1), np.float32),
        }
        self._latest = np.full(rows, -1, np.int32)
        draws = np.random.default_rng(descent.seed).random((2, _MASKS, width))
        self._masks = np.concatenate([draws[0] >= descent.dropout, draws[1] >= descent.answer_dropout], dtype=np.float32)

    @property
    def table(self) -> Floats:
        return self.state["table"][:, : self._dim]

    @property
    def factors(self) -> Floats:
        return np.exp(self.state["log_factors"][:, 0])

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        """As `Trainer.run`."""
        descent, epoch = self._descent, int(start)
        makers = self._examples.epoch(np.random.default_rng([descent.seed, epoch]))
        steps = -(-len(makers) // descent.blocks)
        first, last = round((start - epoch) * steps), round((stop - epoch) * steps)
        threads, loss, weight = min(descent.threads, descent.blocks), 0.0, 0.0

        def gradients(number: int) -> _Gradients:
            random = np.random.default_rng([descent.seed, epoch, number + 1])
            return self.gradients(makers[number](random), random, slots=number % _SLOTS_EVERY == 0)

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            each: Callable[..., Iterable[Any]] = pool.map if threads > 1 else map
            for step in range(first, last):
                found = list(each(gradients, range(len(makers))[step * descent.blocks : (step + 1) * descent.blocks]))
                pace = max(descent.final_rate, 1 - (epoch + step / steps) / descent.epochs)
                parts = 1 << (threads - 1).bit_length()
                list(each(partial(self._update_rows(found, pace), parts=parts), range(parts)))
                self._update_factors(np.sum([block.by_slot for block in found], axis=0), pace)
                loss += sum(block.loss for block in found)
                weight += sum(block.weight for block in found)
                tick((step + 1 - first) / (last - first))
        return loss, weight

    def gradients(self, block: Block, random: np.random.Generator, slots: bool = True) -> _Gradients:
        """The block's loss, and its gradient (times the temperature) by each bag's sum and each slot's log factor."""
        table, size, rivals = self.state["table"], block.queries.size, block.negatives.size
        queries = block.queries._replace(weights=block.queries.weights * self.factors[block.slots])
        filler = Bags.of(np.zeros(-rivals % CACHE_LINE, np.int64), np.zeros(0, np.int32))
        bags = Bags.joined([queries, block.negatives, filler, block.answers])
        columns = slice(size, size + rivals + filler.size)
        mask_of = random.integers(_MASKS, size=bags.size, dtype=np.int32)
        mask_of[size:] += _MASKS
        units, by_bag = np.empty((2, bags.size, table.shape[1]), np.float32)
        scales = np.empty(bags.size, np.float32)
        kernels.unit_sums(table, *bags, self._masks, mask_of, units, scales)

        cosines = units[:size] @ units[columns].T
        corrections = np.full(cosines.shape[1], _ABSENT, np.float32)
        corrections[:rivals] = self.priors[block.negative_keys] - np.log(block.chances)
        loss = kernels.sampled_softmax(
            cosines,
            block.negative_keys,
            corrections,
            units,
            block.asked.offsets,
            block.asked.weights,
            self.priors[block.asked.rows],
            block.spared.offsets,
            block.spared.rows,
            self._descent.temperature,
            by_bag,
        )
        by_bag[:size] += cosines @ units[columns]
        np.matmul(cosines.T, units[:size], out=by_bag[columns])

        kernels.through_unit(by_bag, units, scales, self._masks, mask_of)
        by_slot = np.zeros(len(self.state["log_factors"]), np.float32)
        if slots and len(by_slot) > 1:
            kernels.slot_gradients(table, *queries, block.slots, by_bag, by_slot)
        return _Gradients(bags, by_bag, by_slot, loss, float(block.asked.weights.sum()))

    def _update_rows(self, found: list[_Gradients], pace: float) -> Callable[..., None]:
        bags, by_bag = Bags.joined([block.bags for block in found]), np.concatenate([block.by_bag for block in found])
        return partial(
            kernels.adagrad,
            self.state["table"],
            self.state["squares"],
            bags.rows,
            bags.weights,
            bags.owners,
            by_bag,
            pace * self._descent.rate,
            float(self._descent.decay),
            self._latest,
            np.empty_like(bags.rows),
        )

    def _update_factors(self, gradient: Floats, pace: float) -> None:
        squares = self.state["factor_squares"][:, 0]
        squares += gradient**2
        self.state["log_factors"][:, 0] -= pace * self._descent.slot_rate * gradient / np.sqrt(squares)


class Negatives:
    """Draws distinct keys, evenly spread over a fixed distribution (systematic sampling). All keys, if they are few."""

    def __init__(self, shares: Doubles, count: int) -> None:
        chances = (shares > 0).astype(np.float64)
        if count < chances.sum():
            # The likeliest keys are certain to be drawn, and the others share the draws that are left.
            descending = np.sort(shares)[::-1]
            scales = (count - np.arange(count)) / np.cumsum(descending[::-1])[::-1][:count]
            chances = np.minimum(1, shares * scales[np.argmax(scales * descending[:count] <= 1)])
        self._chances, self._ends = chances, np.cumsum(chances)

    def draw(self, random: np.random.Generator) -> tuple[Ids, Doubles]:
        """Ascending keys, and the probability that each had."""
        keys = np.searchsorted(self._ends, np.arange(random.random(), self._ends[-1], 1), side="right")
        return keys.astype(np.int32), self._chances[keys]

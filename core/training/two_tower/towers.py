"""Gradient descent on one table of rows, for any examples that come as bags: histories, baskets, texts or pairs.

A step is a few blocks. Threads first find each block's gradients, against a table that stands still, and then share
out the rows to update. Every sum has a fixed order, so the number of threads does not change the result.

The rate is Adagrad's alone, and the result is a running average of the table, so a run is as good wherever it stops.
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
_SLOT_RATE = 0.1
_FIRST_SQUARES = 3  # so that a row's first, faint gradient as a negative is no full step
_SNAPSHOTS = 4  # of the table, in an epoch


class Block(NamedTuple):
    """Queries that share their negatives. A key is whatever a query is answered by: an item, a document, a label."""

    queries: Bags
    """Of the table's rows."""
    slots: Ids
    """For each entry of `queries`, the learned factor that multiplies its weight."""
    candidates: Bags
    """Of the table's rows: a bag for each of `negatives`, then for each entry of `answers`."""
    priors: Floats
    """What is added to each candidate's logit."""
    negatives: Ids
    """Keys, ascending."""
    chances: Doubles
    """The probability that each negative had of being drawn."""
    answers: Bags
    """Of keys: each query's answers, and how much each counts."""
    spared: Bags
    """Of keys: for each query, those that are no negatives to it, its answers among them."""


class Examples(Protocol):
    def epoch(self, random: np.random.Generator) -> list[Callable[[np.random.Generator], Block]]:
        """What makes each block of one epoch. Any thread may call them, in any order."""


@dataclass(frozen=True)
class Descent:
    """The settings of gradient descent."""

    rate: float
    temperature: float
    dropout: float
    """The share of a query's dimensions that is set to zero."""
    blocks: int = 4
    """In a step. No more threads than this are used."""
    threads: int = 1
    seed: int = 1


class Gradients(NamedTuple):
    """Of one block's loss, times the temperature."""

    bags: Bags
    by_bag: Floats
    """By each bag's sum."""
    by_slot: Floats
    """By the log of each slot's factor."""
    loss: float
    weight: float


class Towers:
    """A table of rows, and its training on `examples`."""

    def __init__(self, examples: Examples, height: int, dim: int, factors: Floats, descent: Descent) -> None:
        """The table starts at zero: `randomize` or fill it before the first `run`. `factors` are the slots'."""
        self._examples, self._descent, self._dim = examples, descent, dim
        width = (dim // CACHE_LINE + 1) * CACHE_LINE
        self.state = {
            "table": aligned_zeros(height, width),
            "average": aligned_zeros(height, width),
            "snapshots": np.zeros((1, 1), np.float32),
            "squares": np.full((height, 1), _FIRST_SQUARES, np.float32),
            "log_factors": np.log(factors, dtype=np.float32)[:, None],
            "factor_squares": np.ones((len(factors), 1), np.float32),
        }
        self._latest = np.full(height, -1, np.int32)
        kept = np.random.default_rng(descent.seed).random((_MASKS, width)) >= descent.dropout
        self._masks = kept.astype(np.float32)

    @property
    def table(self) -> Floats:
        """(height, dim), live."""
        return self.state["table"][:, : self._dim]

    @property
    def average(self) -> Floats:
        """The table's average, in which later steps count more. It is wider than `dim`, by columns of zeros."""
        return self.state["average" if self.state["snapshots"].any() else "table"]

    @property
    def factors(self) -> Floats:
        return np.asarray(np.exp(self.state["log_factors"][:, 0]))

    def randomize(self, length: float) -> None:
        """Make each row a random vector of about this length."""
        table = self.state["table"]
        np.random.default_rng([self._descent.seed, 1 << 31]).random(dtype=np.float32, out=table)
        table -= 0.5
        table *= length * (12 / self._dim) ** 0.5
        table[:, self._dim :] = 0

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        """As `Trainer.run`."""
        descent, epoch = self._descent, int(start)
        makers = self._examples.epoch(np.random.default_rng([descent.seed, epoch + 1]))
        steps = -(-len(makers) // descent.blocks)
        first, last = round((start - epoch) * steps), round((stop - epoch) * steps)
        threads, loss, weight = min(descent.threads, descent.blocks), 0.0, 0.0
        parts = 1 << (threads - 1).bit_length()

        def gradients(number: int) -> Gradients:
            random = np.random.default_rng([descent.seed, epoch + 1, number + 1])
            return self.gradients(makers[number](random), random, slots=number % _SLOTS_EVERY == 0)

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            each: Callable[..., Iterable[Any]] = pool.map if threads > 1 else map
            for step in range(first, last):
                found = list(each(gradients, range(len(makers))[step * descent.blocks : (step + 1) * descent.blocks]))
                list(each(self._row_update(found, parts), range(parts)))
                self._update_factors(np.sum([block.by_slot for block in found], axis=0))
                if (step + 1) * _SNAPSHOTS // steps > step * _SNAPSHOTS // steps:
                    self._take_snapshot()
                loss += sum(block.loss for block in found)
                weight += sum(block.weight for block in found)
                tick((step + 1 - first) / (last - first))
        return loss, weight

    def gradients(self, block: Block, random: np.random.Generator, slots: bool = True) -> Gradients:
        table, size, rivals = self.state["table"], block.queries.size, len(block.negatives)
        queries = block.queries._replace(weights=block.queries.weights * self.factors[block.slots])
        columns = rivals + -rivals % CACHE_LINE
        ends = queries.offsets[-1] + block.candidates.offsets
        # The bags are the queries, the negatives, empty ones up to a whole register, and the answers.
        bags = Bags(
            np.concatenate(
                [queries.offsets[:-1], ends[:rivals], np.full(columns - rivals, ends[rivals]), ends[rivals:]]
            ),
            np.concatenate([queries.rows, block.candidates.rows]),
            np.concatenate([queries.weights, block.candidates.weights]),
        )
        mask_of = random.integers(_MASKS, size=size, dtype=np.int32)
        units, by_bag = np.empty((2, bags.size, table.shape[1]), np.float32)
        scales = np.empty(bags.size, np.float32)
        kernels.unit_sums(table, *bags, self._masks, mask_of, units, scales)

        negatives = slice(size, size + columns)
        cosines = units[:size] @ units[negatives].T
        corrections = np.full(columns, _ABSENT, np.float32)
        corrections[:rivals] = block.priors[:rivals] - np.log(block.chances)
        loss = kernels.sampled_softmax(
            cosines,
            block.negatives,
            corrections,
            units,
            block.answers.offsets,
            block.answers.weights,
            block.priors[rivals:],
            block.spared.offsets,
            block.spared.rows,
            self._descent.temperature,
            by_bag,
        )
        by_bag[:size] += cosines @ units[negatives]
        np.matmul(cosines.T, units[:size], out=by_bag[negatives])

        kernels.through_unit(by_bag, units, scales, self._masks, mask_of)
        by_slot = np.zeros(len(self.state["log_factors"]), np.float32)
        if slots and len(by_slot) > 1:
            kernels.slot_gradients(table, *queries, block.slots, by_bag, by_slot)
        return Gradients(bags, by_bag, by_slot, loss, float(block.answers.weights.sum()))

    def _row_update(self, found: list[Gradients], parts: int) -> Callable[[int], None]:
        """What updates one part of the rows."""
        bags, by_bag = Bags.joined([block.bags for block in found]), np.concatenate([block.by_bag for block in found])
        return partial(
            kernels.adagrad,
            self.state["table"],
            self.state["squares"],
            bags.rows,
            bags.weights,
            bags.owners,
            by_bag,
            self._descent.rate,
            self._latest,
            np.empty_like(bags.rows),
            parts,
        )

    def _update_factors(self, gradient: Floats) -> None:
        squares = self.state["factor_squares"][:, 0]
        squares += gradient**2
        self.state["log_factors"][:, 0] -= _SLOT_RATE * gradient / np.sqrt(squares)

    def _take_snapshot(self) -> None:
        """Snapshot n counts n times."""
        self.state["snapshots"] += 1
        kernels.move_towards(self.state["average"], self.state["table"], 2 / (self.state["snapshots"].item() + 1))


class Negatives:
    """Draws distinct keys, evenly spread over a fixed distribution (systematic sampling). All keys, if they are few."""

    def __init__(self, shares: Doubles, count: int) -> None:
        chances = (shares > 0).astype(np.float64)
        if count < chances.sum():
            # The likeliest keys are certain to be drawn, and the others share the draws that are left.
            descending = np.sort(shares)[::-1]
            scales = (count - np.arange(count)) / np.cumsum(descending[::-1])[::-1][:count]
            chances = np.minimum(1, shares * scales[np.argmax(scales * descending[:count] <= 1)])
        self._ends = np.cumsum(chances)
        self.chances = chances
        """For each key, the probability that a draw holds it."""

    def keys(self, random: np.random.Generator) -> Ids:
        """One draw, ascending."""
        return self._ends.searchsorted(np.arange(random.random(), self._ends[-1], 1), side="right").astype(np.int32)

    def draw(self, random: np.random.Generator) -> tuple[Ids, Doubles]:
        """Ascending keys, and the probability that each had."""
        keys = self.keys(random)
        return keys, self.chances[keys]

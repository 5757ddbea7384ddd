"""A log's lines as blocks of examples: a history and its next item, or a part of a basket and the rest."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.arrays import Doubles, Ids, Longs
from core.training.two_tower import kernels
from core.training.two_tower.bags import Bags
from core.training.two_tower.log import Log
from core.training.two_tower.neighborhoods import ItemGraph, LocalNegatives
from core.training.two_tower.settings import Settings
from core.training.two_tower.towers import Block

HISTORY = 24  # the events that a query on a sequence sums
BASKET = 50  # likewise, the items of a basket
_SPARED = 256  # the latest events, whose items are no negatives
_REPEAT_WEIGHT = 0.25  # a repeated item is easy to guess, and its score is fitted apart
_HIDDEN, _MOST_HIDDEN = 0.3, 8  # of a basket's items
_LARGEST_BLOCK = 256  # examples
_FEWEST_BLOCKS = 64  # in an epoch
_NEIGHBORHOOD = 640  # items, on average
_MOST_NEIGHBORHOODS = 1024


class ItemRows(NamedTuple):
    """For each item, the table's rows that it sums."""

    as_query: Bags
    as_answer: Bags


class _Asked(NamedTuple):
    """Examples, in items."""

    queries: Bags
    slots: Ids
    answers: Bags
    spared: Bags


class LogExamples:
    """An example is an event of a sequence, or else a whole line. A block's examples share a neighbourhood."""

    def __init__(self, log: Log, settings: Settings, item_rows: ItemRows, priors: Doubles, graph: ItemGraph) -> None:
        self._item_rows, self._priors = item_rows, priors.astype(np.float32)
        self._ordered = settings.shape == "sequence"
        self._log = log if self._ordered else log.where(log.first_time)
        self._draws = expected_draws(log, settings).astype(np.float32)
        self._size = block_size(float(self._draws.sum()))
        counts = log.counts(settings.half_life)
        self._homes, answers = self._neighborhoods(graph, int(np.count_nonzero(counts)))
        self._negatives = LocalNegatives(np.sqrt(counts), answers, settings.negatives)

    def epoch(self, random: np.random.Generator) -> list[Callable[[np.random.Generator], Block]]:
        # Weights decide how often an example is drawn, so no time goes to those that hardly count.
        times = (self._draws + random.random(len(self._draws), np.float32)).astype(np.int32)
        drawn = random.permutation(np.repeat(np.arange(len(times)), times))
        drawn = drawn[np.argsort(self._homes[drawn], kind="stable")]
        groups = np.split(drawn, np.flatnonzero(np.diff(self._homes[drawn])) + 1) if len(drawn) else []
        blocks = [block for group in groups for block in np.array_split(group, -(-len(group) // self._size))]
        return [partial(self._block, blocks[number]) for number in random.permutation(len(blocks))]

    def _neighborhoods(self, graph: ItemGraph, seen: int) -> tuple[NDArray[np.int16], csr_array]:
        """Each example's, which is that of its latest item; and (neighbourhoods, items), the answers drawn in each."""
        log, items = self._log, self._log.lines.rows
        blocks = self._draws.sum() / self._size
        count = int(np.clip(min(seen / _NEIGHBORHOOD, blocks / 8), 1, _MOST_NEIGHBORHOODS))
        of_event = graph.neighborhoods(count).astype(np.int16)[items]
        examples: Ids
        if self._ordered:
            homes, examples = np.roll(of_event, 1), np.arange(len(log), dtype=np.int32)
        else:
            homes, examples = of_event[log.lines.offsets[1:] - 1], log.line_of
        answers = csr_array((self._draws[examples], (homes[examples], items)), (count, log.items))
        answers.eliminate_zeros()
        return homes, answers

    def _block(self, drawn: Longs, random: np.random.Generator) -> Block:
        asked = self._next_items(drawn) if self._ordered else self._hidden_items(drawn, random)
        negatives, chances = self._negatives.draw(self._homes[drawn[0]], random)
        offsets, rows, weights, origins = kernels.expand(*asked.queries, *self._item_rows.as_query)
        candidates = np.concatenate([negatives, asked.answers.rows])
        return Block(
            queries=Bags(offsets, rows, weights),
            slots=asked.slots[origins],
            candidates=Bags(*kernels.expand(*Bags.singles(candidates), *self._item_rows.as_answer)[:3]),
            priors=self._priors[candidates],
            negatives=negatives,
            chances=chances,
            answers=asked.answers,
            spared=asked.spared,
        )

    def _next_items(self, events: Longs) -> _Asked:
        lines = self._log.lines
        starts = lines.offsets[self._log.line_of[events]]
        offsets, items, weights, ages = kernels.windows(lines.rows, starts, events, HISTORY)
        spared = Bags(*kernels.windows(lines.rows, starts, events + 1, _SPARED)[:3])
        return _Asked(Bags(offsets, items, weights), ages, Bags.singles(lines.rows[events]), spared)

    def _hidden_items(self, lines: Longs, random: np.random.Generator) -> _Asked:
        baskets = self._log.lines.take(lines)
        owners, places = baskets.owners, baskets.ages
        order = np.argsort(owners + random.random(len(owners)))
        hidden = np.clip(np.round(_HIDDEN * baskets.lengths), 1, _MOST_HIDDEN)[owners]
        answers = Bags.of(baskets.lengths, baskets.rows[order], baskets.weights[order] / np.sqrt(hidden))
        shown = Bags.of(baskets.lengths, answers.rows).where((places >= hidden) & (places < hidden + BASKET))
        return _Asked(shown, np.zeros(len(shown.rows), np.int32), answers.where(places < hidden), spared=baskets)


def block_size(draws: float) -> int:
    """Examples in a block: fewer in a small log, so that an epoch still has enough steps."""
    return int(np.clip(draws // _FEWEST_BLOCKS, 8, _LARGEST_BLOCK))


def expected_draws(log: Log, settings: Settings) -> Doubles:
    """How often an epoch draws each event of a sequence, or else each line."""
    faded = log.faded(settings.half_life)
    if settings.shape == "sequence":
        usual: Doubles = np.where(log.first_time, 1, _REPEAT_WEIGHT) * log.follows
        weights: Doubles = usual * faded.astype(np.float64)
    else:
        sizes = np.bincount(log.line_of[log.first_time], minlength=log.lines.size)
        usual = np.where(sizes > 1, np.sqrt(sizes), 0)
        recency = faded / log.lines.weights  # a basket's weights go to its answers
        totals = np.bincount(log.line_of, recency, log.lines.size).astype(np.float64)
        weights = np.asarray(usual * totals / np.maximum(1, log.lines.lengths), np.float64)
    return np.asarray(weights * (usual.sum() / max(weights.sum(), 1e-300)))

"""GloVe: count co-occurrences once, then fit them tile by tile.

Keys are dealt into stripes by row mod the number of stripes. A block pairs a stripe of words with a stripe of contexts,
so its rows stay in cache, and blocks that share no stripe run at once without sharing a cache line.
"""

from collections.abc import Sequence
from math import ceil, log, log2, sqrt
from threading import Event

import numpy as np

from core.embedding import Weights
from core.params import GloveParams
from core.progress import Progress, Tick
from core.simd import aligned_zeros
from core.threads import thread_map
from core.training.cooccurrence import UNIT, Counts, bands_of, count
from core.training.glove_kernel import (
    BIAS,
    SPARE_CELLS,
    SQUARES,
    Cells,
    FitConfig,
    Side,
    fit_tile,
    panels_for,
    sort_into_tiles,
)
from core.training.spill import Spilled, SpillStore
from core.training.trainer import TrainingTask
from core.vocabulary import Vocabulary

_MOST_STRIPES = 256
_STRIPE_ROWS = 8192  # the frequent ones among them fit a core's own cache
_BLOCK_TOKENS = 1000  # below this, Python would take longer than the block
_LEAST_WORKSPACE = 32 << 20
# Biases start this much too low, and while they catch up, keys that meet draw together. Pairs that never meet are not
# in the loss, so otherwise the biases alone would explain a closed group of keys, and leave its vectors unrelated.
_BIAS_GAP = 2


def stripes_for(task: TrainingTask[GloveParams]) -> int:
    """A power of 2."""
    wanted = max(len(task.vocabulary) / _STRIPE_ROWS, 2 * task.params.threads, 4)
    worthwhile = max(1, sqrt(task.vocabulary.counts.sum() / _BLOCK_TOKENS))
    return min(_MOST_STRIPES, 1 << ceil(log2(min(wanted, worthwhile))))


def spare_memory(task: TrainingTask[GloveParams]) -> int:
    """What the model leaves. The index takes a quarter, the bands in work a quarter, and the counts half."""
    return task.memory - Glove.memory_needed(task.vocabulary, task.params) + _LEAST_WORKSPACE


def count_for(task: TrainingTask[GloveParams], bands: Sequence[range], spill: SpillStore) -> list[Spilled[Counts]]:
    def tick(done: float) -> None:
        task.report(Progress(stage="counting", percent=100 * done))

    return count(task, bands, spare_memory(task) // 4, spill, tick)


class Glove:
    def __init__(self, task: TrainingTask[GloveParams], counted: dict[range, Spilled[Counts]] | None = None) -> None:
        """A shard passes the bands that it is to fit, which are taken out of `counted`."""
        self._task, self._stripes, params = task, stripes_for(task), task.params
        spill = SpillStore(task.scratch, spare_memory(task) // 2)
        if counted is None:
            bands = bands_of(task, self._stripes, spare_memory(task) // 4)
            counted = dict(zip(bands, count_for(task, bands, spill), strict=True))

        # Stored stripe by stripe, in an order that suits any number of stripes, and so any checkpoint.
        rounds, stripes = np.divmod(np.arange(len(task.vocabulary), dtype=np.int32), _MOST_STRIPES)
        self._places = np.argsort(np.lexsort((rounds, stripes))).astype(np.int32)
        bands = list(counted)
        tiled = thread_map(
            lambda thread, band: spill.put(self._tiles(band, counted.pop(band)())),
            bands,
            params.threads,
            lambda done: task.report(Progress(stage="sorting", percent=100 * done)),
        )
        self._cells: list[list[Spilled[Cells]]] = [[] for _ in range(self._stripes)]
        for band, cells in zip(bands, tiled, strict=True):
            self._cells[band.start % self._stripes].append(cells)

        self._panels, width = panels_for(params.dim)
        random = np.random.default_rng(params.seed)
        self._words, self._contexts = self._new_side(width, random), self._new_side(width, random)
        self.state = {
            "input": self._words.vectors[:, : params.dim],
            "output": self._contexts.vectors[:, : params.dim],
            "input_bias": self._words.scalars[:, BIAS, None],
            "output_bias": self._contexts.scalars[:, BIAS, None],
            "input_squares": self._words.scalars[:, SQUARES, None],
            "output_squares": self._contexts.scalars[:, SQUARES, None],
        }

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: GloveParams) -> int:
        """The model, its result, and the least that counting can work in; what does not fit goes to disk."""
        row = 8 * (panels_for(params.dim)[1] + params.dim) + 64 + 128 * params.threads
        return len(vocabulary) * row + _LEAST_WORKSPACE

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        """Turn t pairs each stripe of words with the stripe of contexts t further on."""
        params, stripes, epoch = self._task.params, self._stripes, int(start)
        turns = range(round((start - epoch) * stripes), round((stop - epoch) * stripes))
        done = {(turn, stripe): Event() for turn in turns for stripe in range(stripes)}

        def fit_block(thread: int, block: tuple[int, int]) -> tuple[float, int]:
            turn, stripe = block
            left = 1 - (epoch + turn / stripes) / params.epochs
            settings = FitConfig(params.dim, log(params.x_max), float(params.alpha), params.learning_rate * left)
            try:
                # Only for the last users of its two stripes: no barrier, and the same result as on one thread.
                for earlier in (stripe, (stripe + 1) % stripes) if turn > turns.start else ():
                    done[turn - 1, earlier].wait()
                return self._fit_block(stripe, (stripe + turn) % stripes, settings)
            finally:
                done[block].set()

        results = thread_map(fit_block, list(done), min(params.threads, stripes), tick)
        return sum(loss for loss, _ in results), sum(cells for _, cells in results)

    def result(self) -> tuple[Weights, None]:
        words, contexts, *biases = (self.state[name][self._places] for name in list(self.state)[:4])
        return Weights(words, contexts, biases[0][:, 0], biases[1][:, 0]), None

    def _fit_block(self, words: int, contexts: int, settings: FitConfig) -> tuple[float, int]:
        """Only half of X is stored, so the block is one tile as it stands and another mirrored."""
        loss, size = 0.0, 0
        for stripe, tile, left, right in (
            (words, contexts, self._words, self._contexts),
            (contexts, words, self._contexts, self._words),
        ):
            for spilled in self._cells[stripe]:
                cells = spilled()
                loss += fit_tile(cells, tile, left, right, settings, self._panels)
                size += int(cells.starts[tile + 1] - cells.starts[tile])
        return loss, size

    def _tiles(self, band: range, counts: Counts) -> Cells:
        size = len(counts.columns) + SPARE_CELLS
        rows, columns = np.zeros((2, size), np.int32)
        cells = Cells(np.zeros(self._stripes + 1, np.int64), rows, columns, np.ones(size, np.float32))
        sort_into_tiles(*counts, np.array(band, np.int64), self._places, cells)
        np.log(np.divide(cells.logs, UNIT, out=cells.logs), out=cells.logs)
        return cells

    def _new_side(self, width: int, random: np.random.Generator) -> Side:
        counts, dim = self._task.vocabulary.counts, self._task.params.dim
        side = Side(aligned_zeros(len(counts), width), aligned_zeros(len(counts), 2))
        side.vectors[:, :dim] = (random.random((len(counts), dim), np.float32) - 0.5) * (5 / max(dim, 32))
        # Near X for independent keys, so that the vectors need not learn frequency first.
        nearby = 2 * (1 / np.arange(1, self._task.params.window + 1)).sum()
        side.scalars[self._places, BIAS] = np.log(counts) + log(nearby / counts.sum()) / 2 - _BIAS_GAP
        side.scalars[:, SQUARES] = 1
        return side

"""Skip-gram and CBOW, by negative sampling or hierarchical softmax, with or without subwords."""

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.compiled import kernel
from core.embedding import Weights
from core.params import Word2VecParams
from core.progress import Tick
from core.simd import LANES, ONE_REGISTER, VectorShape, aligned_zeros
from core.subwords import Subwords
from core.threads import thread_map
from core.training.blocks import AHEAD, KernelConfig, Scratch, train_blocks
from core.training.descent import Step
from core.training.hot_rows import MergeSchedule, merge_hot_rows
from core.training.huffman import huffman_tree, paths_of
from core.training.matrices import finish, initialise
from core.training.negatives import is_late, negative_counts
from core.training.ngrams import most_ngrams, ngrams_of
from core.training.randomness import AliasTable, draw_negatives, negative_table
from core.training.trainer import TrainingTask
from core.training.windows import (
    CHUNK,
    LONGEST_CHUNK,
    Chunks,
    TokenStream,
    form_blocks,
    keep_chances,
    schedule,
    token_stream,
)
from core.vocabulary import Vocabulary

_CHUNKS_A_CALL = 64  # long enough to hide Python between calls
_HOT_KEYS, _HOT_NGRAMS = 1024, 8192  # at most, so that a thread's copies stay in its core's cache
# Keys. A large tree's top levels split them almost at random, so a share of their examples is enough, and the rest
# would only add noise to the hidden vectors.
_LARGE_TREE = 20_000
# For one hidden vector at the first rate: about twice its usual Σ |G| at the default rate and window.
_STEP_LIMIT, _STEP_LIMIT_A_NODE = 0.7, 0.08


class _Shared(NamedTuple):
    """What all threads read."""

    matrix: Floats
    text: TokenStream
    negative_table: AliasTable
    hot_rows: Longs
    threads: int
    merge_period: int


class Word2Vec:
    """One matrix holds the keys' inputs, the n-grams, the outputs, and then each thread's own rows."""

    def __init__(self, task: TrainingTask[Word2VecParams]) -> None:
        self._task, params, counts = task, task.params, task.vocabulary.counts
        subsampled, settings = counts * keep_chances(counts, params.sample), params.subword_settings
        self._ngrams = ngrams_of(task.vocabulary.keys, settings).most_used_first(subsampled) if settings else None
        # The tree is shortest for the keys as they are after subsampling, which is how it is used.
        self._tree = huffman_tree(subsampled) if params.has_tree else None
        inputs = len(counts) + (len(self._ngrams.buckets) if self._ngrams else 0)
        outputs = len(counts) if self._tree is None else len(self._tree)

        merges = MergeSchedule.of(len(task.tokens) * params.epochs // CHUNK, params.threads)
        self._config = config = self._make_config(inputs, subsampled / counts.sum(), merges)
        hot_rows = np.concatenate(
            [config.first_hot_input + np.arange(config.hot_inputs), inputs + np.arange(config.hot_outputs)]
        )
        # CBOW's tokens share negatives, but have little of their paths in common.
        self._tile = ONE_REGISTER * (2 if config.cbow and self._tree is not None else 6)

        width, own_rows = _padded(params.dim), sum(_own_regions(len(hot_rows), params.window, len(self._tile)))
        matrix = aligned_zeros(inputs + outputs + merges.threads * own_rows, width)
        self._scratch = [self._make_scratch(first, width) for first in range(inputs + outputs, len(matrix), own_rows)]
        self._shared = _Shared(
            matrix=matrix,
            text=token_stream(task),
            negative_table=negative_table(counts, params.ns_exponent),
            hot_rows=hot_rows,
            threads=merges.threads,
            merge_period=merges.period,
        )
        self.state = {"input": matrix[:inputs, : params.dim], "output": matrix[inputs : inputs + outputs, : params.dim]}
        initialise(task, self._ngrams, self.state["input"], self.state["output"])

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: Word2VecParams) -> int:
        size = len(vocabulary)
        rows, tables, hot_inputs = 2 * size, size * (600 if params.has_tree else 64), min(size, _HOT_KEYS)
        if settings := params.subword_settings:
            ngrams = most_ngrams(vocabulary.keys, settings)
            rows, tables = rows + min(ngrams, settings.buckets) + size, tables + 32 * ngrams
            hot_inputs = min(ngrams, _HOT_NGRAMS)
        threads = MergeSchedule.of(int(vocabulary.counts.sum()) * params.epochs // CHUNK, params.threads).threads
        rows += threads * sum(_own_regions((hot_inputs + min(size, _HOT_KEYS)) * (threads > 1), params.window, tile=6))
        return (
            4 * rows * _padded(params.dim)
            + tables
            + threads * params.negative * (4 * LONGEST_CHUNK + 100 * params.window)
        )

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        chunks, params, shared = schedule(self._task, start, stop), self._task.params, self._shared
        # Whole merge periods, and several calls for each thread, so that all of them finish together.
        wanted = min(_CHUNKS_A_CALL, len(chunks.starts) // (4 * shared.threads))
        step = shared.merge_period * max(1, wanted // shared.merge_period)
        shared_early, fresh_early = negative_counts(params, late=False)
        early = self._config._replace(negative_counts=shared_early, fresh_counts=fresh_early)
        copies = shared.matrix[np.tile(shared.hot_rows, 2)]
        for scratch in self._scratch:
            shared.matrix[scratch.hot_copies : scratch.padding] = copies

        def work(thread: int, first: int) -> tuple[float, float]:
            config = self._config if is_late(params, chunks.rates[first]) else early
            last = min(first + step, len(chunks.starts))
            return _train_chunks(shared, chunks, first, last, config, self._scratch[thread], self._tile)

        results = thread_map(work, range(0, len(chunks.starts), step), shared.threads, tick)
        return sum(loss for loss, _ in results), sum(predictions for _, predictions in results)

    def result(self) -> tuple[Weights, Subwords | None]:
        weights, subwords = finish(self._task, self._ngrams, self.state["input"], self.state["output"])
        if self._tree is not None:
            weights = replace(weights, output=weights.output[::-1], tree=self._tree)
        return weights, subwords

    def _make_config(self, first_output: int, frequencies: Doubles, merges: MergeSchedule) -> KernelConfig:
        """`frequencies` says how often each key is kept, for each token read."""
        params, size = self._task.params, len(self._task.vocabulary)
        part_ends, parts = path_ends, paths = np.zeros(0, np.int64), np.zeros(0, np.int32)
        top_levels, step_limit = 0, _STEP_LIMIT
        input_visits, output_visits = frequencies, frequencies
        if self._ngrams:
            part_ends, parts = self._ngrams.ends, self._ngrams.parts
            input_visits = _visits(part_ends, parts, frequencies)[size:]
        if self._tree is not None:
            path_ends, paths = paths_of(self._tree)
            paths = (2 * size - 3 - paths) ^ 1  # number the nodes from the root, so that the hottest come first
            top_levels = int(np.diff(path_ends).min()) - 1 if size > _LARGE_TREE else 0
            step_limit = _STEP_LIMIT_A_NODE * float(np.log2(size))
            output_visits = _visits(path_ends, paths >> 1, frequencies)
        shared_late, fresh_late = negative_counts(params, late=True)
        return KernelConfig(
            cbow=params.algorithm == "cbow",
            pair_weight=1.0 if params.basket else (params.window + 1) / params.window,
            step_limit=step_limit / params.learning_rate,
            first_output=first_output,
            first_hot_input=size if self._ngrams else 0,
            hot_inputs=merges.hot_count(input_visits, _HOT_NGRAMS if self._ngrams else _HOT_KEYS),
            hot_outputs=merges.hot_count(output_visits, _HOT_KEYS),
            negative=params.negative,
            negative_counts=shared_late,
            fresh_counts=fresh_late,
            part_ends=part_ends,
            parts=parts,
            path_ends=path_ends,
            paths=paths,
            top_levels=top_levels,
        )

    def _make_scratch(self, first_row: int, width: int) -> Scratch:
        config, window, tile = self._config, self._task.params.window, len(self._tile)
        regions = _own_regions(config.hot_inputs + config.hot_outputs, window, tile)
        starts = _Regions._make(accumulate(regions[:-1], initial=first_row))
        block = window + 1
        parts, path = (int(np.diff(ends).max(initial=1)) for ends in (config.part_ends, config.path_ends))
        negatives = int(config.negative_counts.max()) + 2 * LANES
        targets = block * path + negatives

        tokens, token_sinks = _row_list(block + tile), _row_list(block + tile)
        sources, sinks = tokens, token_sinks
        if config.cbow:
            sources, sinks = (starts.context_means + np.arange(regions.context_means)).reshape(2, -1) * width
        step = Step(
            sources=sources,
            sinks=sinks,
            targets=_row_list(targets),
            weights=aligned_zeros(targets * tile),
            scores=aligned_zeros(targets * tile),
            upcoming=_row_list(targets + block * parts),
        )
        kept, ends = np.zeros((2, LONGEST_CHUNK + 1), np.int32)
        signs, owners = aligned_zeros(2, targets)
        return Scratch(
            kept=kept,
            ends=ends,
            negatives=np.zeros(LONGEST_CHUNK * config.negative + (AHEAD + 1) * negatives, np.int32),
            tokens=tokens,
            token_sinks=token_sinks,
            step=step,
            signs=signs,
            owners=owners,
            hot_copies=starts.hot_copies,
            padding=starts.padding,
            word_means=starts.word_means,
        )


class _Regions(NamedTuple):
    """A thread's own rows of the matrix, in their order."""

    hot_copies: int
    hot_as_merged: int
    padding: int
    word_means: int
    context_means: int


def _own_regions(hot_rows: int, window: int, tile: int) -> _Regions:
    """The size of each. Every mean has a second row, for its step."""
    block = window + 1
    return _Regions(hot_rows, hot_rows, padding=2, word_means=2 * block, context_means=2 * (block + tile))


def _visits(ends: Longs, rows: Ids, frequencies: Doubles) -> Doubles:
    """How often each row is updated, where key k updates rows[ends[k]:ends[k + 1]]."""
    return np.asarray(np.bincount(rows, frequencies.repeat(np.diff(ends))), np.float64)


def _row_list(length: int) -> Longs:
    return aligned_zeros(2 * length).view(np.int64)


def _padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


@kernel
def _train_chunks(
    shared: _Shared, chunks: Chunks, first: int, last: int, config: KernelConfig, scratch: Scratch, tile: VectorShape
) -> tuple[float, float]:
    """Train on the chunks from `first` up to `last`. Returns their summed loss, and the predictions in it."""
    loss = predictions = 0.0
    for chunk in range(first, last):
        start, stop, stream, ends = chunks.starts[chunk], chunks.stops[chunk], chunks.streams[chunk], scratch.ends
        blocks = form_blocks(shared.text, start, stop, chunks.lines[chunk], stream, scratch.kept, ends)
        negatives = AHEAD * config.fresh_counts[-1] + config.negative_counts.max()
        for block in range(blocks):
            negatives += config.fresh_counts[ends[block + 1] - ends[block]]
        draw_negatives(shared.negative_table, stream + (1 << 62), scratch.negatives, negatives)
        chunk_loss, predicted = train_blocks(shared.matrix, config, scratch, blocks, chunks.rates[chunk], tile)
        loss, predictions = loss + chunk_loss, predictions + predicted
        if (chunk + 1) % shared.merge_period == 0 or chunk + 1 == last:
            merge_hot_rows(shared.matrix, shared.hot_rows, shared.threads, scratch.hot_copies)
    return loss, predictions

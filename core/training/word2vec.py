"""Skip-gram and CBOW, by negative sampling or hierarchical softmax, with or without subwords."""

from dataclasses import replace

import numpy as np

from core.arrays import Doubles, Floats
from core.compiled import kernel
from core.embedding import Weights
from core.params import Params
from core.progress import Tick
from core.simd import LANES, ONE_REGISTER, VectorShape, aligned_zeros
from core.subwords import Subwords
from core.threads import thread_map
from core.training.blocks import AHEAD, KernelConfig, Scratch, train_blocks
from core.training.descent import Step
from core.training.hot_rows import merge_hot_rows, merge_shares
from core.training.huffman import huffman_tree, paths_of
from core.training.matrices import finish, initialise
from core.training.negatives import is_late, noise_counts
from core.training.ngrams import most_ngrams, ngrams_of
from core.training.randomness import AliasTable, draw_noise, noise_table
from core.training.trainer import TrainingTask
from core.training.windows import (
    CHUNK,
    LONGEST_CHUNK,
    Chunks,
    TokenStream,
    form_blocks,
    keep_chances,
    schedule,
    text_of,
)
from core.vocabulary import Vocabulary

_CHUNKS_A_CALL = 64  # long enough to hide Python and the merging of hot rows between calls
_HOT_KEYS, _HOT_NGRAMS = 1024, 8192
# Keys. A large tree's top levels split them almost at random, so a share of their examples is enough, and the rest
# would only add noise to the hidden vectors.
_LARGE_TREE = 20_000
# For one hidden vector at the first rate: about twice its usual Σ |G| at the default rate and window.
_STEP_LIMIT, _STEP_LIMIT_A_NODE = 0.7, 0.08


class Word2Vec:
    """One matrix holds the keys' inputs, the n-grams, the outputs, and then each thread's own rows."""

    def __init__(self, task: TrainingTask) -> None:
        self._task, params, counts = task, task.params, task.vocabulary.counts
        size, self._text = len(counts), text_of(task)
        self._threads = max(1, min(params.threads, len(task.tokens) // (4 * CHUNK)))
        thinned, settings = counts * keep_chances(counts, params.sample), params.subword_settings
        self._ngrams = ngrams_of(task.vocabulary.keys, settings).most_used_first(thinned) if settings else None
        inputs = size + (len(self._ngrams.buckets) if self._ngrams else 0)
        # The tree is shortest for the keys as they are after thinning, which is how it is used.
        self._tree = huffman_tree(thinned) if params.loss == "hierarchical" else None
        outputs = size if self._tree is None else size - 1
        self._noise_table = noise_table(counts, params.ns_exponent)
        hot = min(_HOT_NGRAMS, inputs - size) if self._ngrams else _HOT_KEYS
        hot = min(hot, outputs // 4) if self._threads > 1 else 0
        self._design = self._make_design(inputs, hot)
        self._hot_rows = np.concatenate([self._design.hot_inputs + np.arange(hot), inputs + np.arange(hot)])
        self._heat = self._visits(thinned / counts.sum())
        # CBOW's tokens share noise, but have little of their paths in common.
        self._tile = ONE_REGISTER * (2 if self._design.cbow and self._tree is not None else 6)

        own = 4 * hot + 2 + 4 * (params.window + 1 + len(self._tile))
        self._matrix = aligned_zeros(inputs + outputs + self._threads * own, _padded(params.dim))
        rows = self._matrix[: inputs + outputs, : params.dim]
        self.state = {"input": rows[:inputs], "output": rows[inputs:]}
        self._scratch = [self._make_scratch(inputs + outputs + thread * own) for thread in range(self._threads)]
        initialise(task, self._ngrams, self.state["input"], self.state["output"])

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: Params) -> int:
        rows, tables = 2 * len(vocabulary), len(vocabulary) * (600 if params.loss == "hierarchical" else 64)
        if settings := params.subword_settings:
            ngrams = most_ngrams(vocabulary.keys, settings)
            rows, tables = rows + min(ngrams, settings.buckets) + len(vocabulary), tables + 32 * ngrams
        rows += params.threads * (
            min(4 * (_HOT_NGRAMS if settings else _HOT_KEYS), len(vocabulary)) + 4 * params.window
        )
        return 4 * rows * _padded(params.dim) + tables + params.threads * params.window * params.negative * 100

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        chunks, params = schedule(self._task, start, stop), self._task.params
        step = max(1, min(_CHUNKS_A_CALL, len(chunks.starts) // (8 * self._threads)))
        shares = merge_shares(self._heat * step * CHUNK * chunks.rates.max(initial=1e-9), self._threads)
        early = noise_counts(params, late=False)
        designs = {True: self._design, False: self._design._replace(noise_counts=early[0], fresh_counts=early[1])}
        for scratch in self._scratch:
            self._matrix[scratch.private : scratch.spare] = self._matrix[np.tile(self._hot_rows, 2)]

        def work(thread: int, first: int) -> tuple[float, float]:
            some, scratch = Chunks._make(field[first : first + step] for field in chunks), self._scratch[thread]
            design = designs[is_late(params, some.rates[0])]
            result = _train_chunks(self._matrix, self._text, some, design, self._noise_table, scratch, self._tile)
            merge_hot_rows(self._matrix, self._hot_rows, shares, scratch.private)
            return result

        results = thread_map(work, range(0, len(chunks.starts), step), self._threads, tick)
        return sum(loss for loss, _ in results), sum(predictions for _, predictions in results)

    def result(self) -> tuple[Weights, Subwords | None]:
        weights, subwords = finish(self._task, self._ngrams, self.state["input"], self.state["output"])
        if self._tree is not None:
            weights = replace(weights, output=weights.output[::-1], tree=self._tree)
        return weights, subwords

    def _make_design(self, outputs: int, hot: int) -> KernelConfig:
        params, size = self._task.params, len(self._task.vocabulary)
        part_ends, parts = path_ends, paths = np.zeros(0, np.int64), np.zeros(0, np.int32)
        top_levels = 0
        if self._ngrams:
            part_ends, parts = self._ngrams.ends, self._ngrams.parts
        if self._tree is not None:
            path_ends, paths = paths_of(self._tree)
            paths = (2 * size - 3 - paths) ^ 1  # number the nodes from the root, so that the hottest come first
            top_levels = int(np.diff(path_ends).min()) - 1 if size > _LARGE_TREE else 0
        limit = _STEP_LIMIT if self._tree is None else _STEP_LIMIT_A_NODE * float(np.log2(size))
        return KernelConfig(
            params.algorithm == "cbow",
            1.0 if params.basket else (params.window + 1) / params.window,
            limit / params.learning_rate,
            outputs,
            hot,
            size if self._ngrams else 0,
            params.negative if self._tree is None else 0,
            *noise_counts(params, late=True),
            part_ends,
            parts,
            path_ends,
            paths,
            top_levels,
        )

    def _visits(self, frequencies: Doubles) -> Doubles:
        """How often each hot row is a token's input or true target, for each token read."""
        design = self._design
        inputs, outputs = (
            np.bincount(rows, frequencies.repeat(np.diff(ends))) if len(rows) else frequencies
            for ends, rows in ((design.part_ends, design.parts), (design.path_ends, design.paths >> 1))
        )
        return np.concatenate([inputs[design.hot_inputs :][: design.hot], outputs[: design.hot]])

    def _make_scratch(self, private: int) -> Scratch:
        design, block, tile = self._design, self._task.params.window + 1, len(self._tile)
        parts, path = (int(np.diff(ends).max(initial=1)) for ends in (design.part_ends, design.path_ends))
        noise = int(design.noise_counts.max()) + 2 * LANES
        targets = block * path + noise
        lengths = block + tile, block + tile, targets, targets + block * parts
        tokens, token_sinks, rows, upcoming = (aligned_zeros(2 * length).view(np.int64) for length in lengths)
        spare, sources, sinks = private + 4 * design.hot, tokens, token_sinks
        if design.cbow:
            sources, sinks = (spare + 2 + 2 * block + np.arange(2 * len(tokens))).reshape(2, -1) * self._matrix.shape[1]
        step = Step(sources, sinks, rows, aligned_zeros(targets * tile), aligned_zeros(targets * tile), upcoming)
        kept, ends = np.zeros((2, LONGEST_CHUNK + 1), np.int32)
        drawn = np.zeros(LONGEST_CHUNK * design.negative + (AHEAD + 1) * noise, np.int32)
        signs, owners = aligned_zeros(2, targets)
        return Scratch(kept, ends, drawn, tokens, token_sinks, step, signs, owners, private, spare)


def _padded(dim: int) -> int:
    return -(-dim // LANES) * LANES


@kernel
def _train_chunks(
    matrix: Floats,
    text: TokenStream,
    chunks: Chunks,
    design: KernelConfig,
    table: AliasTable,
    scratch: Scratch,
    tile: VectorShape,
) -> tuple[float, float]:
    loss = predictions = 0.0
    for chunk in range(len(chunks.starts)):
        start, stop, stream, ends = chunks.starts[chunk], chunks.stops[chunk], chunks.streams[chunk], scratch.ends
        blocks = form_blocks(text, start, stop, chunks.lines[chunk], stream, scratch.kept, ends)
        noise = AHEAD * design.fresh_counts[-1] + design.noise_counts.max()
        for block in range(blocks):
            noise += design.fresh_counts[ends[block + 1] - ends[block]]
        draw_noise(table, stream + (1 << 62), scratch.noise, noise)
        chunk_loss, predicted = train_blocks(matrix, design, scratch, blocks, chunks.rates[chunk], tile)
        loss, predictions = loss + chunk_loss, predictions + predicted
    return loss, predictions

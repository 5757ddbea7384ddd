"""Skip-gram and CBOW, by negative sampling or hierarchical softmax, with or without subwords."""

import os
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ids
from core.compiled import kernel
from core.embedding import Weights
from core.params import Params
from core.simd import LANES, Panel, aligned_zeros, panel_for
from core.subwords import Subwords
from core.training.descent import Plan, Workspace, descend, workspace_for
from core.training.examples import Design, empty_plan, noise_needed, noise_sharing, plan_examples
from core.training.huffman import huffman_tree, paths_of
from core.training.ngrams import most_ngrams, ngrams_of
from core.training.randomness import AliasTable, draw_noise, noise_table
from core.training.threads import spread
from core.training.trainer import Start, Task, Tick
from core.training.windows import CHUNK, LONGEST_CHUNK, Chunks, Text, form_windows, keep_chances, schedule, text_of
from core.vocabulary import Vocabulary

_CHUNKS_A_CALL = 64  # long enough to hide Python between calls
_PRIVATE_ROWS = int(os.environ.get("P", 256))


class Scratch(NamedTuple):
    """One thread's own memory."""

    kept: Ids
    first: Ids
    last: Ids
    noise: Ids
    plan: Plan
    space: Workspace
    private: int
    """The row where its copies of the hottest outputs start."""


class Word2Vec:
    """One matrix holds the keys' inputs, the n-grams, the outputs, then each thread's copies of the hottest outputs."""

    def __init__(self, task: Task) -> None:
        self._task, params, counts = task, task.params, task.vocabulary.counts
        size, self._text = len(counts), text_of(task)
        self._threads = max(1, min(params.threads, len(task.tokens) // (4 * CHUNK)))
        self._ngrams = ngrams_of(task.vocabulary.keys, params.subword_settings) if params.subword_settings else None
        inputs = size + (len(self._ngrams.buckets) if self._ngrams else 0)
        # The tree is shortest for the keys as they are after thinning, which is how it is used.
        self._tree = (
            huffman_tree(counts * keep_chances(counts, params.sample)) if params.loss == "hierarchical" else None
        )
        outputs = size if self._tree is None else size - 1
        self._noise_table = noise_table(counts, params.ns_exponent)
        self._design = self._make_design(inputs)

        self._hot = min(_PRIVATE_ROWS, outputs // 16) if self._threads > 1 else 0
        panel, width = panel_for(params.dim, live_panels=2)
        self._panels = (panel,) * (width // (len(panel) * LANES))
        self._matrix = aligned_zeros(inputs + outputs + self._threads * self._hot, width)
        self._inputs, self._outputs = self._matrix[:inputs], self._matrix[inputs : inputs + outputs]
        self.state = {"input": self._inputs[:, : params.dim], "output": self._outputs[:, : params.dim]}
        self._scratch = [self._make_scratch(inputs + outputs + thread * self._hot) for thread in range(self._threads)]

        random = np.random.default_rng(params.seed)
        for start in range(0, inputs, 4096):
            rows = self.state["input"][start : start + 4096]
            rows[:] = (random.random(rows.shape, np.float32) - 0.5) * (float(os.environ.get("I", 2)) / params.dim)
        if task.start:
            self._go_on_from(task.start)

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: Params) -> int:
        rows, tables = 2 * len(vocabulary), len(vocabulary) * (600 if params.loss == "hierarchical" else 64)
        if settings := params.subword_settings:
            ngrams = most_ngrams(vocabulary.keys, settings)
            rows, tables = rows + min(ngrams, settings.buckets) + len(vocabulary), tables + 32 * ngrams
        targets = 2 * params.window * (64 if params.loss == "hierarchical" else params.negative)
        return 4 * rows * panel_for(params.dim, live_panels=2)[1] + tables + params.threads * targets * 5 * LANES

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        chunks = schedule(self._task, start, stop)
        step = max(1, min(_CHUNKS_A_CALL, len(chunks.starts) // (8 * self._threads)))
        for scratch in self._scratch:
            self._matrix[scratch.private :][: self._hot] = self._outputs[: self._hot]

        def work(thread: int, first: int) -> tuple[float, int]:
            some = Chunks._make(field[first : first + step] for field in chunks)
            return _train_chunks(
                self._matrix, self._text, some, self._design, self._noise_table, self._scratch[thread], self._hot,
                np.float32(1 / self._threads), self._panels,
            )  # fmt: skip

        results = spread(work, range(0, len(chunks.starts), step), self._threads, tick)
        return sum(loss for loss, _ in results), sum(predictions for _, predictions in results)

    def result(self) -> tuple[Weights, Subwords | None]:
        params, size = self._task.params, len(self._task.vocabulary)
        output = self.state["output"] if self._tree is None else self.state["output"][::-1]
        if not (self._ngrams and params.subword_settings):
            return Weights(self.state["input"], output, tree=self._tree), None
        subwords = Subwords(params.subword_settings, self._ngrams.buckets, self.state["input"][size:])
        return Weights(self._ngrams.means(self._inputs)[:, : params.dim], output, tree=self._tree), subwords

    def _make_design(self, outputs: int) -> Design:
        params, ends, rows, turns = (
            self._task.params,
            np.zeros(0, np.int64),
            np.zeros(0, np.int32),
            np.zeros(0, np.float32),
        )
        part_ends, parts = (self._ngrams.ends, np.pad(self._ngrams.parts, (0, LANES))) if self._ngrams else (ends, rows)
        if self._tree is not None:
            ends, nodes, turns = paths_of(self._tree)
            # Root first, so that the hottest outputs are the first under both losses.
            rows, turns = np.pad(np.int32(len(self._tree) - 1) - nodes, (0, LANES)), np.pad(turns, (0, LANES))
        cbow, negative = params.algorithm == "cbow", params.negative if self._tree is None else 0
        sharing = noise_sharing(negative, params.window, cbow)
        return Design(cbow, params.window, outputs, negative, *sharing, part_ends, parts, ends, rows, turns)

    def _make_scratch(self, private: int) -> Scratch:
        kept, first, last = np.zeros((3, LONGEST_CHUNK + LANES), np.int32)
        plan, noise = empty_plan(self._design), np.zeros(noise_needed(self._design, LONGEST_CHUNK), np.int32)
        return Scratch(kept, first, last, noise, plan, workspace_for(self._matrix.shape[1], len(plan.targets)), private)

    def _go_on_from(self, start: Start) -> None:
        inputs = self.state["input"]
        self.state["output"][start.rows] = start.weights.output
        if not (self._ngrams and start.subwords):
            inputs[start.rows] = start.weights.input
            return
        # What is stored is the mean of a key's own row and its n-grams' rows: solve for the own row.
        inputs[len(self._task.vocabulary) + np.searchsorted(self._ngrams.buckets, start.subwords.buckets)] = (
            start.subwords.vectors
        )
        inputs[start.rows] = 0
        from_ngrams = self._ngrams.means(self._inputs)[start.rows, : inputs.shape[1]]
        inputs[start.rows] = (start.weights.input - from_ngrams) * np.diff(self._ngrams.ends)[start.rows, None]


@kernel
def _train_chunks(
    matrix: Floats,
    text: Text,
    chunks: Chunks,
    design: Design,
    table: AliasTable,
    scratch: Scratch,
    hot: int,
    share: np.float32,
    panels: tuple[Panel, ...],
) -> tuple[float, int]:
    kept, first, last, noise, plan, space, private = scratch
    loss, predictions = 0.0, 0
    for chunk in range(len(chunks.starts)):
        stream = chunks.streams[chunk]
        size = form_windows(
            text, chunks.starts[chunk], chunks.stops[chunk], chunks.lines[chunk], stream, kept, first, last
        )
        if design.negative:
            draw_noise(table, stream + (1 << 62), noise, len(noise) - (LONGEST_CHUNK - size) * design.noise_stride)
        token = np.int64(0)
        while token < size:
            token, examples, predicted = plan_examples(design, kept, first, last, noise, token, size, plan)
            for t in range(np.uint64(plan.ends[examples, 1])):
                plan.targets[t] += private if plan.targets[t] < hot else design.outputs
            loss += descend(matrix, plan, examples, chunks.rates[chunk], space, panels)
            predictions += predicted
        if chunk % 64 == 63 or chunk == len(chunks.starts) - 1:
            for row in range(hot):
                for column in range(matrix.shape[1]):
                    shared = matrix[design.outputs + row, column]
                    shared += share * (matrix[private + row, column] - shared)
                    matrix[design.outputs + row, column] = matrix[private + row, column] = shared
    return loss, predictions

"""Word2vec on blocks of tokens: which rows predict which, for each architecture and loss."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.compiled import inlined, kernel, signed, unsigned
from core.simd import (
    CACHE_LINE,
    LANES,
    ONE_REGISTER,
    VectorShape,
    add_products,
    add_to_rows,
    load,
    load_rows,
    minimum,
    prefetch,
    sign_of,
    splat,
    store,
    store_rows,
)
from core.training.descent import Step, descend

AHEAD = 2  # blocks between a row's prefetch and its use
_CACHED_LEVELS = 8  # the top of the tree needs no prefetch


class KernelConfig(NamedTuple):
    """What the kernel needs to know of a run: its architecture, its loss, and which rows of the matrix a key has."""

    cbow: bool
    pair_weight: float
    """Skip-gram: (window + 1) / window, which makes up for the pairs that a block's edge parts."""
    step_limit: float
    """The most that one hidden vector's Σ |G| may be, as a multiple of the rate, so that it decays with it."""
    first_output: int
    """Key k's input row is k, and key or node k's output row is first_output + k."""
    first_hot_input: int
    hot_inputs: int
    """How many input rows, from `first_hot_input` on, each thread has its own copy of."""
    hot_outputs: int
    """How many of the first output rows each thread has its own copy of."""
    negative: int
    """Negatives for each prediction; 0 for hierarchical softmax."""
    negative_counts: Ids
    """By block size: how many negatives the block's tokens share."""
    fresh_counts: Ids
    """By block size: how many negatives are drawn anew for each block."""
    part_ends: Longs
    parts: Ids
    """With subwords, key k's input rows are parts[part_ends[k]:part_ends[k + 1]]. Empty without."""
    path_ends: Longs
    paths: Ids
    """With a Huffman tree, key k's path from the root is paths[path_ends[k]:path_ends[k + 1]], each step as
    2 · node + the child taken. Empty with negative sampling."""
    top_levels: int
    """The levels of the tree that only one token of each block, in turn, is trained on."""


class Scratch(NamedTuple):
    """One thread's own memory."""

    kept: Ids
    """The keys of a chunk, after subsampling. Block b is kept[ends[b]:ends[b + 1]]."""
    ends: Ids
    negatives: Ids
    tokens: Longs
    """Where each token's vector is read. In skip-gram, the step's sources."""
    token_sinks: Longs
    """Where each token's step is added. In skip-gram, the step's sinks."""
    step: Step
    signs: Floats
    """Each target's weight for the hidden vectors that predict it."""
    owners: Floats
    """The place in the block of the token that each target stands for; -1 for a negative."""
    hot_copies: int
    """The row where the thread's copies of the hot inputs start. Those of the hot outputs follow."""
    padding: int
    """A row of zeros, which fills up a tile, and then a row that takes its steps and is never read."""
    word_means: int
    """With subwords, two rows for each token of a block from this one on: the mean of its rows, and its step."""


@kernel
def train_blocks(
    matrix: Floats, config: KernelConfig, scratch: Scratch, blocks: int, rate: float, tile: VectorShape
) -> tuple[float, float]:
    """Step through the blocks in `scratch`. Returns the summed loss, and the weight of the predictions in it."""
    ends, step, width = scratch.ends, scratch.step, matrix.shape[1]
    loss, predictions, drawn = 0.0, 0.0, signed(0)
    for block in range(blocks):
        start, size = signed(ends[block]), signed(ends[block + 1] - ends[block])
        if size < 2:
            continue
        later = min(block + AHEAD, blocks - 1)
        _prefetch_lists(config.part_ends, config.parts, scratch.kept, ends[later + 1], size)
        _prefetch_lists(config.path_ends, config.paths, scratch.kept, ends[later + 1], size)
        upcoming = _list_upcoming(config, scratch, ends[later], ends[later + 1], drawn, size, width)
        _place(config, scratch, start, size, tile, width)
        if len(config.parts):
            _average_parts(matrix, config, scratch, start, size)
        if config.cbow:
            _average_contexts(matrix, scratch, size, tile)

        true = 1.0 if config.cbow else config.pair_weight * (size - 1)  # predictions by each hidden vector
        limit = config.step_limit * rate * len(tile) / (size if config.cbow else 1)  # CBOW's steps all reach each token
        targets = 0
        for first in range(0, size, len(tile)):
            # A CBOW vector predicts only its own token; a skip-gram vector all the others.
            if config.cbow or not first:
                low, high = (first, min(size, first + len(tile))) if config.cbow else (0, size)
                targets = _list_true(config, scratch, start, block % size, low, high, width)
                targets = _list_negatives(config, scratch, targets, drawn, config.negative_counts[size], true, width)
            _fill_weights(config.cbow, scratch, first, size, targets, tile)
            loss += descend(matrix, step, first, targets, 0 if first else upcoming, rate, limit, tile)

        if config.cbow:
            _step_contexts(matrix, scratch, size, tile)
        if len(config.parts):
            _step_parts(matrix, config, scratch, start, size)
        predictions += true * size
        drawn += config.fresh_counts[size]
    return loss, predictions


@inlined
def _input(config: KernelConfig, scratch: Scratch, row: int) -> int:
    """The row that this thread uses for an input row: its own copy, if that is hot."""
    is_hot = unsigned(row - config.first_hot_input) < unsigned(config.hot_inputs)
    return row + (scratch.hot_copies - config.first_hot_input) * is_hot


@inlined
def _output(config: KernelConfig, scratch: Scratch, key: int) -> int:
    """The row that this thread uses for a key's or a node's output: its own copy, if that is hot."""
    to_copy = scratch.hot_copies + config.hot_inputs - config.first_output
    return config.first_output + key + to_copy * (key < config.hot_outputs)


@inlined
def _span(ends: Longs, key: int, skip: int = 0) -> range:
    return range(unsigned(ends[unsigned(key)] + skip), unsigned(ends[unsigned(key + 1)]))


@inlined
def _prefetch_lists(ends: Longs, lists: Ids, kept: Ids, start: int, count: int) -> None:
    """The parts or paths of some later tokens, and where those of the tokens after them lie."""
    for place in range(unsigned(start), unsigned(min(start + count, len(kept) - count) if len(lists) else 0)):
        first = ends[unsigned(kept[place])]
        prefetch(lists, first)
        prefetch(lists, first + CACHE_LINE)
        prefetch(ends, kept[place + unsigned(count)])


@inlined
def _list_true(config: KernelConfig, scratch: Scratch, start: int, chosen: int, low: int, high: int, width: int) -> int:
    """As targets, the outputs or paths of the block's tokens from `low` to `high`. `chosen` takes the top levels."""
    targets, signs, owners = scratch.step.targets, scratch.signs, scratch.owners
    t, weight = unsigned(0), np.float32(1 if config.cbow else config.pair_weight)
    for m in range(low, high):
        key = scratch.kept[unsigned(start + m)]
        if config.negative:
            targets[t], signs[t], owners[t] = _output(config, scratch, key) * width, weight, m
            t += unsigned(1)
        else:
            for at in _span(config.path_ends, key, config.top_levels * (m != chosen)):
                targets[t] = _output(config, scratch, config.paths[at] >> 1) * width
                signs[t], owners[t] = -weight if config.paths[at] & 1 else weight, m
                t += unsigned(1)
    return signed(t)


@inlined
def _list_negatives(
    config: KernelConfig, scratch: Scratch, t: int, drawn: int, count: int, true: float, width: int
) -> int:
    """Append negatives that together weigh `negative` for each true one."""
    for k in range(count):
        scratch.step.targets[unsigned(t + k)] = _output(config, scratch, scratch.negatives[unsigned(drawn + k)]) * width
    for k in range(0, count, LANES):
        store(scratch.signs, t + k, splat(-true * config.negative / count, ONE_REGISTER))
        store(scratch.owners, t + k, splat(-1, ONE_REGISTER))
    store(scratch.signs, t + count, splat(0, ONE_REGISTER))  # padding, whose rows are left over from earlier blocks
    return t + count


@inlined
def _fill_weights(cbow: bool, scratch: Scratch, first: int, size: int, targets: int, tile: VectorShape) -> None:
    one = splat(1, ONE_REGISTER)
    for group in range(0, targets, LANES):
        signs, owners = load(scratch.signs, group, ONE_REGISTER), load(scratch.owners, group, ONE_REGISTER)
        for m in range(len(tile)):
            other = minimum(
                sign_of(owners - splat(first + m, ONE_REGISTER), one), one
            )  # 0 for the token's own targets, else 1
            share = one - minimum(other, owners + one) if cbow else other
            store(
                scratch.step.weights,
                group * len(tile) + m * LANES,
                signs * share * splat(first + m < size, ONE_REGISTER),
            )


@inlined
def _list_upcoming(
    config: KernelConfig, scratch: Scratch, start: int, stop: int, drawn: int, size: int, width: int
) -> int:
    """The rows of a later block's tokens, and as many later negatives as this block uses up."""
    rows, u = scratch.step.upcoming, unsigned(0)
    for place in range(unsigned(start), unsigned(stop)):
        key = scratch.kept[place]
        if len(config.parts):
            for at in _span(config.part_ends, key):
                rows[u] = _input(config, scratch, config.parts[at]) * width
                u += unsigned(1)
        else:
            rows[u] = _input(config, scratch, key) * width
            u += unsigned(1)
        if config.negative:
            rows[u] = _output(config, scratch, key) * width
            u += unsigned(1)
        else:
            for at in _span(config.path_ends, key, _CACHED_LEVELS):
                rows[u] = _output(config, scratch, config.paths[at] >> 1) * width
                u += unsigned(1)
    later = drawn + config.negative_counts[-1] + (AHEAD - 1) * config.fresh_counts[-1]
    for at in range(unsigned(later), unsigned(later + config.fresh_counts[size])):
        rows[u] = _output(config, scratch, scratch.negatives[at]) * width
        u += unsigned(1)
    return signed(u)


@inlined
def _place(config: KernelConfig, scratch: Scratch, start: int, size: int, tile: VectorShape, width: int) -> None:
    """Say where each token's vector is read and where its step goes, and pad both lists to whole tiles."""
    for m in range(unsigned(size)):
        own = _input(config, scratch, scratch.kept[unsigned(start) + m])
        scratch.tokens[m] = (scratch.word_means + 2 * signed(m) if len(config.parts) else own) * width
        scratch.token_sinks[m] = scratch.tokens[m] + width * (len(config.parts) > 0)
    for m in range(unsigned(size), unsigned(size + len(tile))):
        scratch.tokens[m], scratch.token_sinks[m] = scratch.padding * width, (scratch.padding + 1) * width


@inlined
def _average_parts(matrix: Floats, config: KernelConfig, scratch: Scratch, start: int, size: int) -> None:
    """With subwords, a token's vector is the mean of its rows."""
    width = matrix.shape[1]
    for column in range(0, width, LANES):
        for m in range(unsigned(size)):
            key, token = scratch.kept[unsigned(start) + m], splat(0, ONE_REGISTER)
            for at in _span(config.part_ends, key):
                token += load(matrix, _input(config, scratch, config.parts[at]) * width + column, ONE_REGISTER)
            token *= splat(np.float32(1) / np.float32(config.part_ends[key + 1] - config.part_ends[key]), ONE_REGISTER)
            store(matrix, scratch.tokens[m] + column, token)
            store(matrix, scratch.token_sinks[m] + column, splat(0, ONE_REGISTER))


@inlined
def _step_parts(matrix: Floats, config: KernelConfig, scratch: Scratch, start: int, size: int) -> None:
    """As in fastText, each of those rows takes the whole of the token's step."""
    width = matrix.shape[1]
    for column in range(0, width, LANES):
        for m in range(unsigned(size)):
            change = load(matrix, scratch.token_sinks[m] + column, ONE_REGISTER)
            for part in _span(config.part_ends, scratch.kept[unsigned(start) + m]):
                at = _input(config, scratch, config.parts[part]) * width + column
                store(matrix, at, load(matrix, at, ONE_REGISTER) + change)


@inlined
def _average_contexts(matrix: Floats, scratch: Scratch, size: int, tile: VectorShape) -> None:
    """CBOW's hidden vector for a token is the mean of the others."""
    for column in range(0, matrix.shape[1], LANES):
        everyone = _sum_rows(matrix, column, scratch.tokens, size, tile)
        for first in range(0, size, len(tile)):
            others = (load_rows(matrix, column, scratch.tokens, first, tile) - everyone) * splat(
                1 / (1 - size), ONE_REGISTER
            )
            store_rows(matrix, column, scratch.step.sources, first, others)
            store_rows(matrix, column, scratch.step.sinks, first, splat(0, tile))


@inlined
def _step_contexts(matrix: Floats, scratch: Scratch, size: int, tile: VectorShape) -> None:
    """As in word2vec, each token that went into a hidden vector takes the whole of its step."""
    for column in range(0, matrix.shape[1], LANES):
        everyone = _sum_rows(matrix, column, scratch.step.sinks, size, tile)
        for first in range(0, size, len(tile)):
            others = (load_rows(matrix, column, scratch.step.sinks, first, tile) - everyone) * splat(-1, ONE_REGISTER)
            add_to_rows(matrix, column, scratch.token_sinks, first, others)


@inlined
def _sum_rows(matrix: Floats, column: int, rows: Longs, count: int, tile: VectorShape) -> Any:
    """The rows that fill the last tile must be zero."""
    sums = splat(0, ONE_REGISTER)
    for first in range(0, count, len(tile)):
        sums = add_products(sums, load_rows(matrix, column, rows, first, tile), splat(1, tile))
    return sums

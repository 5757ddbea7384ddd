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
    """What a key stands for, as rows of the matrix."""

    cbow: bool
    pair_weight: float
    """Skip-gram: (window + 1) / window, which makes up for the pairs that a block's edge parts."""
    step_limit: float
    """The most that one hidden vector's Σ |G| may be, as a multiple of the rate, so that it decays with it."""
    outputs: int
    """Key k's input row is k, and key or node k's output row is outputs + k."""
    hot: int
    hot_inputs: int
    """Each thread has its own copy of the first `hot` outputs, and of as many inputs from this row on."""
    negative: int
    """0 for hierarchical softmax."""
    noise_counts: Ids
    """By the size of a block: how many noise keys its tokens share."""
    fresh_counts: Ids
    """Likewise, how many of those the next block does not reuse."""
    part_ends: Longs
    parts: Ids
    """With subwords, key k's input rows are parts[part_ends[k]:part_ends[k + 1]]. Empty without."""
    path_ends: Longs
    paths: Ids
    """Likewise the steps from the root to key k: 2 · node + the child taken. Empty with negative sampling."""
    top_levels: int
    """Only one token of each block, in turn, takes so many first steps of its path."""


class Scratch(NamedTuple):
    """One thread's own memory."""

    kept: Ids
    ends: Ids
    noise: Ids
    tokens: Longs
    token_sinks: Longs
    """Where each token's vector is read, and where its step is added. In skip-gram, the step's sources and sinks."""
    step: Step
    signs: Floats
    """Each target's weight for the hidden vectors that predict it."""
    owners: Floats
    """The place in the block of the token that each target stands for; -1 for noise."""
    private: int
    """The row where its hot inputs start. Its hot outputs follow."""
    spare: int
    """A row of zeros, a row that is never read, two for each token with subwords, and two for each in CBOW."""


@kernel
def train_blocks(
    matrix: Floats, design: KernelConfig, scratch: Scratch, blocks: int, rate: float, tile: VectorShape
) -> tuple[float, float]:
    """Step through the blocks in `scratch`. Returns the summed loss, and the weight of the predictions in it."""
    ends, step, width = scratch.ends, scratch.step, matrix.shape[1]
    loss, predictions, drawn = 0.0, 0.0, signed(0)
    for block in range(blocks):
        start, size = signed(ends[block]), signed(ends[block + 1] - ends[block])
        if size < 2:
            continue
        later = min(block + AHEAD, blocks - 1)
        _prefetch_lists(design.part_ends, design.parts, scratch.kept, ends[later + 1], size)
        _prefetch_lists(design.path_ends, design.paths, scratch.kept, ends[later + 1], size)
        upcoming = _list_upcoming(design, scratch, ends[later], ends[later + 1], drawn, size, width)
        _place(design, scratch, start, size, tile, width)
        if len(design.parts):
            _average_parts(matrix, design, scratch, start, size)
        if design.cbow:
            _average_contexts(matrix, scratch, size, tile)

        true = 1.0 if design.cbow else design.pair_weight * (size - 1)  # predictions by each hidden vector
        limit = design.step_limit * rate * len(tile) / (size if design.cbow else 1)  # CBOW's steps all reach each token
        targets = 0
        for first in range(0, size, len(tile)):
            # A CBOW vector predicts only its own token; a skip-gram vector all the others.
            if design.cbow or not first:
                low, high = (first, min(size, first + len(tile))) if design.cbow else (0, size)
                targets = _list_true(design, scratch, start, block % size, low, high, width)
                targets = _list_noise(design, scratch, targets, drawn, design.noise_counts[size], true, width)
            _fill_weights(design.cbow, scratch, first, size, targets, tile)
            loss += descend(matrix, step, first, targets, 0 if first else upcoming, rate, limit, tile)

        if design.cbow:
            _step_contexts(matrix, scratch, size, tile)
        if len(design.parts):
            _step_parts(matrix, design, scratch, start, size)
        predictions += true * size
        drawn += design.fresh_counts[size]
    return loss, predictions


@inlined
def _input(design: KernelConfig, scratch: Scratch, row: int) -> int:
    return row + (scratch.private - design.hot_inputs) * (unsigned(row - design.hot_inputs) < unsigned(design.hot))


@inlined
def _output(design: KernelConfig, scratch: Scratch, key: int) -> int:
    return key + design.outputs + (scratch.private + design.hot - design.outputs) * (key < design.hot)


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
def _list_true(design: KernelConfig, scratch: Scratch, start: int, chosen: int, low: int, high: int, width: int) -> int:
    """As targets, the outputs or paths of the block's tokens from `low` to `high`. `chosen` takes the top levels."""
    targets, signs, owners = scratch.step.targets, scratch.signs, scratch.owners
    t, weight = unsigned(0), np.float32(1 if design.cbow else design.pair_weight)
    for m in range(low, high):
        key = scratch.kept[unsigned(start + m)]
        if design.negative:
            targets[t], signs[t], owners[t] = _output(design, scratch, key) * width, weight, m
            t += unsigned(1)
        else:
            for at in _span(design.path_ends, key, design.top_levels * (m != chosen)):
                targets[t] = _output(design, scratch, design.paths[at] >> 1) * width
                signs[t], owners[t] = -weight if design.paths[at] & 1 else weight, m
                t += unsigned(1)
    return signed(t)


@inlined
def _list_noise(design: KernelConfig, scratch: Scratch, t: int, drawn: int, count: int, true: float, width: int) -> int:
    """Append noise keys that together weigh `negative` for each true one."""
    for k in range(count):
        scratch.step.targets[unsigned(t + k)] = _output(design, scratch, scratch.noise[unsigned(drawn + k)]) * width
    for k in range(0, count, LANES):
        store(scratch.signs, t + k, splat(-true * design.negative / count, ONE_REGISTER))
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
    design: KernelConfig, scratch: Scratch, start: int, stop: int, drawn: int, size: int, width: int
) -> int:
    """The rows of a later block's tokens, and as many later noise keys as this block uses up."""
    rows, u = scratch.step.upcoming, unsigned(0)
    for place in range(unsigned(start), unsigned(stop)):
        key = scratch.kept[place]
        if len(design.parts):
            for at in _span(design.part_ends, key):
                rows[u] = _input(design, scratch, design.parts[at]) * width
                u += unsigned(1)
        else:
            rows[u] = _input(design, scratch, key) * width
            u += unsigned(1)
        if design.negative:
            rows[u] = _output(design, scratch, key) * width
            u += unsigned(1)
        else:
            for at in _span(design.path_ends, key, _CACHED_LEVELS):
                rows[u] = _output(design, scratch, design.paths[at] >> 1) * width
                u += unsigned(1)
    later = drawn + design.noise_counts[-1] + (AHEAD - 1) * design.fresh_counts[-1]
    for at in range(unsigned(later), unsigned(later + design.fresh_counts[size])):
        rows[u] = _output(design, scratch, scratch.noise[at]) * width
        u += unsigned(1)
    return signed(u)


@inlined
def _place(design: KernelConfig, scratch: Scratch, start: int, size: int, tile: VectorShape, width: int) -> None:
    """Say where each token's vector is read and where its step goes, and pad both lists to whole tiles."""
    for m in range(unsigned(size)):
        own = _input(design, scratch, scratch.kept[unsigned(start) + m])
        scratch.tokens[m] = (scratch.spare + 2 + 2 * signed(m) if len(design.parts) else own) * width
        scratch.token_sinks[m] = scratch.tokens[m] + width * (len(design.parts) > 0)
    for m in range(unsigned(size), unsigned(size + len(tile))):
        scratch.tokens[m], scratch.token_sinks[m] = scratch.spare * width, (scratch.spare + 1) * width


@inlined
def _average_parts(matrix: Floats, design: KernelConfig, scratch: Scratch, start: int, size: int) -> None:
    """With subwords, a token's vector is the mean of its rows."""
    width = matrix.shape[1]
    for column in range(0, width, LANES):
        for m in range(unsigned(size)):
            key, token = scratch.kept[unsigned(start) + m], splat(0, ONE_REGISTER)
            for at in _span(design.part_ends, key):
                token += load(matrix, _input(design, scratch, design.parts[at]) * width + column, ONE_REGISTER)
            token *= splat(np.float32(1) / np.float32(design.part_ends[key + 1] - design.part_ends[key]), ONE_REGISTER)
            store(matrix, scratch.tokens[m] + column, token)
            store(matrix, scratch.token_sinks[m] + column, splat(0, ONE_REGISTER))


@inlined
def _step_parts(matrix: Floats, design: KernelConfig, scratch: Scratch, start: int, size: int) -> None:
    """As in fastText, each of those rows takes the whole of the token's step."""
    width = matrix.shape[1]
    for column in range(0, width, LANES):
        for m in range(unsigned(size)):
            change = load(matrix, scratch.token_sinks[m] + column, ONE_REGISTER)
            for part in _span(design.part_ends, scratch.kept[unsigned(start) + m]):
                at = _input(design, scratch, design.parts[part]) * width + column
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

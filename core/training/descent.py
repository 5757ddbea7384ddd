"""The gradient step of every word2vec variant but the full softmax.

An example is a set of input rows, whose mean is h, and a set of target rows v, each with a signed weight w. Its loss is

    Σ |w| · -log σ(sign(w) · h · v)

Skip-gram has one input, CBOW a window of them, subwords add n-gram rows. Negative sampling's targets are true and noise
keys, hierarchical softmax's the nodes on a path. As in word2vec, each input row takes the whole of h's step.
"""

from math import exp, log1p
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ids
from core.compiled import inlined, kernel
from core.simd import (
    LANES,
    ONE,
    Panel,
    aligned_zeros,
    dot_lanes,
    load,
    maximum,
    prefetch_row,
    sigmoid,
    splat,
    store,
    total,
    totals,
)

# Examples are scored together until they have this many targets, so that the sigmoid fills its lanes and its
# latency is hidden. More would make the scores stale.
BATCH_TARGETS = 48
_LOSS_EVERY = 32  # batches; the logarithms cost more than the step itself


class Plan(NamedTuple):
    """A run of examples, as rows of one matrix that holds inputs and outputs alike."""

    ends: Ids
    """(examples + 1, 3): example e has inputs[ends[e, 0]:ends[e + 1, 0]], and likewise targets and upcoming."""
    inputs: Ids
    targets: Ids
    weights: Floats
    upcoming: Ids
    """Rows that later examples need, to be prefetched now."""


class Workspace(NamedTuple):
    hidden: Floats
    """(BATCH_TARGETS, width): h for each example of the batch."""
    lanes: Floats
    """(targets, LANES): each dot product before its lanes are summed."""
    steps: Floats
    """(targets,): rate · (max(w, 0) - |w| · σ(h · v)), the factor of h in v's step and of v in h's."""


def workspace_for(width: int, most_targets: int) -> Workspace:
    size = most_targets + BATCH_TARGETS + LANES
    return Workspace(aligned_zeros(BATCH_TARGETS, width), aligned_zeros(size, LANES), aligned_zeros(size))


@kernel
def descend(
    matrix: Floats, plan: Plan, examples: int, rate: float, space: Workspace, panels: tuple[Panel, ...]
) -> float:
    """Take one step for each example, and return their summed loss, estimated from a sample of the batches.

    `panels` make up one row, so each width is compiled apart, with its loops over columns unrolled.
    """
    ends, inputs, targets, weights, upcoming = plan
    hidden, lanes, steps = space
    panel, stride = panels[0], len(panels[0]) * LANES
    width = len(panels) * stride
    loss, sampled, batches, stop = 0.0, 0, 0, 0
    while stop < examples:
        start, base = stop, ends[stop, 1]
        while stop < examples and ends[stop, 1] - base < BATCH_TARGETS:
            for column in range(0, width, stride):
                h = splat(0, panel)
                for i in _span(ends, stop, 0):
                    h += load(matrix, inputs[i] * width + column, panel)
                h *= splat(np.float32(1) / np.float32(ends[stop + 1, 0] - ends[stop, 0]), panel)
                store(hidden, (stop - start) * width + column, h)
                for t in _span(ends, stop, 1):
                    partial = dot_lanes(h, load(matrix, targets[t] * width + column, panel))
                    at = (np.int64(t) - base) * LANES
                    store(lanes, at, partial + load(lanes, at, ONE) if column else partial)
            stop += 1

        size = ends[stop, 1] - base
        if batches % _LOSS_EVERY == 0:
            loss += _loss(lanes, weights, base, size)
            sampled += size
        batches += 1
        for group in range(0, size, LANES):
            w = load(weights, base + group, ONE)
            error = maximum(w, splat(0, ONE)) - maximum(w, splat(0, ONE) - w) * sigmoid(totals(lanes, group * LANES))
            store(steps, group, splat(rate, ONE) * error)

        for example in range(start, stop):
            for u in _span(ends, example, 2):
                prefetch_row(matrix, upcoming[u], width)
            for column in range(0, width, stride):
                h, h_step = load(hidden, (example - start) * width + column, panel), splat(0, panel)
                for t in _span(ends, example, 1):
                    at, step = targets[t] * width + column, splat(steps[t - np.uint64(base)], panel)
                    v = load(matrix, at, panel)
                    h_step += step * v
                    store(matrix, at, v + step * h)
                for i in _span(ends, example, 0):
                    at = inputs[i] * width + column
                    store(matrix, at, load(matrix, at, panel) + h_step)
    return loss * ends[examples, 1] / max(sampled, 1)


@inlined
def _span(ends: Ids, example: int, part: int) -> range:
    # Unsigned, so that indexing skips Python's rule for negative indices.
    return range(np.uint64(ends[np.uint64(example), part]), np.uint64(ends[np.uint64(example + 1), part]))


@inlined
def _loss(lanes: Floats, weights: Floats, base: int, size: int) -> float:
    loss = 0.0
    for t in range(size):
        against = -np.sign(weights[base + t]) * np.float64(total(load(lanes, t * LANES, ONE)))
        loss += abs(weights[base + t]) * (max(against, 0.0) + log1p(exp(-abs(against))))
    return loss

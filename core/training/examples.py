"""From windows to examples: which rows predict which, for each architecture and loss."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.compiled import inlined, kernel
from core.simd import LANES, ONE, load, splat, store
from core.training.descent import Plan

PLAN_EXAMPLES = 64  # a plan this short stays in the first-level cache
_PLAN_ROWS = 4096
_AHEAD = 4  # examples between a row's prefetch and its first use
_CACHED_LEVELS = 8  # the top of the tree needs no prefetch

# A token meets the same noise in each of its pairs, so one noise key with weight w does the work of w of them. The
# expected gradient is the same; this bounds the weight, and with it the variance.
_MAX_NOISE_WEIGHT = float(__import__("os").environ.get("W", 3))
_NOISE_REUSE = int(
    __import__("os").environ.get("R", 8)
)  # consecutive examples share a noise key, which saves fetching its row


class Design(NamedTuple):
    """What a key stands for, as rows of the matrix. Key k's own input row is k."""

    cbow: bool
    window: int
    outputs: int
    """Key k's output row is outputs + k."""
    negative: int
    """0 for hierarchical softmax."""
    noise_counts: Ids
    """By the number of true targets: how many noise keys go with them."""
    noise_stride: int
    """How many noise keys are replaced from one example to the next."""
    part_ends: Longs
    parts: Ids
    """With subwords, key k's input rows are parts[part_ends[k]:part_ends[k + 1]]. Empty without."""
    path_ends: Longs
    paths: Ids
    turns: Floats
    """Likewise the nodes from the root to key k, and +1 or -1 for the branch taken. Empty with negative sampling."""


def noise_sharing(negative: int, window: int, cbow: bool) -> tuple[Ids, int]:
    """A Design's `noise_counts` and `noise_stride`."""
    counts = np.maximum(negative, np.ceil(np.arange(2 * window + 1) * negative / _MAX_NOISE_WEIGHT)).astype(np.int32)
    return counts, max(1, round(counts[1 if cbow else window + 1] / _NOISE_REUSE))


def noise_needed(design: Design, tokens: int) -> int:
    return (tokens + _AHEAD + 1) * design.noise_stride + int(design.noise_counts[-1]) + LANES


def empty_plan(design: Design) -> Plan:
    """With room for _PLAN_ROWS, then the largest possible example, then the overshoot of a vector copy."""
    parts, path = (int(np.diff(ends).max(initial=1)) for ends in (design.part_ends, design.path_ends))
    contexts, room = 2 * design.window, _PLAN_ROWS + LANES
    targets = room + contexts * path + int(design.noise_counts[-1])
    return Plan(
        ends=np.zeros((PLAN_EXAMPLES + 1, 3), np.int32),
        inputs=np.zeros(room + contexts * parts, np.int32),
        targets=np.zeros(targets, np.int32),
        weights=np.zeros(targets, np.float32),
        upcoming=np.zeros(room + parts + path + design.noise_stride, np.int32),
    )


@kernel
def plan_examples(
    design: Design, kept: Ids, first: Ids, last: Ids, noise: Ids, token: int, size: int, plan: Plan
) -> tuple[int, int, int]:
    """Fill the plan from `token` on. Returns the next token, the examples, and the true keys that they predict.

    `kept` and `noise` hold keys, and LANES entries to spare.
    """
    cbow, window, outputs, negative, noise_counts, noise_stride, part_ends, parts, path_ends, paths, turns = design
    ends, inputs, targets, weights, upcoming = plan
    examples = predictions = i = t = u = 0
    while token < size and examples < PLAN_EXAMPLES and max(i, t, u) < _PLAN_ROWS:
        centre, token = token, token + 1
        start, stop = np.int64(first[centre]), np.int64(last[centre])
        if stop - start < 2:
            continue
        # Each side is kept[a:b] + kept[c:d].
        context, alone = (start, centre, centre + 1, stop), (centre, centre + 1, 0, 0)
        given, predicted = (context, alone) if cbow else (alone, context)
        true = 1 if cbow else stop - start - 1
        soon = kept[min(size - 1, centre + window + _AHEAD)]

        if len(parts):
            i = _expand(inputs, i, kept, given, part_ends, parts)
            u = _copy(upcoming, u, parts, part_ends[soon], part_ends[soon + 1])
        else:
            i = _copy(inputs, _copy(inputs, i, kept, given[0], given[1]), kept, given[2], given[3])
            upcoming[u] = soon
            u += 1

        if negative:
            count, cursor = noise_counts[true], centre * noise_stride
            _fill(weights, _fill(weights, t, true, 1), count, np.float32(-negative * true) / np.float32(count))
            t = _copy(targets, _copy(targets, t, kept, predicted[0], predicted[1]), kept, predicted[2], predicted[3])
            t = _copy(targets, t, noise, cursor, cursor + count)
            upcoming[u] = outputs + soon
            fresh = cursor + noise_counts[1 if cbow else -1] + _AHEAD * noise_stride
            for place in range(noise_stride):
                upcoming[u + 1 + place] = outputs + noise[fresh + place]
            u += 1 + noise_stride
        else:
            _expand(weights, t, kept, predicted, path_ends, turns)
            t = _expand(targets, t, kept, predicted, path_ends, paths)
            for node in range(path_ends[soon] + _CACHED_LEVELS, path_ends[soon + 1]):
                upcoming[u] = outputs + paths[node]
                u += 1

        examples += 1
        predictions += true
        ends[examples, 0], ends[examples, 1], ends[examples, 2] = i, t, u
    return token, examples, predictions


@inlined
def _copy(out: Any, at: int, source: Any, start: int, stop: int) -> int:
    """Append source[start:stop] in whole vectors: overshooting is cheaper than a mispredicted loop exit."""
    store(out, at, load(source, start, ONE))
    done = LANES
    while done < stop - start:
        store(out, at + done, load(source, start + done, ONE))
        done += LANES
    return at + stop - start


@inlined
def _fill(out: Floats, at: int, count: int, value: Any) -> int:
    done = 0
    while done < count:
        store(out, at + done, splat(value, ONE))
        done += LANES
    return at + count


@inlined
def _expand(out: Any, at: int, kept: Ids, side: tuple[int, int, int, int], ends: Longs, source: Any) -> int:
    """Append what each key of one side stands for."""
    for place in range(side[0], side[1]):
        at = _copy(out, at, source, ends[kept[place]], ends[kept[place] + 1])
    for place in range(side[2], side[3]):
        at = _copy(out, at, source, ends[kept[place]], ends[kept[place] + 1])
    return at

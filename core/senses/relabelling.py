"""The second pass: stream the corpus, give each occurrence its likeliest sense, and sum each sense's contexts."""

from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.compiled import kernel
from core.progress import Tick
from core.search.scan import unit
from core.senses.contexts import WeightedTokens, add_row, dot, write_context
from core.simd import VectorShape
from core.threads import thread_map
from core.training.randomness import random_bits

# Frequent keys are subsampled, as in training, to about so many occurrences.
_SPLIT_KEY_OCCURRENCES = 3000
_PLAIN_KEY_OCCURRENCES = 300
_PIECE = 1 << 17  # tokens


class _Labeller(NamedTuple):
    """A nearest-centroid classifier for the occurrences of each key."""

    ends: Longs
    """(size + 2,): key k's senses are ends[k]:ends[k + 1]."""
    centroids: Floats
    """(senses, width), times the sharpness."""
    priors: Floats
    keep_probabilities: Doubles
    """(size + 1,): the share of each key's occurrences to look at."""


def relabel(
    weighted: WeightedTokens,
    counts: Longs,
    rows: Longs,
    sums: Floats,
    sizes: Longs,
    sharpness: float,
    shape: VectorShape,
    threads: int,
    tick: Tick,
) -> tuple[Floats, Longs]:
    """The sum and number of each sense's contexts in the corpus, given its key (ascending) and those in the sample."""
    senses = np.bincount(rows, minlength=len(counts))
    labeller = _Labeller(
        ends=np.append(0, np.cumsum(senses)),
        centroids=np.float32(sharpness) * unit(sums),
        priors=np.log(sizes.clip(1), dtype=np.float32),
        keep_probabilities=np.where(senses > 1, _SPLIT_KEY_OCCURRENCES, _PLAIN_KEY_OCCURRENCES * senses)
        / counts.clip(1),
    )
    starts = range(0, len(weighted.tokens), _PIECE)
    threads = min(threads, len(starts))
    new_sums = np.zeros((threads, len(rows) + 1, sums.shape[1]), np.float32)
    new_sizes = np.zeros((threads, len(rows)), np.int64)

    def work(thread: int, start: int) -> None:
        line = int(np.searchsorted(weighted.offsets, start, side="right")) - 1
        stop = min(start + _PIECE, len(weighted.tokens))
        _label(weighted, labeller, start, stop, line, new_sums[thread], new_sizes[thread], shape)

    thread_map(work, starts, threads, tick)
    return new_sums.sum(axis=0)[:-1], new_sizes.sum(axis=0)


@kernel
def _label(
    weighted: WeightedTokens,
    labeller: _Labeller,
    start: int,
    stop: int,
    line: int,
    sums: Floats,
    sizes: Longs,
    shape: VectorShape,
) -> None:
    """Add the context of each token in start:stop to its likeliest sense. The last row of `sums` is scratch."""
    ends, centroids, priors, keep_probabilities = labeller
    context = len(sums) - 1
    for place in range(start, stop):
        line += place == weighted.offsets[line + 1]
        row = weighted.rows[weighted.tokens[place]]
        if random_bits(0, place) >> np.uint64(11) >= keep_probabilities[row] * 2**53:
            continue
        if not write_context(weighted, place, line, sums, context, shape):
            continue
        best, best_score = ends[row], -np.inf
        for sense in range(ends[row], ends[row + 1]):
            score = dot(sums, context, centroids, sense, shape) + priors[sense]
            if score > best_score:
                best, best_score = sense, score
        add_row(sums, best, 1, sums, context, shape)
        sizes[best] += 1

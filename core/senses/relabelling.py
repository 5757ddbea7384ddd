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

# Frequent keys are thinned, as in training, to about so many occurrences.
_OF_A_SPLIT_KEY = 3000
_OF_A_PLAIN_KEY = 300
_PIECE = 1 << 17  # tokens


class _Labeller(NamedTuple):
    ends: Longs
    """(size + 2,): key k's senses are ends[k]:ends[k + 1]."""
    centroids: Floats
    """(senses, width), times the sharpness."""
    priors: Floats
    chances: Doubles
    """(size + 1,): the share of each key's occurrences to look at."""


def relabel(
    text: WeightedTokens,
    counts: Longs,
    rows: Longs,
    sums: Floats,
    sizes: Longs,
    sharpness: float,
    panel: VectorShape,
    threads: int,
    tick: Tick,
) -> tuple[Floats, Longs]:
    """From each sense's key (ascending) and the sum and number of its sampled contexts, those of all its contexts."""
    senses = np.bincount(rows, minlength=len(counts))
    labeller = _Labeller(
        ends=np.append(0, np.cumsum(senses)),
        centroids=np.float32(sharpness) * unit(sums),
        priors=np.log(sizes.clip(1), dtype=np.float32),
        chances=np.where(senses > 1, _OF_A_SPLIT_KEY, _OF_A_PLAIN_KEY * senses) / counts.clip(1),
    )
    starts = range(0, len(text.tokens), _PIECE)
    threads = min(threads, len(starts))
    new_sums = np.zeros((threads, len(rows) + 1, sums.shape[1]), np.float32)
    new_sizes = np.zeros((threads, len(rows)), np.int64)

    def work(thread: int, start: int) -> None:
        line = int(np.searchsorted(text.offsets, start, side="right")) - 1
        stop = min(start + _PIECE, len(text.tokens))
        _label(text, labeller, start, stop, line, new_sums[thread], new_sizes[thread], panel)

    thread_map(work, starts, threads, tick)
    return new_sums.sum(axis=0)[:-1], new_sizes.sum(axis=0)


@kernel
def _label(
    text: WeightedTokens,
    labeller: _Labeller,
    start: int,
    stop: int,
    line: int,
    sums: Floats,
    sizes: Longs,
    panel: VectorShape,
) -> None:
    """The last row of `sums` is scratch."""
    ends, centroids, priors, chances = labeller
    context = len(sums) - 1
    for place in range(start, stop):
        line += place == text.offsets[line + 1]
        row = text.rows[text.tokens[place]]
        if random_bits(0, place) >> np.uint64(11) >= chances[row] * 2**53:
            continue
        if not write_context(text, place, line, sums, context, panel):
            continue
        best, best_score = ends[row], -np.inf
        for sense in range(ends[row], ends[row + 1]):
            score = dot(sums, context, centroids, sense, panel) + priors[sense]
            if score > best_score:
                best, best_score = sense, score
        add_row(sums, best, 1, sums, context, panel)
        sizes[best] += 1

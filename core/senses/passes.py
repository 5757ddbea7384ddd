"""The two passes over the corpus: one samples each key's occurrences, the other labels them all with a sense."""

from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.compiled import kernel
from core.senses.contexts import Text, add_row, dot, write_context
from core.simd import Panel
from core.training.randomness import random_bits


class Labeller(NamedTuple):
    ends: Longs
    """(size + 2,): key k's senses are ends[k]:ends[k + 1]."""
    centroids: Floats
    """(senses, width), times the sharpness."""
    log_shares: Floats
    chances: Doubles
    """(size + 1,): the share of each key's occurrences to look at."""


@kernel
def sample_places(tokens: Ids, rows: Ids, counts: Longs, ends: Longs, seen: Longs, places: Longs) -> None:
    """Fill places[ends[k]:ends[k + 1]] with evenly spaced occurrences of key k. `seen` starts as zeros."""
    for place in range(len(tokens)):
        row = rows[tokens[place]]
        wanted = ends[row + 1] - ends[row]
        if wanted:
            places[ends[row] + seen[row] * wanted // counts[row]] = place
            seen[row] += 1


@kernel
def relabel(
    text: Text, labeller: Labeller, start: int, stop: int, line: int, sums: Floats, sizes: Longs, panel: Panel
) -> None:
    """Add the context of each token in start:stop to its likeliest sense. The last row of `sums` is scratch."""
    ends, centroids, log_shares, chances = labeller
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
            score = dot(sums, context, centroids, sense, panel) + log_shares[sense]
            if score > best_score:
                best, best_score = sense, score
        add_row(sums, best, 1, sums, context, panel)
        sizes[best] += 1

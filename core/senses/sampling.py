"""The first pass: sample each key's occurrences, and find its senses among their contexts."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.compiled import kernel
from core.progress import Tick
from core.senses.clustering import Clusters, empty_clusters, split
from core.senses.contexts import WeightedTokens, add_row, dot, write_context
from core.simd import VectorShape, aligned_zeros
from core.threads import thread_map

SAMPLE_SIZE = 1000  # occurrences of each key
_EXAMPLES = 3
_KEYS_PER_CALL = 32


class Candidates(NamedTuple):
    """An entry for each sense that the samples show."""

    rows: Longs
    sums: Floats
    sizes: Longs
    examples: Longs
    """(senses, _EXAMPLES): the place in the corpus that fits best in each third of the sample, or -1."""


def find_candidates(
    weighted: WeightedTokens,
    counts: Longs,
    chosen: Longs,
    max_senses: int,
    spread: float,
    shape: VectorShape,
    threads: int,
    tick: Tick,
) -> Candidates:
    """`chosen` are ascending rows, and `spread` is the `ContextSpace`'s. A key with no context gets no entry."""
    ends = np.zeros(len(counts) + 1, np.int64)
    ends[chosen + 1] = np.minimum(counts[chosen], SAMPLE_SIZE)
    ends = np.cumsum(ends)
    places, lines = np.empty((2, ends[-1]), np.int64)
    _sample(weighted.tokens, weighted.offsets, weighted.rows, counts, ends, np.zeros_like(counts), places, lines)
    width = weighted.terms.shape[1]
    scratch = [
        (aligned_zeros(SAMPLE_SIZE, width), empty_clusters(SAMPLE_SIZE, width, max_senses)) for _ in range(threads)
    ]

    def work(thread: int, rows: Longs) -> Candidates:
        most = len(rows) * max_senses
        owners, sizes = np.zeros((2, most), np.int64)
        out = Candidates(owners, np.zeros((most, width), np.float32), sizes, np.full((most, _EXAMPLES), -1))
        contexts, clusters = scratch[thread]
        found = _split_keys(weighted, rows, ends, places, lines, contexts, clusters, max_senses, spread, out, shape)
        return Candidates._make(field[:found] for field in out)

    batches = np.array_split(chosen, -(-len(chosen) // _KEYS_PER_CALL))
    return Candidates._make(map(np.concatenate, zip(*thread_map(work, batches, threads, tick), strict=True)))


@kernel
def _sample(
    tokens: Ids, offsets: Longs, rows: Ids, counts: Longs, ends: Longs, seen: Longs, places: Longs, lines: Longs
) -> None:
    """Fill [ends[k]:ends[k + 1]] of `places` and `lines` with evenly spaced occurrences of key k."""
    for line in range(len(offsets) - 1):
        for place in range(offsets[line], offsets[line + 1]):
            row = rows[tokens[place]]
            wanted = ends[row + 1] - ends[row]
            if wanted:
                slot = ends[row] + seen[row] * wanted // counts[row]
                places[slot], lines[slot] = place, line
                seen[row] += 1


@kernel
def _split_keys(
    weighted: WeightedTokens,
    rows: Longs,
    ends: Longs,
    places: Longs,
    lines: Longs,
    contexts: Floats,
    clusters: Clusters,
    max_senses: int,
    spread: float,
    out: Candidates,
    shape: VectorShape,
) -> int:
    """Fill `out`, and return how many entries it has."""
    found = 0
    for row in rows:
        count, first = 0, ends[row]
        for slot in range(first, ends[row + 1]):
            places[first + count] = places[slot]  # those without a context drop out
            count += write_context(weighted, places[slot], lines[slot], contexts, count, shape)
        split(contexts[:count], clusters, max_senses, spread, shape)
        for cluster in range(len(clusters.sizes)):
            if not clusters.sizes[cluster]:
                continue
            out.rows[found], out.sizes[found] = row, clusters.sizes[cluster]
            add_row(out.sums, found, 1, clusters.sums, cluster, shape)
            for part in range(_EXAMPLES):
                best = -np.inf
                for index in range(part * count // _EXAMPLES, (part + 1) * count // _EXAMPLES):
                    if clusters.labels[index] == cluster:
                        fit = dot(contexts, index, clusters.sums, cluster, shape)
                        if fit > best:
                            best, out.examples[found, part] = fit, places[first + index]
            found += 1
    return found

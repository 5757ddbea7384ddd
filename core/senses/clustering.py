"""How many senses a key has, and where: cut its contexts into many clusters, then merge those that are one sense."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.compiled import inlined, kernel
from core.senses.contexts import add_row, dot
from core.simd import VectorShape
from core.training.randomness import below, random_bits

_CLUSTERS = 10  # before merging; with fewer, a rare sense gets no cluster of its own
_ROUNDS = 12
_SAME_SENSE_COSINE = 0.38  # the cosine between two centroids
_LEAST_SHARE = 0.05
_LEAST_CONTEXTS = 15
_LEAST_COHESION = 0.9  # in units of ContextSpace.spread
_ALIKE, _TOO_SMALL = 6, 3  # added to a pair's cosine: far enough apart that the reason to merge counts first


class Clusters(NamedTuple):
    """A partition of one key's unit contexts. A cluster that has been merged away has size 0."""

    labels: Longs
    sums: Floats
    sizes: Longs
    squares: Floats
    """‖sum‖²"""


def empty_clusters(contexts: int, width: int, max_senses: int) -> Clusters:
    most = max(_CLUSTERS, max_senses + 2)
    sums = np.zeros((most, width), np.float32)
    return Clusters(np.zeros(contexts, np.int64), sums, np.zeros(most, np.int64), np.zeros(most, np.float32))


@kernel
def split(contexts: Floats, clusters: Clusters, max_senses: int, spread: float, shape: VectorShape) -> None:
    """Leave one of `clusters` for each sense. More k-means after merging would trade a rare sense for an even split."""
    labels, sums, sizes, squares = clusters
    for cluster in range(len(sums)):
        sizes[cluster] = 0
        for column in range(sums.shape[1]):
            sums[cluster, column] = 0
    count = max(1, min(len(sums), len(contexts) // _LEAST_CONTEXTS))
    for index in range(len(contexts)):
        labels[index] = below(random_bits(0, index), count)
        add_row(sums, labels[index], 1, contexts, index, shape)
        sizes[labels[index]] += 1
    for cluster in range(len(sums)):
        squares[cluster] = dot(sums, cluster, sums, cluster, shape)
    _spherical_k_means(contexts, clusters, shape)

    # "The" occurs in every topic, so its clusters lie far apart; but they are as loose as those of random contexts.
    cohesion = 0.0
    for cluster in range(count):
        cohesion += _cohesion(clusters, cluster) * sizes[cluster] / len(contexts)
    _merge(clusters, len(contexts), max_senses if cohesion >= _LEAST_COHESION * spread else 1, shape)


@kernel
def _spherical_k_means(contexts: Floats, clusters: Clusters, shape: VectorShape) -> None:
    """Maximise Σ ‖sum‖ by Hartigan's rule: each context moves at once to where it adds most, counting its own
    cluster without it. That takes fewer rounds than Lloyd's rule, and lets no large cluster swallow two senses."""
    labels, sums, sizes, squares = clusters
    for _ in range(_ROUNDS):
        moves = 0
        for index in range(len(contexts)):
            own, best, best_gain = labels[index], labels[index], np.float32(-2)
            for cluster in range(len(sums)):
                if sizes[cluster]:
                    sign, square = np.float32(-1 if cluster == own else 1), squares[cluster]
                    changed = square + np.float32(2) * sign * dot(contexts, index, sums, cluster, shape) + np.float32(1)
                    gain = sign * (np.sqrt(abs(changed)) - np.sqrt(square))
                    if gain > best_gain:
                        best, best_gain = cluster, gain
            if best != own:
                labels[index] = best
                for cluster, step in ((own, -1), (best, 1)):
                    add_row(sums, cluster, step, contexts, index, shape)
                    sizes[cluster] += step
                    squares[cluster] = dot(sums, cluster, sums, cluster, shape)
                moves += 1
        if moves * 50 <= len(contexts):
            break


@kernel
def _merge(clusters: Clusters, contexts: int, max_senses: int, shape: VectorShape) -> None:
    """First the pairs that are alike, then the clusters that are too small, then the closest while too many."""
    labels, sums, sizes, squares = clusters
    least = max(_LEAST_CONTEXTS, _LEAST_SHARE * contexts)
    while True:
        left, gone, kept, best_priority = 0, 0, 0, -np.inf
        for a in range(len(sums)):
            left += sizes[a] > 0
            for b in range(len(sums)):
                if a == b or not 0 < sizes[a] <= sizes[b]:
                    continue
                # Noise lengthens the mean of few contexts, which would make a rare key's clusters look unlike.
                lengths = sizes[a] * sizes[b] * np.sqrt(_cohesion(clusters, a) * _cohesion(clusters, b))
                cosine = min(max(dot(sums, a, sums, b, shape) / lengths, -1.0), 1.0)
                priority = cosine + (_ALIKE if cosine >= _SAME_SENSE_COSINE else _TOO_SMALL if sizes[a] < least else 0)
                if priority > best_priority:
                    gone, kept, best_priority = a, b, priority
        if best_priority < _TOO_SMALL - 1 and left <= max_senses:
            return
        add_row(sums, kept, 1, sums, gone, shape)
        sizes[kept], sizes[gone], squares[kept] = sizes[kept] + sizes[gone], 0, dot(sums, kept, sums, kept, shape)
        for index in range(contexts):
            labels[index] = kept if labels[index] == gone else labels[index]


@inlined
def _cohesion(clusters: Clusters, cluster: int) -> float:
    """The mean cosine between two different members: ‖sum‖² = n + n(n − 1) · that."""
    size = clusters.sizes[cluster]
    cohesion: float = max(1e-6, (clusters.squares[cluster] - size) / max(1, size * (size - 1)))
    return cohesion

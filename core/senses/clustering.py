"""How many senses a key has, and where: cut its contexts into many clusters, then merge those that are one sense."""

import numpy as np

from core.arrays import Floats, Longs
from core.compiled import kernel
from core.senses.contexts import add_row, dot
from core.simd import Panel

_CLUSTERS = 8  # before merging; with fewer, a rare sense gets no cluster of its own
_ROUNDS = 12
_SAME_SENSE = 0.38  # the cosine between two centroids
_LEAST_SHARE = 0.05
_LEAST_CONTEXTS = 15
_LEAST_COHESION = 0.95  # the mean cosine between two contexts of one cluster, in units of ContextSpace.spread


def split(contexts: Floats, max_senses: int, spread: float, seed: int, panel: Panel) -> tuple[Longs, Floats]:
    """The sense of each unit context, and the sum of each sense's contexts."""
    clusters = min(max(_CLUSTERS, max_senses + 2), len(contexts) // _LEAST_CONTEXTS)
    one_sense = np.zeros(len(contexts), np.int64), contexts.sum(axis=0, keepdims=True)
    if min(clusters, max_senses) < 2:
        return one_sense
    labels = np.random.default_rng(seed).integers(clusters, size=len(contexts))
    sums, sizes = _refine(contexts, labels, _ROUNDS, panel)
    # "The" occurs in every topic, so its clusters lie far apart; but they are as loose as those of random contexts.
    if sizes @ _cohesion(np.vecdot(sums, sums), sizes) < _LEAST_COHESION * spread * len(contexts):
        return one_sense
    labels = _merge(sums, sizes, max_senses)[labels]
    if not labels.any():
        return one_sense
    sums, sizes = _refine(contexts, labels, 2, panel)
    return (labels, sums) if sizes.all() else one_sense


def _refine(contexts: Floats, labels: Longs, rounds: int, panel: Panel) -> tuple[Floats, Longs]:
    sums = np.zeros((labels.max() + 1, contexts.shape[1]), np.float32)
    spherical_k_means(contexts, labels, sums, rounds, panel)
    return sums, np.bincount(labels, minlength=len(sums))


def _merge(sums: Floats, sizes: Longs, max_senses: int) -> Longs:
    """The sense of each cluster. The closest two merge while they are alike or too many; then the smallest."""
    senses, least = np.arange(len(sizes)), max(_LEAST_CONTEXTS, _LEAST_SHARE * sizes.sum())
    while len(sizes) > 1:
        products = sums @ sums.T
        # A mean of few contexts is lengthened by noise, which would make rare keys' clusters look unlike.
        lengths = sizes * np.sqrt(_cohesion(products.diagonal(), sizes).clip(1e-6)) + 1e-6
        cosines = products / np.outer(lengths, lengths)
        np.fill_diagonal(cosines, -np.inf)
        gone, kept = divmod(int(cosines.argmax()), len(sizes))
        if cosines[gone, kept] < _SAME_SENSE:
            if sizes.min() < least:
                kept = int(cosines[gone := int(sizes.argmin())].argmax())
            elif len(sizes) <= max_senses:
                break
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        stays = np.arange(len(sizes)) != gone
        sums, sizes = sums[stays], sizes[stays]
        senses[senses == gone] = kept
        senses -= senses > gone
    return senses


def _cohesion(squared_lengths: Floats, sizes: Longs) -> Floats:
    """The mean cosine between two different members of each cluster: ‖Σx‖² = n + n(n − 1) · that."""
    cohesion: Floats = (squared_lengths - sizes) / np.maximum(1, sizes * (sizes - 1))
    return cohesion


@kernel
def spherical_k_means(contexts: Floats, labels: Longs, sums: Floats, rounds: int, panel: Panel) -> None:
    """Improve `labels`, and fill the zeroed `sums` with each cluster's sum. A move takes effect at once."""
    squares = np.zeros(len(sums), np.float32)
    for index in range(len(labels)):
        add_row(sums, labels[index], 1, contexts, index, panel)
    for cluster in range(len(sums)):
        squares[cluster] = dot(sums, cluster, sums, cluster, panel)
    for _ in range(rounds):
        moves = 0
        for index in range(len(labels)):
            # The objective is Σ ‖sum‖. Each context goes where it adds most to that, counting its own cluster
            # without it (Hartigan's rule): this needs fewer rounds than Lloyd's, and leaves no cluster empty.
            own, best, best_gain = labels[index], 0, np.float32(-2)
            for cluster in range(len(sums)):
                product, square = dot(contexts, index, sums, cluster, panel), squares[cluster]
                sign = np.float32(-1 if cluster == own else 1)
                gain = sign * (np.sqrt(abs(square + np.float32(2) * sign * product + np.float32(1))) - np.sqrt(square))
                if gain > best_gain:
                    best, best_gain = cluster, gain
            if best != own:
                add_row(sums, own, -1, contexts, index, panel)
                add_row(sums, best, 1, contexts, index, panel)
                squares[own], squares[best] = dot(sums, own, sums, own, panel), dot(sums, best, sums, best, panel)
                labels[index] = best
                moves += 1
        if moves * 50 <= len(labels):
            break

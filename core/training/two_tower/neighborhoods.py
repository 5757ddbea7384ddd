"""Which items stand near each other in a log, found cheaply before training: a start for rows, and hard negatives.

Random vectors are averaged over each item's neighbours a few times, so items that share neighbours come to point the
same way. Clusters of those directions are the neighbourhoods.

Negatives drawn from a whole catalog are nearly all too easy to teach anything. So the queries of a block come from
one neighbourhood, and half of its negatives are the answers that such queries have.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Doubles, Floats, Ids
from core.search.scan import unit
from core.training.two_tower import kernels
from core.training.two_tower.bags import Bags
from core.training.two_tower.first_rows import first_rows
from core.training.two_tower.log import Log
from core.training.two_tower.towers import Negatives

_WINDOW = 4  # events; pairs this far apart no longer count
_ROUNDS = 3  # of averaging, for a start; and as many again for clusters
_OWN_SHARE = 0.3  # of an item's vector in each round, beside its neighbours' mean
_CLUSTER_DIM = 32
_KMEANS_ROUNDS, _SAMPLES_PER_CLUSTER = 6, 256
_CHUNK = 8192  # items that are assigned at once
_FLATTENING = 0.75  # the power of an answer's count in its chance as a local negative


class ItemGraph:
    """Items, linked by how often they stand near each other on a line."""

    def __init__(self, log: Log, dim: int, seed: int) -> None:
        self._random = np.random.default_rng([seed, 1 << 30])
        self._means = means = log.nearby_pairs(np.ones(len(log), np.float32), _WINDOW)
        means.data /= np.sqrt(1 + means.sum(axis=0))[means.indices]  # a bestseller says little about its neighbours
        means.data /= np.repeat(means.sum(axis=1), np.diff(means.indptr))
        self.directions = self._smoothed(first_rows(log.hashes, 9, np.empty((log.items, dim), np.float32)))
        """(items, dim), of length 1."""

    def neighborhoods(self, count: int) -> Ids:
        """Each item's cluster, by spherical k-means."""
        points = self._smoothed(np.ascontiguousarray(self.directions[:, :_CLUSTER_DIM]))
        sample = points[self._random.permutation(len(points))[: count * _SAMPLES_PER_CLUSTER]]
        centers = sample[:count]
        for _ in range(_KMEANS_ROUNDS):
            centers = unit(Bags.singles(_nearest(sample, centers)).matrix(count).T @ sample)
        return _nearest(points, centers)

    def _smoothed(self, vectors: Floats) -> Floats:
        for _ in range(_ROUNDS):
            vectors = self._means @ vectors + _OWN_SHARE * vectors
            vectors -= vectors.mean(axis=0)
            vectors = unit(vectors)
        return vectors


def _nearest(points: Floats, centers: Floats) -> Ids:
    chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
    return np.concatenate([(chunk @ centers.T).argmax(axis=1) for chunk in chunks], dtype=np.int32)


class LocalNegatives:
    """Draws half of a block's negatives from all items, and half from its neighbourhood's answers."""

    def __init__(self, shares: Doubles, answers: csr_array, count: int) -> None:
        """`answers` is (neighbourhoods, items): how often each item answers a query from there."""
        local = count // 2 if answers.shape[0] > 1 else 0
        self._everywhere = Negatives(shares, count - local)
        items, counts = answers.indices.astype(np.int32), answers.data.astype(np.float64)
        rows = [slice(start, stop) for start, stop in pairwise(answers.indptr)] if local else []
        self._local = [(items[row], Negatives(counts[row] ** _FLATTENING, local)) for row in rows]

    def draw(self, neighborhood: int, random: np.random.Generator) -> tuple[Ids, Doubles]:
        """As `Negatives.draw`."""
        if not self._local:
            return self._everywhere.draw(random)
        items, local = self._local[neighborhood]
        here = items[local.keys(random)]
        return kernels.either_draw(self._everywhere.keys(random), self._everywhere.chances, here, items, local.chances)

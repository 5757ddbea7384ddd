"""Spherical k-means for an index's lists, in time that grows with the points and hardly with the clusters.

FAISS has k-means too, but compares each point with every centroid, on a BLAS that is a third as fast as NumPy's.
"""

from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Longs
from core.search.scan import best_columns, unit

_ROUNDS = 6
_BLOCK = 1024
_FEW_CLUSTERS = 640  # are all compared with each point
_REGIONS = 192
_SHORTLIST = 384
_SAMPLES_PER_REGION = 64


@dataclass(frozen=True, eq=False)
class Clusters:
    """Where there are many, a point finds its region first, and then the best of that region's shortlist."""

    centroids: Floats
    """(clusters, dim), of length 1."""
    regions: "Clusters | None" = None

    def assign(self, points: Floats, pool: Executor, in_region: Longs | None = None) -> Longs:
        """Each point's nearest cluster, or nearly. `in_region` saves finding the points' regions again."""
        if self.regions is None:
            blocks = np.split(points, range(_BLOCK, len(points), _BLOCK))
            return np.concatenate(list(pool.map(lambda block: (block @ self.centroids.T).argmax(axis=1), blocks)))
        shortlists = best_columns(self.regions.centroids @ self.centroids.T, _SHORTLIST)
        members = np.empty(len(points), np.int64)

        def assign_region(shortlist: Longs, places: Longs) -> None:
            centroids = self.centroids[shortlist]
            for some in np.split(places, range(_BLOCK, len(places), _BLOCK)):
                members[some] = shortlist[(points.take(some, axis=0) @ centroids.T).argmax(axis=1)]

        in_region = self.regions.assign(points, pool) if in_region is None else in_region
        list(pool.map(assign_region, shortlists, places_by_label(in_region)))
        return members


def spherical_kmeans(points: Floats, count: int, pool: Executor) -> Clusters:
    """Of unit vectors in random order."""
    regions = in_region = None
    if count > _FEW_CLUSTERS:
        regions = spherical_kmeans(points[: _REGIONS * _SAMPLES_PER_REGION], _REGIONS, pool)
        in_region = regions.assign(points, pool)
    clusters, ones = Clusters(points[:count].copy(), regions), np.ones(len(points), np.float32)
    for _ in range(_ROUNDS):
        members = clusters.assign(points, pool, in_region)
        sums = csr_array((ones, (members, np.arange(len(points)))), (count, len(points))) @ points
        used = sums.any(axis=1)
        clusters.centroids[used] = unit(sums[used])
    return clusters


def places_by_label(labels: Longs) -> list[Longs]:
    """For each label from 0 to the greatest, its places in order."""
    small = labels.astype(np.min_scalar_type(labels.max()))  # NumPy sorts 16 bits or fewer by radix
    return np.split(np.argsort(small, kind="stable"), np.bincount(labels).cumsum()[:-1])

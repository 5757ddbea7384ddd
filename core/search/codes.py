"""Compress unit vectors into a FAISS fast-scan index: clustered into lists, and two bits for each dimension."""

from concurrent.futures import Executor
from typing import Any

import faiss
import numpy as np

from core.arrays import Bytes, Floats, Longs
from core.search.clustering import places_by_label, spherical_kmeans
from core.search.scan import unit

# The four levels that best stand for a standard normal variable, and the borders between them (Max 1960). They do
# almost as well as trained two-dimensional codebooks, need no training, and encode with three comparisons.
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], np.float32)
_BORDERS = (_LEVELS[1:] + _LEVELS[:-1]) / 2

_SAMPLES_PER_LIST = 48
_BLOCK = 1024


def padded(vectors: Floats) -> Floats:
    """Add a zero column if need be: FAISS reads the dimensions in pairs."""
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


def compress(vectors: Floats, scales: Floats, lists: int, pool: Executor) -> Any:
    """A faiss.IndexIVFPQFastScan of the rows that have a direction. `scales` are their inverse lengths."""
    rows = np.flatnonzero(scales)
    chosen = np.random.default_rng(0).choice(rows, min(len(rows), lists * _SAMPLES_PER_LIST), replace=False)
    sample = unit(vectors[chosen])
    clusters = spherical_kmeans(sample, lists, pool)
    # A list's members lie nearer the origin than its unit centroid. Only a common factor keeps FAISS's list order.
    homes = clusters.centroids[clusters.assign(sample, pool)]
    shrinkage = np.vecdot(sample, homes).mean()
    centroids, spread = shrinkage * clusters.centroids, np.sqrt(np.square(sample - shrinkage * homes).mean(axis=0))
    members = clusters.assign(vectors, pool)[rows]

    def encode(start: int) -> Bytes:
        some = rows[start : start + _BLOCK]
        block = vectors[some]
        block *= scales[some, None]
        block -= centroids[members[start : start + _BLOCK]]
        return _codes(block, spread)

    codes = np.concatenate(list(pool.map(encode, range(0, len(rows), _BLOCK))))
    return _assemble(padded(centroids), padded(spread[None])[0], rows, members, codes)


def _codes(residuals: Floats, spread: Floats) -> Bytes:
    """Each value's level, four to a byte, the first in the lowest bits."""
    count, dim = residuals.shape
    levels = np.zeros((count, -(-dim // 4) * 4), np.uint8)
    for border in _BORDERS:
        levels[:, :dim] += residuals > border * spread
    fours = levels.view("<u4")
    codes: Bytes = (fours | fours >> 6 | fours >> 12 | fours >> 18).astype(np.uint8)
    return codes


def _assemble(centroids: Floats, spread: Floats, rows: Longs, members: Longs, codes: Bytes) -> Any:
    lists, dim = centroids.shape
    quantizer = faiss.IndexFlatIP(dim)
    quantizer.add(centroids)
    plain: Any = faiss.IndexIVFPQ(quantizer, dim, lists, dim // 2, 4, faiss.METRIC_INNER_PRODUCT)
    grid = np.column_stack([np.tile(_LEVELS, 4), np.repeat(_LEVELS, 4)])  # (16, 2): what each 4-bit code stands for
    faiss.copy_array_to_vector((grid * spread.reshape(-1, 1, 2)).ravel(), plain.pq.centroids)
    for number, places in enumerate(places_by_label(members)):
        list_rows, list_codes = rows[places], codes.take(places, axis=0)
        plain.invlists.add_entries(number, len(places), faiss.swig_ptr(list_rows), faiss.swig_ptr(list_codes))
    plain.is_trained, plain.ntotal = True, len(rows)
    compressed: Any = faiss.IndexIVFPQFastScan(plain)
    compressed.referenced_objects = [plain]  # it points into `plain` without owning it
    return compressed

"""Compress unit vectors into a FAISS fast-scan index: clustered into lists, and two bits for each dimension."""

from concurrent.futures import Executor
from typing import Any

import faiss
import numpy as np

from core.arrays import Bytes, Floats, Longs
from core.search.scan import unit

# The four levels that best stand for a standard normal variable, and the borders between them (Max 1960). They do
# almost as well as trained two-dimensional codebooks, need no training, and encode with three comparisons.
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], np.float32)
_BORDERS = (_LEVELS[1:] + _LEVELS[:-1]) / 2

_SAMPLES_PER_LIST = 48
_KMEANS_ROUNDS = 6
_BLOCK = 2048


def padded(vectors: Floats) -> Floats:
    """Add a zero column if need be: FAISS reads the dimensions in pairs."""
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


def compress(vectors: Floats, scales: Floats, lists: int, pool: Executor) -> Any:
    """A faiss.IndexIVFPQFastScan of the rows that have a direction. `scales` are their inverse lengths."""
    rows = np.flatnonzero(scales)
    chosen = np.random.default_rng(0).choice(rows, min(len(rows), lists * _SAMPLES_PER_LIST), replace=False)
    sample = padded(unit(vectors[chosen]))
    centroids = _spherical_kmeans(sample, lists, pool)
    # A list's members lie nearer the origin than its unit centroid. Only a common factor keeps FAISS's list order.
    members = _assign(sample, centroids, pool)
    centroids *= np.vecdot(sample, centroids[members]).mean()
    spread = np.sqrt(np.square(sample - centroids[members]).mean(axis=0))

    def encode(start: int) -> tuple[Longs, Bytes]:
        some = rows[start : start + _BLOCK]
        block = padded(vectors[some] * scales[some, None])
        members = (block @ centroids.T).argmax(axis=1)
        block -= centroids[members]
        return members, _codes(block, spread)

    members, codes = map(np.concatenate, zip(*pool.map(encode, range(0, len(rows), _BLOCK)), strict=True))
    return _assemble(centroids, spread, rows, members, codes)


def _assign(points: Floats, centroids: Floats, pool: Executor) -> Longs:
    blocks = np.split(points, range(_BLOCK, len(points), _BLOCK))
    return np.concatenate(list(pool.map(lambda block: (block @ centroids.T).argmax(axis=1), blocks)))


def _spherical_kmeans(points: Floats, count: int, pool: Executor) -> Floats:
    # FAISS has this too, but on its own BLAS, which is a third as fast as NumPy's.
    centroids = points[:count].copy()
    for _ in range(_KMEANS_ROUNDS):
        members = _assign(points, centroids, pool)
        order = np.argsort(members)
        used, starts = np.unique(members[order], return_index=True)
        centroids[used] = unit(np.array([group.sum(axis=0) for group in np.split(points[order], starts[1:])]))
    return centroids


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
    for number, places in enumerate(np.split(np.argsort(members), np.bincount(members).cumsum()[:-1])):
        list_rows, list_codes = rows[places], codes[places]
        plain.invlists.add_entries(number, len(places), faiss.swig_ptr(list_rows), faiss.swig_ptr(list_codes))
    plain.is_trained, plain.ntotal = True, len(rows)
    compressed: Any = faiss.IndexIVFPQFastScan(plain)
    compressed.referenced_objects = [plain]  # it points into `plain` without owning it
    return compressed

"""Search the compressed vectors for candidates, then rank those by their true cosines."""

from math import ceil
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np

from core.arrays import Floats, Longs
from core.search.codes import padded
from core.search.scan import Hits, Mask, best_of

CALIBRATED_K = 10


class FastScan:
    def __init__(self, compressed: Any, vectors: Floats, scales: Floats, probes: int = 1, candidates: int = 1) -> None:
        compressed.implem = 11  # a query at a time, into a reservoir: the fastest here, and the same for any batch
        self.compressed = compressed
        self.lists: int = compressed.nlist
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        self.scales = scales
        self.probes = probes
        """How many lists a query for the best ten reads."""
        self.candidates = candidates
        """How many of their rows it scores exactly."""

    @classmethod
    def open(cls, path: Path, vectors: Floats, scales: Floats, probes: int, candidates: int) -> Self:
        return cls(faiss.read_index(str(path)), vectors, scales, probes, candidates)

    def save(self, path: Path) -> None:
        # Through Python's file, so that a full disk is an ordinary OSError.
        path.write_bytes(faiss.serialize_index(self.compressed).data)

    def estimate(self, directions: Floats, probes: int, count: int, allowed: Mask | None = None) -> Longs:
        """(queries, count) rows by estimated cosine, best first, padded with -1."""
        faiss.omp_set_num_threads(1)  # for this thread only; callers spread batches over plain threads
        settings = faiss.SearchParametersIVF()
        settings.nprobe = min(probes, self.lists)
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            settings.sel = selector  # which keeps neither alive
        rows: Longs = self.compressed.search(padded(directions), count, params=settings)[1]
        return rows

    def search(self, directions: Floats, k: int, exclude: Longs | None, allowed: Mask | None = None) -> Hits:
        """As `scan.nearest`, for contiguous unit queries. The lists that it reads may hold fewer than k keys."""
        growth = max(1, k / CALIBRATED_K)  # more results reach further from the query
        probes = ceil(self.probes * growth**0.25)
        count = max(ceil(self.candidates * growth**0.6), 2 * k) + (0 if exclude is None else exclude.shape[1])
        if allowed is not None:
            # The allowed keys may all be far away: in any list, and with scores too close for the codes to tell apart.
            probes, count = self.lists, 3 * count
        rows = self.estimate(directions, probes, count, allowed)
        scores = np.empty(rows.shape, np.float32)
        pointers = [faiss.swig_ptr(array) for array in (scores, directions, self.vectors, rows)]
        faiss.fvec_inner_products_by_idx(*pointers, directions.shape[1], *rows.shape)  # type: ignore[attr-defined]
        scores *= self.scales[rows]
        scores[rows < 0] = -np.inf
        for column in () if exclude is None else exclude.T:
            scores[rows == column[:, None]] = -np.inf
        return best_of(rows, scores, k)

"""Search the compressed vectors for candidates, then rank those by their true cosines."""

from math import inf
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ids, Longs
from core.search.codes import padded
from core.search.scan import Hits, Mask, best_of, unit
from core.search.search_params import CALIBRATED_K, SearchParams

_STEEP_FALL = 0.15
_FEW_EXCLUDED = 64
_SELF_TEST_KEYS = 64


class FastScan:
    """Approximate search over FAISS's inverted lists of 4-bit codes."""

    def __init__(self, compressed: Any, vectors: Floats, scales: Floats) -> None:
        # FAISS can go query by query (11), which finds good candidates early and so rejects more, or list by list (13),
        # which fetches a list once for a whole batch. The second wins once the codes outgrow the CPU's cache.
        compressed.implem = 11 if vectors.size < 50_000_000 else 13
        self.compressed = compressed
        self.centroids: Floats = compressed.quantizer.reconstruct_n(0, compressed.nlist)
        self.vectors = np.ascontiguousarray(vectors, np.float32)
        self.scales = scales

    @classmethod
    def open(cls, path: Path, vectors: Floats, scales: Floats) -> Self:
        return cls(faiss.read_index(str(path)), vectors, scales)

    def save(self, path: Path) -> None:
        # Through Python's file, so that a full disk is an ordinary OSError.
        path.write_bytes(faiss.serialize_index(self.compressed).data)

    def homes(self) -> Ids:
        """The list that holds each row, or -1."""
        homes, lists = np.full(len(self.vectors), -1, np.int32), self.compressed.invlists
        for number in range(lists.nlist):
            if size := lists.list_size(number):
                homes[faiss.rev_swig_ptr(lists.get_ids(number), size)] = number
        return homes

    def self_test(self, params: SearchParams) -> None:
        """Raise unless some keys find themselves, with a cosine of 1, and a filter keeps others out.

        We use FAISS's C++ calls, which a release may change without any error: 1.12 misreads these very files.
        """
        keys = np.flatnonzero(self.scales)
        directions = unit(self.vectors[keys[:: len(keys) // _SELF_TEST_KEYS]])
        missed = ~np.isclose(self.search(params, directions, 1, None).scores, 1, atol=1e-4)
        allowed = np.resize([True, False], len(self.vectors))
        filtered = self.estimate(directions, 0, CALIBRATED_K, allowed)
        if missed.sum() > 1 or not allowed[filtered[filtered >= 0]].all():
            raise RuntimeError(f"FAISS {faiss.__version__} gives wrong results with this index.")

    def estimate(self, directions: Floats, probe_margin: float, count: int, allowed: Mask | None = None) -> Longs:
        """(queries, count) rows by estimated cosine, best first, padded with -1."""
        directions = padded(directions)
        closeness = directions @ self.centroids.T
        lists, closeness = _probed(closeness, probe_margin)
        faiss.omp_set_num_threads(1)  # for this thread only; callers spread batches over plain threads
        settings = faiss.SearchParametersIVF()
        settings.nprobe = lists.shape[1]
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            settings.sel = selector  # which keeps neither alive
        estimates, rows = np.empty((len(lists), count), np.float32), np.empty((len(lists), count), np.int64)
        queries, *arrays = _pointers(directions, lists, closeness, estimates, rows)
        self.compressed.search_preassigned_c(len(lists), queries, count, *arrays, False, settings)
        return rows

    def search(
        self, params: SearchParams, directions: Floats, k: int, exclude: Longs | None, allowed: Mask | None = None
    ) -> Hits:
        """As `scan.nearest`, for contiguous unit queries. The lists that it reads may hold fewer than k keys."""
        params = params.for_k(k)
        count = params.candidates + (0 if exclude is None else exclude.shape[1])
        if allowed is not None:
            # The allowed keys may all be far away: in any list, and with scores too close for the codes to tell apart.
            return self.ranked(directions, self.estimate(directions, inf, 3 * count, allowed), k, exclude)
        hits = self.ranked(directions, self.estimate(directions, params.probe_margin, count), k, exclude)
        # A steep fall after the tenth result means that the query's cluster has run out, and the rest may be anywhere.
        if k > CALIBRATED_K and (far := hits.scores[:, -1] < hits.scores[:, CALIBRATED_K - 1] - _STEEP_FALL).any():
            again, own = directions[far], None if exclude is None else exclude[far]
            hits.rows[far], hits.scores[far] = self.ranked(again, self.estimate(again, inf, 2 * count), k, own)
        return hits

    def ranked(self, directions: Floats, rows: Longs, k: int, exclude: Longs | None) -> Hits:
        """The best k of each query's candidate `rows`, by their true cosines."""
        scores = np.empty(rows.shape, np.float32)
        pointers = _pointers(scores, directions, self.vectors, rows)
        faiss.fvec_inner_products_by_idx(*pointers, directions.shape[1], *rows.shape)  # type: ignore[attr-defined]
        scores *= self.scales[rows]
        scores[rows < 0] = -np.inf
        if exclude is not None and exclude.size:
            scores[_among(rows, exclude)] = -np.inf
        return best_of(rows, scores, k)


def _probed(closeness: Floats, margin: float) -> tuple[Longs, Floats]:
    """Each query's lists within `margin` of its closest, in order and padded with -1; and their closeness."""
    least = closeness.max(axis=1, keepdims=True) - margin
    wanted = np.flatnonzero((closeness >= least).any(axis=0))
    lists = wanted[(-closeness[:, wanted]).argsort()]
    closeness = closeness[np.arange(len(lists))[:, None], lists]
    if len(lists) == 1:
        return lists, closeness
    lists[closeness < least] = -1  # which FAISS skips
    most = np.count_nonzero((lists >= 0).any(axis=0))
    return lists[:, :most].copy(), closeness[:, :most].copy()


def _among(rows: Longs, exclude: Longs) -> Mask:
    """Whether each of a query's rows is one of its `exclude`."""
    if exclude.shape[1] <= _FEW_EXCLUDED:
        return np.asarray((rows[:, None, :] == exclude[:, :, None]).any(axis=1))
    return np.array([np.isin(found, own) for found, own in zip(rows, exclude, strict=True)])


def _pointers(*arrays: NDArray[Any]) -> list[Any]:
    """For FAISS's C++ calls, which its Python wrappers do not offer with these arguments."""
    return [faiss.swig_ptr(array) for array in arrays]

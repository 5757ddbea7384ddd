"""The index that a version is searched through: an exact scan if it is small, or else a calibrated FAISS index."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from math import ceil, inf, isqrt
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from threadpoolctl import threadpool_limits

from core.arrays import Floats, Longs
from core.checksums import FileChecksum
from core.folders import map_array
from core.limits import usable_cores
from core.search.scan import GATHERED_SHARE, Hits, Mask, best_of, inverse_lengths, joined, nearest, unit
from core.search.search_params import STORED_BY_ALIAS, QueryKind, SearchParams

if TYPE_CHECKING:  # FAISS takes a while to import, and small models do without it
    from core.search.fastscan import FastScan

_Search = Callable[[Floats, int, Longs | None, Mask | None], Hits]

_SCALES = "index.scales.npy"
_CODES = "index.faiss"
INDEX_FILES = (_SCALES, _CODES)

# Up to this many keys, or this many numbers, a scan is about as fast as the index.
_SCANNED_KEYS = 10_000
_SCANNED_NUMBERS = 1_000_000
_QUERIES_PER_TASK = 64
_NUMBERS_PER_TASK = 400_000_000  # queries × keys × dim; less is not worth waking a thread for
# With a filter: the least share of keys for which an unfiltered search is tried first, and what that costs; and what
# copying the allowed rows costs, in queries. See `_scan_cost`.
_COMMON_SHARE = 0.1
_WIDE_SEARCH_COST = 0.4
_GATHER_COST = 16

_CORES = usable_cores()
_helpers = ThreadPoolExecutor(max(1, _CORES - 1), "search")

log = logging.getLogger(__name__)


class IndexInfo(BaseModel):
    """How a version is searched, and how well."""

    model_config = STORED_BY_ALIAS

    kind: Literal["exact", "ivf-fastscan"]
    recall: dict[QueryKind, float] = {"neighbors": 1.0, "analogies": 1.0}
    """The share of the exact top 10 that the index finds, on queries that it was not tuned with. A kind that has no
    `efforts` is scanned."""
    queries: int = 0
    """How many of each kind the recall was measured on."""
    lists: int = 0
    search_params: dict[QueryKind, SearchParams] = Field({}, alias="efforts")


def _is_small(keys: int, dim: int) -> bool:
    return keys <= _SCANNED_KEYS or keys * dim <= _SCANNED_NUMBERS


def build_index(vectors: Floats, folder: Path, samples: Mapping[QueryKind, Floats] | None = None) -> IndexInfo:
    """Write the index's files. They hold no copy of the vectors.

    `samples` are queries of the kinds that the version is made for. They take the place of analogies, which then scan.
    """
    samples = samples or {}
    kinds: list[QueryKind] = ["neighbors", *(samples or ["analogies"])]
    scanned = IndexInfo(kind="exact").recall | dict.fromkeys(kinds, 1.0)
    scales = inverse_lengths(vectors)
    np.save(folder / _SCALES, scales)
    keys = int(np.count_nonzero(scales))
    if _is_small(keys, vectors.shape[1]):
        return IndexInfo(kind="exact", recall=scanned)

    from core.search.calibration import calibrate
    from core.search.codes import compress
    from core.search.fastscan import FastScan

    lists = max(isqrt(keys) // 2, min(keys // 512, 2 * isqrt(keys)))
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_CORES) as pool:
        FastScan(compress(vectors, scales, lists, pool), vectors, scales).save(folder / _CODES)
        fast = FastScan.open(folder / _CODES, vectors, scales)  # what is measured is what will be served
        queries = min(512, max(256, 20_000_000 // keys))  # their exact answers are much of the time that indexing takes
        found = {kind: tuned for kind in kinds if (tuned := calibrate(fast, kind, queries, pool, samples.get(kind)))}
    if not found.keys() >= set(kinds) - samples.keys():
        (folder / _CODES).unlink()
        return IndexInfo(kind="exact", recall=scanned)
    params = {kind: calibration.params for kind, calibration in found.items()}
    recall = scanned | {kind: calibration.recall for kind, calibration in found.items()}
    return IndexInfo(kind="ivf-fastscan", recall=recall, queries=queries, lists=lists, search_params=params)


class StoredIndex(NamedTuple):
    """Where `build_index` wrote, and what the manifest says of it."""

    folder: Path
    info: IndexInfo
    checksums: Mapping[str, FileChecksum]


class VectorIndex:
    """Nearest-neighbour search in one version.

    All that its files hold derives from the vectors, so without them it gives the same answers, only more slowly.
    """

    def __init__(self, vectors: Floats, stored: StoredIndex | None = None) -> None:
        self.vectors = vectors
        self.info = stored.info if stored else IndexInfo(kind="exact")
        self._stored = stored

    @cached_property
    def scales(self) -> Floats:
        """The vectors' inverse lengths."""
        return map_array(path) if (path := self._intact_file(_SCALES)) else inverse_lengths(self.vectors)

    @cached_property
    def fast(self) -> "FastScan | None":
        """None if the version is scanned. FAISS copies the codes, a sixteenth of the vectors' size, into memory."""
        if self.info.kind == "exact" or not (path := self._intact_file(_CODES)):
            return None
        try:
            from core.search.fastscan import FastScan

            fast = FastScan.open(path, self.vectors, self.scales)
            fast.self_test(self.info.search_params["neighbors"])
        except Exception:  # another release of FAISS may fail in any way
            log.exception("FAISS cannot use %s. Searches are exact, and slower.", path)
            return None
        return fast

    def load(self) -> None:
        """Do now what the first search would wait for."""
        _ = self.scales, self.fast

    def search(
        self,
        queries: Floats,
        k: int,
        exclude: Longs | None = None,
        allowed: Mask | None = None,
        exact: bool = False,
        kind: QueryKind | None = None,
    ) -> Hits:
        """As `scan.nearest`: the scores are true cosines, and there are k results whenever k keys qualify.

        Queries of a known `kind` are searched as widely as it needs, and others as widely as any kind needs.
        """
        keys = len(self.vectors) if allowed is None else int(np.count_nonzero(allowed))
        wanted = k + (0 if exclude is None else exclude.shape[1])
        if exact or not len(queries) or not self.serves(wanted, keys, kind) or self.fast is None:
            return self._scan(queries, k, exclude, allowed)
        directions = unit(queries)
        params = self.info.search_params[kind] if kind else SearchParams.widest(self.info.search_params.values())
        fast = partial(self.fast.search, params)
        step = min(_QUERIES_PER_TASK, max(ceil(len(queries) / _CORES), ceil(_NUMBERS_PER_TASK / self.vectors.size)))

        def run(start: int) -> Hits:
            some = slice(start, start + step)
            own = None if exclude is None else exclude[some]
            return self._approximate(fast, directions[some], k, own, allowed)

        return joined(_shared_out(run, range(0, len(queries), step)))

    def serves(self, k: int, keys: int, kind: QueryKind | None = None) -> bool:
        """Whether the best k of so many allowed keys are found through the index, and not by a scan."""
        if kind and kind not in self.info.search_params:
            return False
        return not _is_small(keys, self.vectors.shape[1]) and k * 100 <= keys and self.fast is not None

    def _approximate(
        self, fast: _Search, directions: Floats, k: int, exclude: Longs | None, allowed: Mask | None
    ) -> Hits:
        def complete(hits: Hits, search: _Search) -> None:
            if hits.rows[:, -1].min() < 0:
                short = hits.rows[:, -1] < 0
                own = None if exclude is None else exclude[short]
                hits.rows[short], hits.scores[short] = search(directions[short], k, own, allowed)

        def filtered(some: Floats, k: int, own: Longs | None, allowed: Mask | None) -> Hits:
            return (self._scan if _scan_cost(share, len(some)) < 1 else fast)(some, k, own, allowed)

        share = 1 if allowed is None else int(np.count_nonzero(allowed)) / len(allowed)
        if allowed is None:
            hits = fast(directions, k, exclude, None)
        elif share < _COMMON_SHARE or _scan_cost(share, len(directions)) < _WIDE_SEARCH_COST:
            hits = filtered(directions, k, exclude, allowed)
        else:
            # Such a filter usually keeps k of the nearest few, which are much quicker to find. If it were random, this
            # many would be three standard deviations more than enough.
            rows, scores = fast(directions, ceil((k + 3 * (k * (1 - share)) ** 0.5) / share), exclude, None)
            hits = best_of(rows, np.where(allowed[rows], scores, -np.inf), k)
            complete(hits, filtered)
        complete(hits, self._scan)
        return hits

    def _intact_file(self, name: str) -> Path | None:
        if self._stored is None:
            return None
        if self._stored.checksums[name].matches(path := self._stored.folder / name):
            return path
        log.error("%s is missing or damaged. The vectors are read in its place.", path)
        return None

    def _scan(self, queries: Floats, k: int, exclude: Longs | None, allowed: Mask | None) -> Hits:
        return nearest(self.vectors, queries, k, exclude, allowed, self.scales, repeatable=True)


def _scan_cost(share: float, queries: int) -> float:
    """For each query, of scanning a `share` of the keys, where reading every code through a filter costs 1."""
    return share * (1 + _GATHER_COST / queries) if share < GATHERED_SHARE else inf


def _shared_out(run: Callable[[int], Hits], starts: range) -> list[Hits]:
    """The caller takes back whatever no helper has begun, so it never waits behind another caller's batch."""
    offered = [(start, _helpers.submit(run, start)) for start in reversed(starts[1:])]
    first = run(starts[0])
    rest = {start: run(start) for start, offer in reversed(offered) if offer.cancel()}
    return [first, *(rest.get(start) or offer.result() for start, offer in reversed(offered))]

"""Find the narrowest search that agrees with an exact scan, then measure its recall on other queries."""

from concurrent.futures import Executor
from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.search.analogy import offsets
from core.search.codes import padded
from core.search.fastscan import FastScan
from core.search.scan import Hits, Mask, joined, nearest, unit
from core.search.search_params import CALIBRATED_K, QueryKind, SearchParams

TARGETS: dict[QueryKind, float] = {"neighbors": 0.995, "analogies": 0.99, "recommend": 0.99, "search": 0.99}

# Of the misses that a target permits, the share that unread lists may cause, and the share for too few candidates.
# Then the share that a whole search may show, on all queries and on those about any key or about frequent keys alone.
# The rest is the margin for queries that the sample did not foresee.
_LIST_SHARE = 0.25
_CANDIDATE_SHARE = 0.15
_SEARCH_SHARE = 0.5
_HALF_SHARE = 0.65
# All kinds are tuned on equally many misses.
_TUNING_QUERIES: dict[QueryKind, int] = {"neighbors": 896, "analogies": 448, "recommend": 448, "search": 448}
_MANY_KEYS = 100_000
_EARLY_CANDIDATES, _DEEP_CANDIDATES = 200, 1600
_QUERIES_PER_TASK = 128
_FIRST_DEPTH = 640  # candidates; if that is not enough, the whole searches that follow will raise it
_FEWEST_EXAMPLES = 200
_ZIPF_OFFSET = 33  # a key's chance ∝ 1 / (its rank in the sample's half of the keys + this)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Queries of one kind, with their exact answers."""

    directions: Floats
    exclude: Longs
    truth: Hits

    def take(self, some: Longs) -> "_Sample":
        truth = Hits(self.truth.rows[some], self.truth.scores[some])
        return _Sample(self.directions[some], self.exclude[some], truth)


class Calibration(NamedTuple):
    params: SearchParams
    recall: float
    """On queries that had no part in choosing `params`."""


def calibrate(
    fast: FastScan, kind: QueryKind, queries: int, pool: Executor, examples: Floats | None = None
) -> Calibration | None:
    """Tune for one kind of query, and measure on so many `queries`. None if a scan would cost about as much.

    A kind whose queries are not made of keys comes with `examples` of them. With too few, it is scanned.
    """
    random = np.random.default_rng(0)
    keys = np.flatnonzero(fast.scales)
    for_tuning = random.random(len(keys)) < 0.5  # no key is asked about in both samples
    if examples is not None and len(examples := random.permutation(examples[examples.any(axis=1)])) < _FEWEST_EXAMPLES:
        return None

    def sample(is_tuning: bool, count: int) -> _Sample:
        if examples is None:
            directions, exclude = _draw(fast, kind, keys[for_tuning == is_tuning], count, random)
        else:
            directions = unit(examples[int(is_tuning) :: 2][:count])
            exclude = np.empty((len(directions), 0), np.int64)
        # The recall that is reported owes nothing to the index.
        answers = _deep_answers if is_tuning and len(keys) >= _MANY_KEYS else _exact_answers
        return _Sample(directions, exclude, answers(fast, directions, exclude, pool))

    tuning = sample(True, _TUNING_QUERIES[kind])
    permitted = 1 - TARGETS[kind]
    margin = _margin_needed(fast, tuning, permitted * _LIST_SHARE)
    candidates = _candidates_needed(fast, tuning, margin, permitted * _CANDIDATE_SHARE, pool)
    misses = np.ones(len(tuning.directions))
    while candidates <= len(fast.vectors) // 16:
        params = SearchParams(probe_margin=margin, candidates=candidates)
        again = np.flatnonzero(misses)  # a wider search finds what a narrower one did
        misses[again] = _misses(fast, tuning.take(again), params, pool)
        worse_half = max(misses[::2].mean(), misses[1::2].mean())
        if (excess := max(misses.mean() / _SEARCH_SHARE, worse_half / _HALF_SHARE) / permitted) <= 1:
            test = sample(False, queries)
            return Calibration(params, round(1 - float(_misses(fast, test, params, pool).mean()), 4))
        growth = min(4, max(1.3, float(excess) ** 0.5))
        margin, candidates = round(margin * growth**0.35 + 1e-3, 3), ceil(candidates * growth)
    return None


def _draw(
    fast: FastScan, kind: QueryKind, keys: Longs, count: int, random: np.random.Generator
) -> tuple[Floats, Longs]:
    """Queries and their own rows. Half ask about any key, and half about keys by Zipf's law, as people do."""
    places = random.random((count, 1 if kind == "neighbors" else 3))
    places[::2] *= len(keys)
    places[1::2] = ((len(keys) / _ZIPF_OFFSET + 1) ** places[1::2] - 1) * _ZIPF_OFFSET
    rows = keys[places.astype(np.int64)]
    directions = unit(fast.vectors[rows[:, 0]] if kind == "neighbors" else offsets(fast.vectors[rows]))
    return directions, rows


def _exact_answers(fast: FastScan, directions: Floats, exclude: Longs, pool: Executor) -> Hits:
    def scan(some: slice) -> Hits:
        return nearest(fast.vectors, directions[some], CALIBRATED_K, exclude[some], scales=fast.scales)

    return joined(list(pool.map(scan, _parts(len(directions)))))


def _deep_answers(fast: FastScan, directions: Floats, exclude: Longs, pool: Executor) -> Hits:
    """All but certainly the exact ones, from reading every code, which is several times quicker than a scan.

    If a query's best are all among its first candidates, no better key lies beyond its last. Any other is scanned.
    """

    def search(some: slice) -> tuple[Hits, Mask]:
        candidates = fast.estimate(directions[some], inf, _DEEP_CANDIDATES)
        hits = fast.ranked(directions[some], candidates, CALIBRATED_K, exclude[some])
        is_early = (hits.rows[:, :, None] == candidates[:, None, :_EARLY_CANDIDATES]).any(axis=2)
        return hits, is_early.all(axis=1)

    found, is_settled = zip(*pool.map(search, _parts(len(directions))), strict=True)
    hits = joined(found)
    if len(doubtful := np.flatnonzero(~np.concatenate(is_settled))):
        hits.rows[doubtful], hits.scores[doubtful] = _exact_answers(fast, directions[doubtful], exclude[doubtful], pool)
    return hits


def _parts(queries: int) -> list[slice]:
    return [slice(start, start + _QUERIES_PER_TASK) for start in range(0, queries, _QUERIES_PER_TASK)]


def _margin_needed(fast: FastScan, sample: _Sample, misses: float) -> float:
    closeness = padded(sample.directions) @ fast.centroids.T
    gaps = closeness.max(axis=1, keepdims=True) - np.take_along_axis(closeness, fast.homes()[sample.truth.rows], axis=1)
    return round(float(np.quantile(gaps, 1 - misses, method="higher")) + 1e-3, 3)


def _candidates_needed(fast: FastScan, sample: _Sample, margin: float, misses: float, pool: Executor) -> int:
    def places_of_truth(some: slice) -> Longs:
        candidates = fast.estimate(sample.directions[some], margin, _FIRST_DEPTH)
        return np.nonzero(candidates[:, None, :] == sample.truth.rows[some, :, None])[2]

    places = np.concatenate([[0], *pool.map(places_of_truth, _parts(len(sample.directions)))])
    return max(4 * CALIBRATED_K, int(np.quantile(places, 1 - misses, method="higher")) + 1)


def _misses(fast: FastScan, sample: _Sample, params: SearchParams, pool: Executor) -> Doubles:
    """The share of its exact answers that each query misses. By score, so that either of two tied keys is right."""

    def search(some: slice) -> Hits:
        return fast.search(params, sample.directions[some], CALIBRATED_K, sample.exclude[some])

    found = joined(list(pool.map(search, _parts(len(sample.directions)))))
    return np.asarray(np.mean(found.scores < sample.truth.scores[:, -1:] - 1e-6, axis=1))

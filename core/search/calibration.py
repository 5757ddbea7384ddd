"""Find the narrowest search that agrees with an exact scan, then measure its recall on other queries."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.search.analogy import offsets
from core.search.codes import padded
from core.search.fastscan import FastScan
from core.search.scan import Hits, nearest, unit
from core.search.search_params import CALIBRATED_K, QueryKind, SearchParams

TARGETS: dict[QueryKind, float] = {"neighbors": 0.995, "analogies": 0.99}

# Of the misses that a target permits, the share that unread lists may cause, and the share for too few candidates.
# Then the share that validation may show. The rest is the margin for queries that the sample did not foresee.
_LIST_SHARE = 0.2
_CANDIDATE_SHARE = 0.15
_VALIDATION_SHARE = 0.5
_ZIPF_OFFSET = 33  # a key's chance ∝ 1 / (its rank in the sample's third of the keys + this)


@dataclass(frozen=True, eq=False)
class _Sample:
    """Queries of one kind, with their exact answers."""

    directions: Floats
    exclude: Longs
    truth: Hits


class Calibration(NamedTuple):
    params: SearchParams
    recall: float
    """On queries that had no part in choosing `params`."""


def calibrate(fast: FastScan, kind: QueryKind, queries: int) -> Calibration | None:
    """Tune for one kind of query, and measure on so many `queries`. None if a scan would cost about as much."""
    random = np.random.default_rng(0)
    keys = np.flatnonzero(fast.scales)
    split = random.integers(3, size=len(keys))  # no key is asked about in two samples
    sizes = (3 * queries // 2, 2 * queries, queries)  # their exact answers are most of the time that indexing takes
    tuning, validation, test = (_draw(fast, kind, keys[split == at], size, random) for at, size in enumerate(sizes))
    permitted = 1 - TARGETS[kind]
    margin = _margin_needed(fast, tuning, permitted * _LIST_SHARE)
    candidates = _candidates_needed(fast, tuning, margin, permitted * _CANDIDATE_SHARE)
    while candidates <= len(fast.vectors) // 16:
        params = SearchParams(probe_margin=margin, candidates=candidates)
        if (excess := (1 - _recall(fast, validation, params)) / (permitted * _VALIDATION_SHARE)) <= 1:
            return Calibration(params, _recall(fast, test, params))
        growth = min(4, max(1.3, excess**0.5))
        margin, candidates = round(margin * growth**0.35 + 1e-3, 3), ceil(candidates * growth)
    return None


def _draw(fast: FastScan, kind: QueryKind, keys: Longs, count: int, random: np.random.Generator) -> _Sample:
    """Half ask about any key, and half about keys by Zipf's law: people ask about frequent keys, which are harder."""
    places = random.random((count, 1 if kind == "neighbors" else 3))
    places[::2] *= len(keys)
    places[1::2] = ((len(keys) / _ZIPF_OFFSET + 1) ** places[1::2] - 1) * _ZIPF_OFFSET
    rows = keys[places.astype(np.int64)]
    directions = unit(fast.vectors[rows[:, 0]] if kind == "neighbors" else offsets(fast.vectors[rows]))
    return _Sample(directions, rows, nearest(fast.vectors, directions, CALIBRATED_K, rows, scales=fast.scales))


def _margin_needed(fast: FastScan, sample: _Sample, misses: float) -> float:
    homes = (padded(fast.vectors[sample.truth.rows.ravel()]) @ fast.centroids.T).argmax(axis=1)
    closeness = padded(sample.directions) @ fast.centroids.T
    gaps = closeness.max(axis=1, keepdims=True) - np.take_along_axis(closeness, homes.reshape(-1, CALIBRATED_K), axis=1)
    return round(float(np.quantile(gaps, 1 - misses, method="higher")) + 1e-3, 3)


def _candidates_needed(fast: FastScan, sample: _Sample, margin: float, misses: float) -> int:
    """If this depth is not enough, validation will raise it."""
    candidates = fast.estimate(sample.directions, margin, 640)
    places = np.nonzero(candidates[:, None, :] == sample.truth.rows[:, :, None])[2]
    return max(4 * CALIBRATED_K, int(np.quantile(np.append(places, 0), 1 - misses, method="higher")) + 1)


def _recall(fast: FastScan, sample: _Sample, params: SearchParams) -> float:
    """By score, so that either of two tied keys is right."""
    found = fast.search(params, sample.directions, CALIBRATED_K, sample.exclude)
    return round(float(np.mean(found.scores >= sample.truth.scores[:, -1:] - 1e-6)), 4)

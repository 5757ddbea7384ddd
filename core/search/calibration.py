"""Find the least effort at which the index agrees with exact search, then measure it on other queries."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from core.arrays import Floats, Longs
from core.search.analogy import offsets
from core.search.codes import padded
from core.search.effort import CALIBRATED_K, Effort, Kind
from core.search.fastscan import FastScan
from core.search.scan import Hits, nearest, unit

TARGETS: dict[Kind, float] = {"neighbors": 0.995, "analogies": 0.99}

# Of the misses that a target permits, the share that unread lists may cause, and the share for too few candidates.
# Then the share that the measurement may show. The rest is the margin for queries that the sample did not foresee.
_LIST_SHARE = 0.2
_CANDIDATE_SHARE = 0.15
_MEASURED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class _Sample:
    """Queries of one kind, with their exact answers."""

    directions: Floats
    exclude: Longs
    truth: Hits


def calibrate(index: FastScan, kind: Kind, queries: int) -> tuple[Effort, float] | None:
    """The effort for one kind of query and its recall, or None if a scan would cost about as much."""
    tuning, checking = (_draw(index, kind, queries, seed) for seed in (0, 1))
    permitted = 1 - TARGETS[kind]
    reach = _reach_needed(index, tuning, permitted * _LIST_SHARE)
    effort = Effort(reach=reach, candidates=_candidates_needed(index, tuning, reach, permitted * _CANDIDATE_SHARE))
    while effort.candidates <= len(index.vectors) // 16:
        recall = _recall(index, checking, effort)
        if (excess := (1 - recall) / (permitted * _MEASURED_SHARE)) <= 1:
            return effort, recall
        growth = min(4, max(1.3, excess**0.5))
        effort = Effort(reach=round(effort.reach * growth**0.35 + 1e-3, 3), candidates=ceil(effort.candidates * growth))
    return None


def _draw(index: FastScan, kind: Kind, count: int, seed: int) -> _Sample:
    """Half ask about any key, and half about keys by Zipf's law: people ask about frequent keys, which are harder."""
    random = np.random.default_rng(seed)
    keys = np.flatnonzero(index.scales)
    places = random.random((count, 1 if kind == "neighbors" else 3))
    places[::2] *= len(keys)
    places[1::2] = (len(keys) / 100 + 1) ** places[1::2] * 100 - 100  # density ∝ 1 / (rank + 100)
    rows = keys[places.astype(np.int64)]
    directions = unit(index.vectors[rows[:, 0]] if kind == "neighbors" else offsets(index.vectors[rows]))
    return _Sample(directions, rows, nearest(index.vectors, directions, CALIBRATED_K, rows, scales=index.scales))


def _reach_needed(index: FastScan, sample: _Sample, misses: float) -> float:
    homes = (padded(index.vectors[sample.truth.rows.ravel()]) @ index.centroids.T).argmax(axis=1)
    closeness = padded(sample.directions) @ index.centroids.T
    gaps = closeness.max(axis=1, keepdims=True) - np.take_along_axis(closeness, homes.reshape(-1, CALIBRATED_K), axis=1)
    return round(float(np.quantile(gaps, 1 - misses, method="higher")) + 1e-3, 3)


def _candidates_needed(index: FastScan, sample: _Sample, reach: float, misses: float) -> int:
    """If this depth is not enough, the measurement that follows will raise it."""
    candidates = index.estimate(sample.directions, reach, 640)
    places = np.nonzero(candidates[:, None, :] == sample.truth.rows[:, :, None])[2]
    return max(4 * CALIBRATED_K, int(np.quantile(np.append(places, 0), 1 - misses, method="higher")) + 1)


def _recall(index: FastScan, sample: _Sample, effort: Effort) -> float:
    """By score, so that either of two tied keys is right."""
    found = index.search(effort, sample.directions, CALIBRATED_K, sample.exclude)
    return round(float(np.mean(found.scores >= sample.truth.scores[:, -1:] - 1e-6)), 4)

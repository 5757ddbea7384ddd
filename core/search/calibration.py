"""Find the least effort at which the index agrees with exact search, then measure it on other queries."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from core.arrays import Floats, Longs
from core.search.analogy import offsets
from core.search.codes import padded
from core.search.fastscan import CALIBRATED_K, FastScan
from core.search.scan import Hits, nearest, unit

TARGETS = {"neighbors": 0.995, "analogies": 0.99}

# Of the misses that a target permits, the share that unread lists may cause, and the share for too few candidates.
# Then the share that the measurement may show. The rest is the margin for queries that the sample did not foresee.
_LIST_SHARE = 0.25
_CANDIDATE_SHARE = 0.2
_MEASURED_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class _Sample:
    """Queries of one kind, with their exact answers."""

    kind: str
    directions: Floats
    exclude: Longs
    truth: Hits


def calibrate(index: FastScan, queries: int, pool: Executor) -> dict[str, float] | None:
    """Set the index's reach and candidates. Returns its recall, or None if a scan would cost about as much."""
    kinds = [*TARGETS, *TARGETS]
    samples = list(pool.map(lambda seed: _draw(index, kinds[seed], queries, seed), range(len(kinds))))
    tuning, checking = samples[: len(TARGETS)], samples[len(TARGETS) :]
    index.reach = max(pool.map(partial(_reach_needed, index), tuning))
    index.candidates = max(pool.map(partial(_candidates_needed, index), tuning))
    while index.candidates <= len(index.vectors) // 16:
        recall = dict(zip(TARGETS, pool.map(partial(_recall, index), checking), strict=True))
        if all(1 - recall[kind] <= _MEASURED_SHARE * (1 - target) for kind, target in TARGETS.items()):
            return recall
        index.reach = round(index.reach * 1.1 + 1e-3, 3)
        index.candidates = ceil(index.candidates * 1.5)
    return None


def _draw(index: FastScan, kind: str, count: int, seed: int) -> _Sample:
    """Half ask about any key, and half about keys by Zipf's law: people ask about frequent keys, which are harder."""
    random = np.random.default_rng(seed)
    keys = np.flatnonzero(index.scales)
    places = random.random((count, 1 if kind == "neighbors" else 3))
    places[::2] *= len(keys)
    places[1::2] = (len(keys) / 100 + 1) ** places[1::2] * 100 - 100  # density ∝ 1 / (rank + 100)
    rows = keys[places.astype(np.int64)]
    directions = unit(index.vectors[rows[:, 0]] if kind == "neighbors" else offsets(index.vectors[rows]))
    return _Sample(kind, directions, rows, nearest(index.vectors, directions, CALIBRATED_K, rows, scales=index.scales))


def _reach_needed(index: FastScan, sample: _Sample) -> float:
    homes = (padded(index.vectors[sample.truth.rows.ravel()]) @ index.centroids.T).argmax(axis=1)
    closeness = padded(sample.directions) @ index.centroids.T
    gaps = closeness.max(axis=1, keepdims=True) - np.take_along_axis(closeness, homes.reshape(-1, CALIBRATED_K), axis=1)
    return round(float(np.quantile(gaps, 1 - (1 - TARGETS[sample.kind]) * _LIST_SHARE, method="higher")) + 1e-3, 3)


def _candidates_needed(index: FastScan, sample: _Sample) -> int:
    """If this depth is not enough, the measurement that follows will raise it."""
    candidates = index.estimate(sample.directions, index.reach, 640)
    places = np.nonzero(candidates[:, None, :] == sample.truth.rows[:, :, None])[2]
    share = 1 - (1 - TARGETS[sample.kind]) * _CANDIDATE_SHARE
    return max(4 * CALIBRATED_K, int(np.quantile(np.append(places, 0), share, method="higher")) + 1)


def _recall(index: FastScan, sample: _Sample) -> float:
    """By score, so that either of two tied keys is right."""
    found = index.search(sample.directions, CALIBRATED_K, sample.exclude)
    return round(float(np.mean(found.scores >= sample.truth.scores[:, -1:] - 1e-6)), 4)

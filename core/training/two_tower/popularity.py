"""How popular items are, over a whole log and lately."""

import numpy as np

from core.arrays import Doubles
from core.training.two_tower.log import Log
from core.training.two_tower.recommender import Popularity
from core.training.two_tower.start import Start

_RECENT = 1 / 40  # of the log's span: the half-life of "lately"
_SMOOTHING = 0.25  # of the mean count, added to both counts in a trend


def popularity_of(log: Log, half_life: float | None, start: Start | None = None) -> Popularity:
    """Of the log's events, and of those that `start` was trained on."""
    span = max(log.span, start.base.popularity.span if start else 0)
    counts, recent = log.counts(half_life), log.counts(_RECENT * span)
    if start:
        counts[start.rows] += start.fading(log, half_life) * start.base.popularity.counts
        recent[start.rows] += start.fading(log, _RECENT * span) * start.base.popularity.recent
    return Popularity(counts, recent, None if log.times is None else float(log.times.max()), span)


def trends(popularity: Popularity) -> Doubles:
    """For each item, its share of recent events over its share of all."""
    counts, recent = popularity.counts, popularity.recent
    smoothing = _SMOOTHING / np.count_nonzero(counts)
    return np.asarray((recent / recent.sum() + smoothing) / (counts / counts.sum() + smoothing))

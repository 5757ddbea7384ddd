"""Training a recommender with no settings: choose them on held-out rows, and then train on all rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from core.errors import Invalid
from core.progress import Report, ignore
from core.training.two_tower.defaults import SMALLEST_DIM, default_settings, solvers_for
from core.training.two_tower.features import Features
from core.training.two_tower.holding_out import hold_out, shape_of
from core.training.two_tower.log import Log, Shape
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.repeats import fit_repeats
from core.training.two_tower.search import Search
from core.training.two_tower.settings import Settings
from core.training.two_tower.solvers import memory_needed, train, with_unseen_items
from core.training.two_tower.start import Start

if TYPE_CHECKING:
    from core.training.train import Checkpoints


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Recommender
    settings: Settings
    losses: list[float]
    trials: list[tuple[Settings, float]]
    """All that was scored on held-out rows, with its NDCG at 50."""


def fit(
    log: Log,
    features: Features | None = None,
    given: Mapping[str, Any] | None = None,
    start: Start | None = None,
    report: Report = ignore,
    *,
    rehearsed: Callable[[Recommender, Log, Shape], None] | None = None,
    like: Settings | None = None,
    memory: int | None = None,
    checkpoints: "Checkpoints | None" = None,
) -> Fitted:
    """A recommender for the whole log.

    `given` holds fields of `Settings`, which are then not chosen. Going on from `start` keeps its settings.
    `rehearsed` is shown the chosen model as it was without the held-out rows, and the log that it saw. Those rows are
    the end of each line. It is not called for a log that is too small to spare a question.
    `like` are an earlier model's settings. Its solver and dim are kept while they suit, so that the two can be aligned.
    `memory` is the bytes that chosen settings may need. `checkpoints` are for the last run.
    """
    given = (vars(start.settings) if start else {}) | dict(given or {})
    if start and (given["solver"], given["dim"]) != (start.settings.solver, start.settings.dim):
        raise Invalid("cannot_continue", "This version cannot be continued: solver and dim cannot change.")
    if not log.has_pairs:
        message = f"None of the log's {log.lines.size:,} lines holds two different items, so there is nothing to learn."
        raise Invalid("no_pairs", message, tokens=len(log), lines=log.lines.size)
    features = features if features and len(features.names) else None
    random, room = np.random.default_rng(given.get("seed", 1)), memory or np.inf
    with threadpool_limits(given.get("threads", 1), "blas"):
        shape = given.get("shape") or shape_of(log)
        if like and like.shape == shape and given.keys().isdisjoint({"solver", "dim"}):
            outgrown = default_settings(log, like.solver, shape).dim > 2 * like.dim
            if not outgrown and memory_needed(log, features, like) <= room:
                given |= {"solver": like.solver, "dim": like.dim}
        # Each question is scored against every item, so a large catalog is asked fewer.
        kept, questions = hold_out(log, shape, int(np.clip(3e8 / log.items, 1000, 5000)), random)
        search = Search(kept, questions, features, set(given), start, room, report)
        settings, model = search.choose(_candidates(log, features, shape, given, room))
        repeats = fit_repeats(model, questions) if model else None
        if repeats is None and start:
            repeats = start.base.repeats
        if model and rehearsed:
            rehearsed(with_unseen_items(replace(model, repeats=repeats)), kept, shape)
        trials = search.trials
        del search, model, kept  # they are as large as what comes next
        model, losses = train(log, features, settings, start, report, checkpoints)
    return Fitted(replace(model, repeats=repeats), settings, losses, trials)


def _candidates(
    log: Log, features: Features | None, shape: Shape, given: Mapping[str, Any], memory: float
) -> list[Settings]:
    """The settings to start from, for each solver that suits the log and fits in memory."""
    candidates = []
    for solver in [given["solver"]] if "solver" in given else solvers_for(log, shape):
        settings = replace(default_settings(log, solver, shape), **given)
        while "dim" not in given and settings.dim > SMALLEST_DIM and memory_needed(log, features, settings) > memory:
            settings = replace(settings, dim=settings.dim // 2)
        candidates.append(settings)
    fitting = [settings for settings in candidates if memory_needed(log, features, settings) <= memory]
    return fitting or [min(candidates, key=lambda settings: memory_needed(log, features, settings))]

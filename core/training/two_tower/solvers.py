"""The ways to fit a recommender, and one run with given settings."""

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from core.arrays import Floats
from core.progress import Progress, Report, Tick, ignore
from core.training.two_tower.features import Features
from core.training.two_tower.least_squares import LeastSquaresSolver, regress_features
from core.training.two_tower.log import Log
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.settings import Settings, SolverName
from core.training.two_tower.softmax import SoftmaxSolver
from core.training.two_tower.start import Start

if TYPE_CHECKING:
    from core.training.train import Checkpoints

_COMPOSED_AT_ONCE = 1024  # items


class Solver(Protocol):
    """`state` and `run` are a `Trainer`'s."""

    state: dict[str, Floats]

    def __init__(self, log: Log, features: Features | None, settings: Settings, start: Start | None = None) -> None: ...

    @staticmethod
    def epoch_seconds(log: Log, features: Features | None, settings: Settings) -> float:
        """Roughly, on one core with AVX2."""

    @staticmethod
    def memory_needed(items: int, events: int, features: int, settings: Settings) -> int:
        """Bytes, estimated before anything is allocated."""

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]: ...

    def result(self, trend: float, decay: float) -> Recommender:
        """The model so far, with the two settings that need no training. Training can go on afterwards."""


SOLVERS: dict[SolverName, type[Solver]] = {"softmax": SoftmaxSolver, "least-squares": LeastSquaresSolver}


def memory_needed(log: Log, features: Features | None, settings: Settings) -> int:
    return SOLVERS[settings.solver].memory_needed(log.items, len(log), len(features.names) if features else 0, settings)


def train(
    log: Log,
    features: Features | None,
    settings: Settings,
    start: Start | None = None,
    report: Report = ignore,
    checkpoints: "Checkpoints | None" = None,
) -> tuple[Recommender, list[float]]:
    """One run on the whole log, and each epoch's loss."""
    solver = SOLVERS[settings.solver](log.in_pieces(), features, settings, start)
    losses = checkpoints.restore(solver.state) if checkpoints else []

    def tick(share: float) -> None:
        report(Progress(stage="training", percent=100 * (len(losses) + share) / settings.epochs, losses=losses))

    for epoch in range(len(losses), settings.epochs):
        loss, examples = solver.run(epoch, epoch + 1, tick)
        losses.append(loss / max(examples, 1e-9))
        if checkpoints and len(losses) < settings.epochs:
            checkpoints.offer(solver.state, losses)
    model = solver.result(settings.trend, settings.decay)
    del solver
    return with_unseen_items(model, lambda _: tick(0)), losses


def with_unseen_items(model: Recommender, tick: Tick = lambda _: None) -> Recommender:
    """A solver's result, made whole in place: items with no event get their vectors from their features."""
    unseen = np.flatnonzero(model.popularity.counts == 0)
    model.answers[unseen] = model.queries[unseen] = 0
    if (features := model.features) is None:
        return model
    if model.feature_rows is None:
        model = replace(model, feature_rows=regress_features(model))
    for first in range(0, len(unseen), _COMPOSED_AT_ONCE):
        some = unseen[first : first + _COMPOSED_AT_ONCE]
        model.answers[some], model.queries[some] = model.compose(features.items.take(some))
        tick(first / len(unseen))
    return model

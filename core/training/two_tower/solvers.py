"""The ways to fit a recommender, and one run with given settings."""

from dataclasses import replace
from typing import Protocol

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


def train(
    log: Log, features: Features | None, settings: Settings, start: Start | None = None, report: Report = ignore
) -> tuple[Recommender, list[float]]:
    """One run on the whole log, and each epoch's loss. Items with no event get their vectors from their features."""
    solver = SOLVERS[settings.solver](log, features, settings, start)
    losses: list[float] = []

    def tick(share: float) -> None:
        report(Progress(stage="training", percent=100 * (len(losses) + share) / settings.epochs, losses=losses))

    for epoch in range(settings.epochs):
        loss, examples = solver.run(epoch, epoch + 1, tick)
        losses.append(loss / max(examples, 1e-9))
    model = solver.result(settings.trend, settings.decay)
    del solver
    if features and model.feature_rows is None:
        model = replace(model, feature_rows=regress_features(model))
    unseen = np.flatnonzero(model.popularity.counts == 0)
    model.answers[unseen] = model.queries[unseen] = 0
    for first in range(0, len(unseen) if features else 0, 1024):
        assert features is not None
        some = unseen[first : first + 1024]
        model.answers[some], model.queries[some] = model.compose(features.items.take(some))
        tick(0)
    return model, losses

"""Training a recommender with no settings: try some on held-out rows, score the best, and train it on all rows.

Work is planned by estimates that follow from the log's size, never by the clock, so a seed decides the result.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from core.arrays import Doubles, Floats
from core.errors import Invalid
from core.progress import Progress, Report, ignore
from core.training.two_tower.features import Features
from core.training.two_tower.log import Log, Questions, Shape, hold_out
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.repeats import fit_repeats
from core.training.two_tower.scoring import Score, bestsellers, gains, item_knn, model_scorer, ranks_of
from core.training.two_tower.settings import Settings, SolverName
from core.training.two_tower.solvers import SOLVERS, Solver, train
from core.training.two_tower.start import Start

_DEPTH = 50  # settings are compared by NDCG this deep, which wavers less than at 10
_FEWEST_QUESTIONS = 100  # to choose by
_STOPS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)  # the numbers of epochs that a softmax is scored at
_ROUNDS = 14  # of least squares
_SMALL_LOG = 50_000  # events
_LARGE_CATALOG = 250_000  # items
_TRIALS, _LONGEST_TRIAL = 0.5, 0.3  # shares of the budget
_HOPELESS = 0.9  # of another solver's score, after a short run
_STILL_RISING = 1.005
_MOST_NEGATIVES = 1024


class HeldOut(NamedTuple):
    """Scores at 10 on the rows that were held out, for answers that were new to their history."""

    questions: int
    model: Score
    bestsellers: Score
    item_knn: Score
    repeat_share: float
    """Of all held-out answers, those that were in their history."""


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Recommender
    settings: Settings
    losses: list[float]
    held_out: HeldOut | None
    """None for a log that is too small to spare a question."""
    trials: list[tuple[Settings, float]]
    """All that was scored, with its NDCG at 50."""


def fit(
    log: Log,
    features: Features | None = None,
    given: Mapping[str, Any] | None = None,
    start: Start | None = None,
    report: Report = ignore,
) -> Fitted:
    """`given` holds fields of `Settings`, which are then not chosen. Going on from `start` keeps its settings."""
    given = (vars(start.settings) if start else {}) | dict(given or {})
    if start and (given["solver"], given["dim"]) != (start.settings.solver, start.settings.dim):
        raise Invalid("cannot_continue", "This version cannot be continued: solver and dim cannot change.")
    if not _has_pairs(log):
        message = f"None of the log's {log.lines.size:,} lines holds two different items, so there is nothing to learn."
        raise Invalid("no_pairs", message, tokens=len(log), lines=log.lines.size)
    features = features if features and len(features.names) else None
    with threadpool_limits(given.get("threads", 1), "blas"):
        search = _Search(log, features, given, start, report)
        settings = search.choose()
        held_out, repeats = search.judge()
        trials = search.trials
        del search  # its model is as large as the next
        model, losses = train(log, features, settings, start, report)
    if repeats is None and start:
        repeats = start.base.repeats
    return Fitted(replace(model, repeats=repeats), settings, losses, held_out, trials)


def _has_pairs(log: Log) -> bool:
    return bool((log.follows & log.first_time).any())


def _budget(log: Log) -> float:
    """Seconds of one core that all training may take: 17 for 150,000 events, 320 for 10 million."""
    return 17 * float(max(1, len(log) / 150_000) ** 0.7)


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(np.clip(2 ** np.ceil(np.log2(max(near, 1))), least, most))


def _defaults(log: Log, solver: SolverName, shape: Shape) -> Settings:
    half_life = log.span / 3 or None
    if solver == "least-squares":
        dim = min(_power_of_two(log.items / 4, 32, 1024), _power_of_two(8e6 / log.items, 64, 1024))
        return Settings(solver, shape, dim, _ROUNDS, half_life, ridge=5.0 if shape == "visits" else 0.5)
    dim = _power_of_two(log.items / 8, 32, 128 if log.items <= _LARGE_CATALOG else 64)
    if shape != "sequence":
        return Settings(solver, shape, dim, 8, half_life, temperature=0.06, dropout=0.1)
    if log.first_time.mean() < 0.95:  # people go back and forth, so order says little about direction
        return Settings(solver, shape, dim, 8, half_life, temperature=0.06, side=0.0)
    return Settings(solver, shape, dim, 8, half_life)


def _alternatives(settings: Settings) -> list[dict[str, Any]]:
    """Changes worth trying, the likeliest to matter first."""
    if settings.solver == "least-squares":
        return [{"ridge": settings.ridge * 4}, {"half_life": None}]
    return [
        {"side": 0.0 if settings.side else 0.6},
        {"temperature": settings.temperature * 0.75},
        {"temperature": settings.temperature * 1.5},
        {"half_life": None},
        {"dropout": 0.4},
        {"dim": 2 * settings.dim},
    ]


@dataclass(eq=False)
class _Trial:
    settings: Settings
    solver: Solver
    gains: Doubles
    """For each question."""

    def beats(self, other: "_Trial") -> bool:
        """By more than the standard error, so that settings do not flip from night to night."""
        lead = self.gains - other.gains
        return bool(lead.mean() > lead.std() / np.sqrt(len(lead)))


class _Search:
    def __init__(
        self, log: Log, features: Features | None, given: Mapping[str, Any], start: Start | None, report: Report
    ) -> None:
        self._features, self._given, self._start, self._report = features, given, start, report
        self._whole, self._budget, self._spent = log, _budget(log), 0.0
        self._shape: Shape = given.get("shape") or log.shape() or self._shape_without_times()
        self._log, self._questions = self._split(self._shape)
        self._new = self._questions.take(np.flatnonzero(~self._questions.repeated()))
        self._model: Recommender | None = None
        self.trials: list[tuple[Settings, float]] = []

    def choose(self) -> Settings:
        """The settings for the whole log."""
        candidates = [replace(_defaults(self._whole, solver, self._shape), **self._given) for solver in self._solvers()]
        if not (len(self._new.answers) and _has_pairs(self._log)):
            return candidates[0]
        if len(self._new.answers) < _FEWEST_QUESTIONS:
            self._keep(self._begin(candidates[0], candidates[0].epochs))
            return candidates[0]
        best = self._tune(candidates[0])
        for settings in candidates[1:]:
            if (trial := self._tune(settings, rival=best)).beats(best):
                best = trial
        self._keep(best)
        return self._spend_the_rest(best.settings)

    def judge(self) -> tuple[HeldOut | None, Floats | None]:
        """The scores of the chosen settings, and their `Recommender.repeats`."""
        if (model := self._model) is None:
            return None, None
        knn = item_knn(self._log, self._new.histories, decay=1.0 if self._shape == "sequence" else 0.0)
        scorers = model_scorer(model), bestsellers(model.popularity.recent), knn
        ours, popular, near = (Score.of(ranks_of(scorer, self._new, self._log.items), 10) for scorer in scorers)
        repeat_share = float(self._questions.repeated().mean())
        return HeldOut(len(self._new.answers), ours, popular, near, repeat_share), fit_repeats(model, self._questions)

    def _split(self, shape: Shape) -> tuple[Log, Questions]:
        most = int(np.clip(3e8 / self._whole.items, 1000, 5000))
        return hold_out(self._whole, shape, most, np.random.default_rng(self._given.get("seed", 1)))

    def _shape_without_times(self) -> Shape:
        """Lines are baskets if they repeat no item, and their last event follows from the latest no better than all."""
        if self._whole.first_time.mean() < 0.99:
            return "sequence"
        log, questions = self._split("sequence")
        if not len(questions.answers):
            return "sequence"
        knn = item_knn(log, questions.histories, decay=1.0)
        latest, flat = (
            gains(ranks_of(knn, questions._replace(ordered=ordered), log.items), _DEPTH) for ordered in (True, False)
        )
        return "sequence" if latest.mean() > flat.mean() else "basket"

    def _solvers(self) -> list[SolverName]:
        if "solver" in self._given:
            return [self._given["solver"]]
        if self._whole.items > _LARGE_CATALOG:
            return ["softmax"]
        if self._shape != "sequence":
            return ["least-squares", "softmax"]
        return ["softmax", "least-squares"] if len(self._whole) < _SMALL_LOG else ["softmax"]

    def _tune(self, settings: Settings, rival: _Trial | None = None) -> _Trial:
        """The best that the budget finds for one solver: first its settings, in short runs, and then its epochs."""
        first, *later = self._stops(settings)
        best = self._begin(settings, first)
        if rival and best.gains.mean() < _HOPELESS * rival.gains.mean():
            return best
        reserve = self._seconds(settings) * first * bool(later)
        for change in _alternatives(settings) if self._log.items <= _LARGE_CATALOG else []:  # two must fit in memory
            other = replace(best.settings, **change)
            affordable = self._spent + self._seconds(other) * first + reserve <= _TRIALS * self._budget
            if affordable and other != best.settings and change.keys().isdisjoint(self._given):
                trial = self._begin(other, first)
                best = trial if trial.beats(best) else best
        for stop in later:
            earlier, best = best, self._go_on(best.solver, best.settings, stop)
            if best.gains.mean() < earlier.gains.mean():
                best.settings = earlier.settings
            if best.gains.mean() < _STILL_RISING * earlier.gains.mean():
                break
        if self._log.times is not None:
            best = self._climb(best, "trend", (0.25, 0.5, 1.0, 1.5))
        if self._shape != "basket" and (settings.solver, self._shape) != ("softmax", "sequence"):
            best = self._climb(self._climb(best, "decay", (0.6, 1.0, 1.5)), "decay", (0.0,))
        return best

    def _stops(self, settings: Settings) -> list[int]:
        """The numbers of epochs to score a run at."""
        if settings.solver != "softmax" or "epochs" in self._given:
            return [settings.epochs]
        affordable = _LONGEST_TRIAL * self._budget / self._seconds(settings)
        return [stop for stop in _STOPS if min(affordable / 4, 8) <= stop <= affordable] or [1]

    def _climb(self, best: _Trial, name: str, values: tuple[Any, ...]) -> _Trial:
        """Step through the values of a setting that needs no training, for as long as the score rises."""
        for value in () if name in self._given else values:
            trial = self._score(best.solver, replace(best.settings, **{name: value}))
            if trial.gains.mean() <= best.gains.mean():
                break
            best = trial
        return best

    def _begin(self, settings: Settings, epochs: int) -> _Trial:
        solver = SOLVERS[settings.solver](self._log, self._features, settings, self._start)
        return self._go_on(solver, replace(settings, epochs=0), epochs)

    def _go_on(self, solver: Solver, settings: Settings, epochs: int) -> _Trial:
        seconds = self._seconds(settings)

        def tick(share: float) -> None:
            self._report(
                Progress(stage="choosing", percent=min(99, 200 * (self._spent + share * seconds) / self._budget))
            )

        for epoch in range(settings.epochs, epochs):
            solver.run(epoch, epoch + 1, tick)
            self._spent += seconds
        return self._score(solver, replace(settings, epochs=epochs))

    def _score(self, solver: Solver, settings: Settings) -> _Trial:
        model = solver.result(settings.trend, settings.decay)
        found = gains(ranks_of(model_scorer(model), self._new, self._log.items), _DEPTH)
        self.trials.append((settings, float(found.mean())))
        return _Trial(settings, solver, found)

    def _keep(self, trial: _Trial) -> None:
        self._model = trial.solver.result(trial.settings.trend, trial.settings.decay)

    def _seconds(self, settings: Settings) -> float:
        return SOLVERS[settings.solver].epoch_seconds(self._log, self._features, settings)

    def _spend_the_rest(self, settings: Settings) -> Settings:
        """More negatives only help, so the last run has as many as the budget allows."""
        while settings.solver == "softmax" and "negatives" not in self._given and settings.negatives < _MOST_NEGATIVES:
            more = replace(settings, negatives=settings.negatives + 256)
            if self._spent + more.epochs * self._seconds(more) > self._budget:
                break
            settings = more
        return settings

"""The search for a recommender's settings: train on part of a log, and score on questions from the rest.

Work is planned by estimates that follow from the log's size, never by the clock, so a seed decides the result.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Doubles
from core.progress import Progress, Report
from core.training.two_tower.defaults import LARGE_CATALOG, alternatives, budget_seconds
from core.training.two_tower.features import Features
from core.training.two_tower.log import Log, Questions
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.scoring import gains, model_scorer, ranks_of
from core.training.two_tower.settings import Settings
from core.training.two_tower.solvers import SOLVERS, Solver, memory_needed
from core.training.two_tower.start import Start

_DEPTH = 50  # settings are compared by NDCG this deep, which wavers less than at 10
_FEWEST_QUESTIONS = 100  # to choose by
_STOPS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)  # the numbers of epochs that a softmax is scored at
_TRENDS, _DECAYS = (0.25, 0.5, 1.0, 1.5), (0.0, 0.3, 0.6, 1.0, 1.5)
_ALL_TRIALS, _LONGEST_TRIAL = 0.55, 0.35  # shares of the budget
_ROUNDS_TO_ADAPT = 3  # of least squares, to other settings
_HOPELESS = 0.9  # of another solver's score, after a short run
_STILL_RISING = 1.005
_MOST_NEGATIVES, _ITEMS_PER_NEGATIVE = 1024, 64


@dataclass(eq=False)
class _Trial:
    settings: Settings
    solver: Solver
    gains: Doubles
    """For each question."""

    @property
    def score(self) -> float:
        return float(self.gains.mean())

    def beats(self, other: "_Trial") -> bool:
        """By more than the standard error, so that settings do not flip from night to night."""
        lead = self.gains - other.gains
        return bool(lead.mean() > lead.std() / np.sqrt(len(lead)))


class Search:
    """Trials of one setting at a time, within a budget."""

    def __init__(
        self,
        log: Log,
        questions: Questions,
        features: Features | None,
        fixed: Set[str],
        start: Start | None,
        memory: float,
        report: Report,
    ) -> None:
        """`fixed` names the settings that may not change."""
        self._log, self._features, self._fixed, self._start = log.in_pieces(), features, fixed, start
        self._questions = questions.take(np.flatnonzero(~questions.repeated()))  # repeats have a score of their own
        self._memory, self._report = memory, report
        self._budget, self._spent = budget_seconds(log), 0.0
        self.trials: list[tuple[Settings, float]] = []

    def choose(self, candidates: list[Settings]) -> tuple[Settings, Recommender | None]:
        """The best settings, starting from one candidate for each solver; and their model, if there are questions."""
        first, *others = candidates
        if not (len(self._questions.answers) and self._log.has_pairs):
            return first, None
        if len(self._questions.answers) < _FEWEST_QUESTIONS:
            best = self._begin(first, first.epochs)
        else:
            best = self._tune(first)
            for settings in others:
                if self._both_fit(best.settings, settings) and (trial := self._tune(settings, best)).beats(best):
                    best = trial
        return self._spend_the_rest(best.settings), best.solver.result(best.settings.trend, best.settings.decay)

    def _tune(self, settings: Settings, rival: _Trial | None = None) -> _Trial:
        """The best that the budget finds for one solver."""
        first, *later = self._stops(settings)
        best = self._begin(settings, first)
        if rival and best.score < _HOPELESS * rival.score:
            return best
        best = self._try_alternatives(best, reserve=self._seconds(settings) * first * bool(later))
        best = self._train_while_rising(best, later)
        if self._log.times is not None:
            best = self._climb(best, "trend", _TRENDS)
        learns_positions = (settings.solver, settings.shape) == ("softmax", "sequence")
        if settings.shape != "basket" and not learns_positions:
            steeper = self._climb(best, "decay", [decay for decay in _DECAYS if decay > settings.decay])
            flatter = [decay for decay in _DECAYS[::-1] if decay < settings.decay]
            best = self._climb(best, "decay", flatter) if steeper is best else steeper
        return best

    def _stops(self, settings: Settings) -> list[int]:
        """The numbers of epochs to score a run at."""
        if settings.solver != "softmax" or "epochs" in self._fixed:
            return [settings.epochs]
        affordable = _LONGEST_TRIAL * self._budget / self._seconds(settings)
        return [stop for stop in _STOPS if min(affordable / 4, 8) <= stop <= affordable] or [1]

    def _try_alternatives(self, best: _Trial, reserve: float) -> _Trial:
        """Change one setting at a time, for as long as that leaves `reserve` seconds of the trials' budget."""
        adapts = best.settings.solver == "least-squares"  # it has one optimum, so it may set out from anywhere
        for change in alternatives(best.settings):
            other = replace(best.settings, **change)
            epochs = min(_ROUNDS_TO_ADAPT, other.epochs) if adapts else other.epochs
            affordable = self._spent + self._seconds(other) * epochs + reserve <= _ALL_TRIALS * self._budget
            allowed = other != best.settings and self._fixed.isdisjoint(change)
            if affordable and allowed and self._both_fit(best.settings, other):
                solver = self._solver(other)
                for name, matrix in best.solver.state.items() if adapts else ():
                    solver.state[name][:] = matrix
                trial = self._go_on(solver, replace(other, epochs=other.epochs - epochs), other.epochs)
                best = trial if trial.beats(best) else best
        return best

    def _train_while_rising(self, best: _Trial, stops: list[int]) -> _Trial:
        for stop in stops:
            earlier, best = best, self._go_on(best.solver, best.settings, stop)
            if best.score < earlier.score:
                best.settings = earlier.settings
            if best.score < _STILL_RISING * earlier.score:
                break
        return best

    def _climb(self, best: _Trial, name: str, values: Sequence[float]) -> _Trial:
        """Step through the values of a setting that needs no training, for as long as the score rises."""
        for value in () if name in self._fixed else values:
            trial = self._score(best.solver, replace(best.settings, **{name: value}))  # type: ignore[arg-type]
            if trial.score <= best.score:
                break
            best = trial
        return best

    def _spend_the_rest(self, settings: Settings) -> Settings:
        """A softmax's last run gets a second epoch if trials could afford but one; and more negatives, if they help."""
        longer = replace(settings, epochs=2)
        if settings.epochs == 1 and "epochs" not in self._fixed and self._affords(longer):
            settings = longer
        if self._log.items > LARGE_CATALOG:  # each negative's rows then come from main memory, at twice the estimate
            return settings
        most = min(_MOST_NEGATIVES, self._log.items // _ITEMS_PER_NEGATIVE)
        while settings.solver == "softmax" and "negatives" not in self._fixed and settings.negatives + 256 <= most:
            more = replace(settings, negatives=settings.negatives + 256)
            if not self._affords(more):
                break
            settings = more
        return settings

    def _affords(self, last_run: Settings) -> bool:
        return self._spent + last_run.epochs * self._seconds(last_run) <= self._budget

    def _solver(self, settings: Settings) -> Solver:
        return SOLVERS[settings.solver](self._log, self._features, settings, self._start)

    def _begin(self, settings: Settings, epochs: int) -> _Trial:
        return self._go_on(self._solver(settings), replace(settings, epochs=0), epochs)

    def _go_on(self, solver: Solver, settings: Settings, epochs: int) -> _Trial:
        """Train from `settings.epochs` up to `epochs`, and score."""
        seconds = self._seconds(settings)

        def tick(share: float) -> None:
            done = (self._spent + share * seconds) / (_ALL_TRIALS * self._budget)
            self._report(Progress(stage="choosing", percent=min(99, 100 * done)))

        for epoch in range(settings.epochs, epochs):
            solver.run(epoch, epoch + 1, tick)
            self._spent += seconds
        return self._score(solver, replace(settings, epochs=epochs))

    def _score(self, solver: Solver, settings: Settings) -> _Trial:
        model = solver.result(settings.trend, settings.decay)
        trial = _Trial(settings, solver, gains(ranks_of(model_scorer(model), self._questions, self._log.items), _DEPTH))
        self.trials.append((settings, trial.score))
        return trial

    def _seconds(self, settings: Settings) -> float:
        return SOLVERS[settings.solver].epoch_seconds(self._log, self._features, settings)

    def _both_fit(self, *both: Settings) -> bool:
        needed = sum(memory_needed(self._log, self._features, settings) for settings in both)
        return self._log.items <= LARGE_CATALOG and needed <= self._memory

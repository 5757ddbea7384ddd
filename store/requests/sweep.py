"""The body of a sweep job, and of the trials that it queues."""

from math import prod
from typing import Any, Self

from pydantic import ConfigDict, model_validator

from core import sweeps
from core.evaluation.recommendation import Recommendation
from core.evaluation.retrieval import Retrieval
from core.evaluation.tasks import EvaluationTask
from core.limits import Limits
from core.params import Params
from store.requests.base import JobRequest
from store.requests.train import TrainRequest

_EXAMPLE: dict[str, Any] = {
    "train": {"model": "wiki", "datasets": ["wiki.txt.gz"]},
    "grid": {"dim": [64, 128], "window": [2, 5]},
    "objective": {"kind": "analogy", "dataset": "analogies.txt"},
}


class TrialRequest(JobRequest):
    kind = "trial"

    train: TrainRequest
    """Its first task to `evaluate` is the objective."""
    fraction: float
    settings: dict[str, Any]
    """What sets this trial apart from the others."""
    metric: str


class SweepRequest(JobRequest):
    kind = "sweep"
    resolves_refs_at_start = True
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    train: TrainRequest
    """What all trials have in common, and how the best is published."""
    grid: sweeps.Grids | None = None
    """Values for any of `params`, and for `fraction` (of the corpus). Every combination within a grid is tried."""
    search: sweeps.Search | None = None
    objective: EvaluationTask | None = None
    """The task that ranks the trials. By default the first of `train.evaluate`, or else the held-out score."""
    metric: str = "score_on_all"
    """The objective's figure to maximise. The default cannot be raised by knowing fewer keys."""

    @property
    def tasks(self) -> list[EvaluationTask]:
        """The objective first."""
        others = [task for task in self.train.evaluate if task != self.objective]
        if not (self.objective or others) and self.train.datasets and (reader := self.train.reader):
            if reader.events:
                return [Recommendation(kind="recommendation", dataset=self.train.datasets[0])]
            if reader.pairs:
                return [Retrieval(kind="retrieval", dataset=self.train.datasets[0])]
        return [self.objective, *others] if self.objective else others

    @property
    def grids(self) -> list[sweeps.Grid]:
        return [self.grid] if isinstance(self.grid, dict) else self.grid or []

    def trial(self, settings: sweeps.TrialSettings) -> TrialRequest:
        params, fraction = sweeps.apply(settings, self.train.params)
        train = self.train.model_copy(update={"params": params, "evaluate": self.tasks})
        return TrialRequest(train=train, fraction=fraction, settings=settings, metric=self.metric)

    def dataset_names(self) -> list[str]:
        return self.train.dataset_names() + (self.objective.dataset_names() if self.objective else [])

    def dataset_hashes(self) -> dict[str, str]:
        return self.train.sha256 | self.sha256

    def refs(self) -> list[str]:
        return self.train.refs()

    def target_model(self) -> str:
        return self.train.model

    def check(self, limits: Limits) -> None:
        for settings in self._samples():
            self.trial(settings).train.check(limits)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.grid is None) == (self.search is None):
            raise ValueError("give either grid or search")
        if not self.tasks:
            raise ValueError('give an objective, such as {"kind": "analogy", "dataset": "analogies.txt"}')
        if self.metric not in (metrics := ("score_on_all", "score", *self.tasks[0].metrics)):
            raise ValueError(f"the metric of {self.tasks[0].kind} must be one of {', '.join(metrics)}")
        names = set(self.search.space if self.search else ()).union(*self.grids)
        if unknown := sorted(names - (known := {sweeps.FRACTION, *Params.model_fields})):
            raise ValueError(f"{', '.join(unknown)} cannot be swept: choose from {', '.join(sorted(known))}")
        if (size := sum(prod(map(len, grid.values())) for grid in self.grids)) > sweeps.MAX_TRIALS:
            raise ValueError(f"the grid has {size} points, and the limit is {sweeps.MAX_TRIALS}: use search")
        if idle := sorted(names.difference(*self._samples())):
            raise ValueError(f"{', '.join(idle)} applies to no trial's algorithm and loss: leave it out")
        return self

    def _samples(self) -> list[sweeps.TrialSettings]:
        """Trials that, between them, use every value that the sweep names."""
        if not self.search:
            return sweeps.grid_points(self.grids, self.train.params)
        return sweeps.edge_points(self.search, self.train.params)

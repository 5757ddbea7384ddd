"""The body of one trial. Only a sweep submits it."""

from typing import Any

from store.requests.base import JobRequest
from store.requests.train import TrainRequest


class TrialRequest(JobRequest):
    kind = "trial"

    train: TrainRequest
    """Its first task to `evaluate` is the objective."""
    fraction: float
    settings: dict[str, Any]
    """What sets this trial apart from the others."""
    metric: str

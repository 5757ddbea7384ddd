"""The settings of a recommender's training."""

from dataclasses import dataclass
from typing import Literal

from core.training.two_tower.log import Shape

SolverName = Literal["softmax", "least-squares"]


@dataclass(frozen=True)
class Settings:
    """All of them, as given or as chosen for a log."""

    solver: SolverName
    shape: Shape
    dim: int
    epochs: int
    half_life: float | None = None
    """In the log's unit of time: an event this old counts half."""
    trend: float = 0.0
    """An item's odds are multiplied by (its share of recent events / its share of all) ** trend."""
    decay: float = 0.3
    """The event at position p from a history's end weighs p ** -decay. A softmax on sequences learns each weight."""
    negatives: int = 256
    """Softmax: how many a block of queries shares."""
    temperature: float = 0.1
    dropout: float = 0.2
    side: float = 0.6
    """Softmax: the weight of the row that an item has only as a query or only as an answer. At 0, order is mutual."""
    learning_rate: float = 0.3
    ridge: float = 0.5
    """Least squares: the penalty, in units of the mean item's count."""
    threads: int = 1
    seed: int = 1

"""Rules of thumb for a log: the settings to start from, the changes worth trying, and the time that all may take."""

from typing import Any

import numpy as np

from core.training.two_tower.log import Log, Shape
from core.training.two_tower.settings import Settings, SolverName

LARGE_CATALOG = 250_000  # items, from which rows are narrower and only one model is held at a time
SMALLEST_DIM = 32
_SMALL_LOG = 50_000  # events
_SMALL_CATALOG = 8000  # items, up to which least squares has rows wide enough to rival a softmax on sequences
_ROUNDS = 10  # of least squares
_EPOCHS = 8  # of a softmax, on a log too small to choose them by


def budget_seconds(log: Log) -> float:
    """Of one core, for all training: 2 for 5,000 events, 15 for 150,000, and 190 for 10 million."""
    return max(2.0, 15 * float((len(log) / 150_000) ** 0.6))


def solvers_for(log: Log, shape: Shape) -> list[SolverName]:
    """The likeliest to win first."""
    if log.items > LARGE_CATALOG:
        return ["softmax"]
    if shape != "sequence":
        return ["least-squares", "softmax"]
    return ["softmax", "least-squares"] if len(log) < _SMALL_LOG or log.items <= _SMALL_CATALOG else ["softmax"]


def default_settings(log: Log, solver: SolverName, shape: Shape) -> Settings:
    half_life = log.span / 3 or None
    if solver == "least-squares":
        dim = min(_power_of_two(log.items / 4, SMALLEST_DIM, 1024), _power_of_two(8e6 / log.items, 64, 1024))
        decay, ridge = 1.0 if shape == "sequence" else 0.3, 5.0 if shape == "visits" else 0.5
        return Settings(solver, shape, dim, _ROUNDS, half_life, decay=decay, ridge=ridge)
    dim = _power_of_two(log.items / 8, SMALLEST_DIM, 128 if log.items <= LARGE_CATALOG else 64)
    if shape != "sequence":
        return Settings(solver, shape, dim, _EPOCHS, half_life, temperature=0.08, dropout=0.1, side=0.0)
    if log.first_time.mean() < 0.95:  # people go back and forth, so order says little about direction
        return Settings(solver, shape, dim, _EPOCHS, half_life, temperature=0.08, side=0.0)
    return Settings(solver, shape, dim, _EPOCHS, half_life)


def alternatives(settings: Settings) -> list[dict[str, Any]]:
    """Changes worth trying, the likeliest to matter first."""
    if settings.solver == "least-squares":
        likelier = 0.25 if settings.shape == "visits" else 4
        near, far, opposite = ({"ridge": settings.ridge * likelier**power} for power in (1, 2, -1))
        return [near, {"half_life": None}, far, opposite]
    return [
        {"side": 0.0 if settings.side else 0.6},
        {"temperature": settings.temperature * 1.4},
        {"half_life": None},
        {"temperature": settings.temperature * 0.75},
        {"dropout": 0.4},
        {"dim": 2 * settings.dim},
    ]


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(np.clip(2 ** np.ceil(np.log2(max(near, 1))), least, most))

"""An earlier recommender to go on from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Longs
from core.training.two_tower.log import Log
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.settings import Settings


@dataclass(frozen=True, eq=False)
class Start:
    base: Recommender
    settings: Settings
    """Those that it was trained with."""
    rows: Longs
    """Where each of its items stands in the new model. All of them do."""

    def fading(self, log: Log, half_life: float | None) -> float:
        """What is left of its events' weights by the end of this log."""
        until = self.base.popularity.until
        if log.times is None or until is None or not half_life:
            return 1.0
        return float(np.exp2(-np.clip((log.times.max() - until) / half_life, 0, 40)))

    @cached_property
    def axes(self) -> Floats:
        """(dim, dim), orthonormal rows that end with the base's reserved directions, however it has been rotated."""
        reserved = self.base.reserved
        others = np.linalg.svd(reserved)[2][len(reserved) :]
        return np.concatenate([others, reserved])

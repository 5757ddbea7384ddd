"""How hard the index looks."""

from math import ceil
from typing import Literal

from core.schema import Schema

CALIBRATED_K = 10

Kind = Literal["neighbors", "analogies"]
"""The queries that the index is calibrated on: a key's own vector, and b − a + c."""


class Effort(Schema):
    reach: float
    """A query reads each list whose centroid scores within this of its best. So one that lies deep in a cluster reads
    few lists, and one that lies between clusters reads many."""
    candidates: int
    """How many of their keys it scores exactly."""

    def for_k(self, k: int) -> "Effort":
        """More results lie further from the query."""
        if k <= CALIBRATED_K:
            return self
        growth = k / CALIBRATED_K
        return Effort(reach=self.reach * growth**0.08, candidates=max(ceil(self.candidates * growth**0.6), 2 * k))

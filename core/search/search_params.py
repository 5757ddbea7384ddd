"""How much of an index one search reads."""

from collections.abc import Collection
from math import ceil
from typing import Literal

from pydantic import ConfigDict, Field

from core.schema import Schema

CALIBRATED_K = 10

QueryKind = Literal["neighbors", "analogies", "recommend", "search"]
"""The queries that the index is calibrated on: a key's own vector, b − a + c, a history, and a text."""

STORED_BY_ALIAS = ConfigDict(validate_by_name=True, serialize_by_alias=True)
"""A field's alias is its name in manifests and replies, where it cannot change."""


class SearchParams(Schema):
    """The width of a search: which inverted lists it probes, and how many of their keys it reranks."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)  # spelt out, for mypy

    probe_margin: float = Field(alias="reach")
    """A query probes each list whose centroid scores within this of its best. So one that lies deep in a cluster
    probes few lists, and one that lies between clusters probes many."""
    candidates: int
    """How many of their keys it scores exactly."""

    @classmethod
    def widest(cls, several: Collection["SearchParams"]) -> "SearchParams":
        return cls(
            probe_margin=max(params.probe_margin for params in several),
            candidates=max(params.candidates for params in several),
        )

    def for_k(self, k: int) -> "SearchParams":
        """Widened for more results than it was calibrated on, which lie further from the query."""
        if k <= CALIBRATED_K:
            return self
        growth = k / CALIBRATED_K
        candidates = max(ceil(self.candidates * growth**0.6), 2 * k)
        return SearchParams(probe_margin=self.probe_margin * growth**0.08, candidates=candidates)

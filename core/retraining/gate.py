"""The conditions that a new version must meet to become live."""

from core.schema import Schema


class Gate(Schema):
    max_score_drop: float | None = None
    min_neighbor_overlap: float | None = None

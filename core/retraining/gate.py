"""The conditions that a new version must meet to become live."""

from pydantic import Field

from core.schema import Schema


class Gate(Schema):
    """The conditions that compare with the live version hold only while the model has one."""

    min_scores: dict[str, float] = Field({}, max_length=100, examples=[{"analogy": 0.4, "men.tsv": 0.6}])
    """The least score on each task in `evaluate` that has this kind or this dataset."""
    max_score_drop: float | None = Field(None, ge=-2, le=2)
    """How far any score may fall below the live version's, on the questions that both cover."""
    min_neighbor_overlap: float | None = Field(None, ge=0, le=1)
    """The least mean share of a frequent key's ten neighbours that stay."""
    min_vocabulary_overlap: float | None = Field(None, ge=0, le=1)
    """The least share of the live version's keys that the new one has."""
    min_alignment: float | None = Field(None, ge=0, le=1)
    """The least mean cosine between a held-out key's live vector and its new one."""

"""The conditions that a new version must meet to become live. benchmarks/gate.py measures the defaults."""

from typing import Any

from pydantic import Field, model_validator

from core.retraining.compatibility import SAME_SPACE_COSINE, Feature
from core.schema import Schema


class Gate(Schema):
    """A condition that is left out, or null, keeps its default. Most hold only while there is a live version."""

    min_scores: dict[str, float] = Field(
        {}, max_length=100, fail_fast=True, examples=[{"analogy": 0.4, "men.tsv": 0.6}]
    )
    """The least score on each task in `evaluate` that has this kind or this dataset."""
    max_score_drop: float | None = Field(None, ge=-2, le=2)
    """How far any score may fall below the live version's, on the questions that both cover."""
    min_held_out: float = Field(0.7, ge=0, le=2)
    """The least share of live's lead over bestsellers, in the score on held-out rows, that the new version keeps."""
    min_coverage: float = Field(0.9, ge=0, le=1)
    """The least share of live's tokens that the new version knows, and of the questions that live covers."""
    min_vocabulary_overlap: float = Field(0.8, ge=0, le=1)
    """The least share of the live version's keys that the new one has."""
    min_data: float = Field(0.8, ge=0, le=1)
    """The least number of tokens or events learnt from, as a share of the live version's."""
    min_neighbor_overlap: float | None = Field(None, ge=0, le=1)
    """The least mean share of a frequent key's ten neighbours that stay. By default, a margin above chance."""
    min_alignment: float = Field(SAME_SPACE_COSINE, ge=0, le=1)
    """The least mean cosine between a key's live vector and its new one. With 0, even `dim` may change."""
    allow_loss: list[Feature] = Field([], max_length=20, fail_fast=True)
    """What the live version can answer, and the new one need not."""
    parent_is_live: bool = True
    """Whether a version made from another of its model passes only while that one is live."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None or name not in cls.model_fields}

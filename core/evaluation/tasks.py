"""How a user asks for scores, and what comes back."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from core.evaluation import (
    analogy,
    classification,
    next_item,
    recommendation,
    retrieval,
    sentence_similarity,
    similarity,
    similarity_in_context,
    tagging,
)

# A new kind of evaluation is a module with a subclass of base.Task, and a line here.
EvaluationTask = Annotated[
    analogy.Analogy
    | similarity.Similarity
    | similarity_in_context.SimilarityInContext
    | classification.Classification
    | tagging.Tagging
    | next_item.NextItem
    | recommendation.Recommendation
    | retrieval.Retrieval
    | sentence_similarity.SentenceSimilarity,
    Field(discriminator="kind"),
]


class Score(BaseModel):
    """A model's result on one task. Each kind adds figures of its own."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)

    kind: str
    dataset: str
    score: float | None
    """On the covered questions; higher is better. Null if there are too few."""
    coverage: float
    """`covered` / `questions`"""
    score_on_all: float | None
    """On every question, where one that is not covered counts as a miss."""
    questions: int
    covered: int
    task: EvaluationTask
    """As it was asked, with its defaults."""
    fingerprint: str
    """Equal for the same task on the same bytes."""
    outcomes: str = Field("", repr=False)
    """Each question's outcome, packed, for `comparison`."""

    @property
    def is_held_out(self) -> bool:
        """Whether it is a train job's own score, on rows that it held out and later learnt from."""
        return getattr(self, "held_out", None) is True

    def shown(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"outcomes"})

"""How a user asks for scores, and what comes back."""

from pydantic import BaseModel, ConfigDict

from core.schema import Schema


class EvaluationTask(Schema):
    kind: str
    dataset: str

    def dataset_names(self) -> list[str]:
        return [self.dataset]


class Score(BaseModel):
    model_config = ConfigDict(extra="allow")

    kind: str
    dataset: str
    score: float | None
    coverage: float

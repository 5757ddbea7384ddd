"""The body of an evaluate job."""

from pydantic import ConfigDict, Field

from core.evaluation.tasks import EvaluationTask
from store.requests.base import JobRequest, Ref


class EvaluateRequest(JobRequest):
    kind = "evaluate"
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "wiki", "tasks": [{"kind": "analogy", "dataset": "analogies.txt"}]}]}
    )

    model: Ref
    tasks: list[EvaluationTask] = Field(min_length=1, max_length=100, fail_fast=True)

    def dataset_names(self) -> list[str]:
        return [name for task in self.tasks for name in task.dataset_names()]

    def refs(self) -> list[str]:
        return [self.model]

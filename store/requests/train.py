"""The body of a train job."""

from pydantic import ConfigDict, Field

from core.errors import TooLarge
from core.evaluation.tasks import EvaluationTask
from core.limits import Limits
from core.params import Params
from core.retraining.gate import Gate
from core.text.reader import Reader
from store.requests.base import JobRequest, ModelName, Ref


class TrainRequest(JobRequest):
    kind = "train"
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "wiki", "datasets": ["wiki.txt.gz"]}]})

    model: ModelName
    datasets: list[str] = Field(min_length=1, max_length=1000)
    reader: Reader | None = None
    """By default the `words` tokenizer or, with `continue_from`, that version's reader."""
    params: Params = Params()
    evaluate: list[EvaluationTask] = Field([], max_length=100)
    continue_from: Ref | None = None
    """A version to train further."""
    align: bool = True
    """Rotate the new version onto the live one."""
    promote: bool | Gate = False
    """Make the new version live: always, or if it passes this gate. A model's first version needs no promotion."""
    shards: int = Field(1, ge=1, le=1024)
    """Train across this many Dask workers."""

    def dataset_names(self) -> list[str]:
        return self.datasets + [name for task in self.evaluate for name in task.dataset_names()]

    def refs(self) -> list[str]:
        return [self.continue_from] if self.continue_from else []

    def check(self, limits: Limits) -> None:
        if "dim" in self.params.model_fields_set and self.params.dim > limits.max_dim:
            message = (
                f"dim {self.params.dim} is above the limit of {limits.max_dim}. Lower it, or raise EMBEDLOOM_MAX_DIM."
            )
            raise TooLarge("dim_too_large", message, limit=limits.max_dim)

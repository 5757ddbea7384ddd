"""What the bodies of all jobs share: the names in them, which the queue pins to bytes and versions."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from core.evaluation.tasks import EvaluationTask
from core.limits import Limits
from core.retraining.gate import Gate
from core.schema import Schema

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
ModelName = Annotated[str, Field(pattern=f"^{NAME}$", examples=["wiki"])]
Ref = Annotated[str, Field(pattern=f"^{NAME}(@{NAME})?$", examples=["wiki", "wiki@3"])]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class JobRequest(Schema):
    """The body of a job."""

    kind: ClassVar[str]
    resolves_refs_at_start: ClassVar[bool] = False
    """Whether `refs` mean what they stand for when the job starts, rather than when it is submitted."""

    sha256: dict[str, Sha256] = Field({}, max_length=2000, fail_fast=True, examples=[{}])
    """By a dataset's name, the hash that its upload returned. The job reads those bytes, whoever else uses the name."""

    def dataset_names(self) -> list[str]:
        """The datasets whose bytes are pinned at submission."""
        return []

    def dataset_hashes(self) -> dict[str, str]:
        return self.sha256

    def refs(self) -> list[str]:
        """The versions that are pinned."""
        return []

    def corpus_refs(self) -> list[str]:
        """Those of `refs` whose training datasets are pinned too."""
        return []

    def target_model(self) -> str | None:
        """The model that the job adds a version to."""
        return None

    def check(self, limits: Limits) -> None:
        """Raise, at submission, if the job is past a limit."""

    @model_validator(mode="after")
    def _hashes_are_of_its_datasets(self) -> Self:
        if self.sha256 and (stray := self.sha256.keys() - self.dataset_names()):
            raise ValueError(f"sha256 names {min(stray)[:255]!r}, which is none of this job's datasets")
        return self


class VersionRequest(JobRequest):
    """The body of a job that makes a version."""

    model: ModelName
    evaluate: list[EvaluationTask] = Field([], max_length=100, fail_fast=True)
    promote: bool | Gate = False
    """Make the new version live: always, or if it passes this gate. `{}` is the default gate.
    A model's first version needs no promotion."""

    def dataset_names(self) -> list[str]:
        return [name for task in self.evaluate for name in task.dataset_names()]

    def target_model(self) -> str:
        return self.model.partition("@")[0]

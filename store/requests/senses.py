"""The body of a senses job."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from core.errors import Conflict
from store.requests.base import Ref, VersionRequest

_MOST_KEYS = 200_000


class SensesRequest(VersionRequest):
    kind = "senses"
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "wiki", "promote": {}}]})

    model: Ref
    """The version to add senses to. The result is a new version of its model."""
    keys: list[str] | None = Field(None, min_length=1, max_length=_MOST_KEYS, fail_fast=True)
    top: int = Field(20_000, ge=1, le=_MOST_KEYS)
    """Without `keys`, how many of the most frequent keys to look at."""
    max_senses: int = Field(5, ge=1, le=20)
    datasets: list[str] | None = Field(None, min_length=1, max_length=1000, fail_fast=True)
    """The text to learn from. By default, what the version was trained on."""

    @model_validator(mode="after")
    def _one_choice_of_keys(self) -> Self:
        if self.keys and "top" in self.model_fields_set:
            raise ValueError("give either keys or top, not both")
        return self

    def dataset_names(self) -> list[str]:
        return [*(self.datasets or []), *super().dataset_names()]

    def refs(self) -> list[str]:
        return [self.model]

    def corpus_refs(self) -> list[str]:
        return [] if self.datasets else [self.model]


def corpus_deleted(ref: str, dataset: str) -> Conflict:
    message = (
        f"Senses are learnt from the corpus, but the dataset {dataset!r}, which {ref} was trained on, has been "
        "deleted or replaced. Upload it again, or name other text in `datasets`."
    )
    return Conflict("corpus_deleted", message, dataset=dataset)

"""The body of a train job."""

from pydantic import ConfigDict, Field

from core.errors import TooLarge
from core.limits import Limits
from core.params import Params
from core.text.reader import Reader
from store.requests.base import Ref, VersionRequest


class TrainRequest(VersionRequest):
    kind = "train"
    resolves_refs_at_start = True
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "wiki", "datasets": ["wiki.txt.gz"]}]})

    datasets: list[str] = Field(min_length=1, max_length=1000, fail_fast=True)
    reader: Reader | None = None
    """By default the `words` tokenizer or, with `continue_from`, that version's reader."""
    params: Params = Params()
    continue_from: Ref | None = None
    """A version to train further. An alias means the version that it points at when the job starts."""
    align: bool | Ref = True
    """Rotate the new version onto the live one, or onto this version of any model."""
    shards: int = Field(1, ge=1, le=1024)
    """Train across this many Dask workers."""

    def dataset_names(self) -> list[str]:
        return self.datasets + super().dataset_names()

    def refs(self) -> list[str]:
        return [ref for ref in (self.continue_from, self.align) if isinstance(ref, str)]

    def check(self, limits: Limits) -> None:
        if self.params.dim and self.params.dim > limits.max_dim:
            message = (
                f"dim {self.params.dim} is above the limit of {limits.max_dim}. Lower it, or raise EMBEDLOOM_MAX_DIM."
            )
            raise TooLarge("dim_too_large", message, limit=limits.max_dim)

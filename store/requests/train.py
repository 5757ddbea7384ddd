"""The body of a train job."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from core.catalog_table import CatalogLayout
from core.errors import TooLarge
from core.limits import Limits
from core.params import Params
from core.text.reader import Reader
from store.requests.base import Ref, VersionRequest


class CatalogSource(CatalogLayout):
    dataset: str
    """A table with a row for each key."""


class TrainRequest(VersionRequest):
    kind = "train"
    resolves_refs_at_start = True
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "wiki", "datasets": ["wiki.txt.gz"]}]})

    datasets: list[str] = Field([], max_length=1000, fail_fast=True)
    """Text, events or pairs. Without any, the model learns from the texts of `catalog` alone."""
    catalog: CatalogSource | None = None
    """What each key is. Its short columns become attributes, and two-tower learns from its `features`."""
    reader: Reader | None = None
    """By default the `words` tokenizer or, with `continue_from`, that version's reader."""
    params: Params = Params()
    continue_from: Ref | None = None
    """A version to train further. An alias means the version that it points at when the job starts."""
    start_from: Ref | None = None
    """A version whose word or token vectors training starts from. It may be an import."""
    align: bool | Ref = True
    """Rotate the new version onto the live one, or onto this version of any model."""
    hold_out: bool = True
    """Score a model of a log on its latest events before it learns from them. Word2vec and GloVe then train twice."""
    shards: int = Field(1, ge=1, le=1024)
    """Train across this many Dask workers."""

    def dataset_names(self) -> list[str]:
        return self.datasets + ([self.catalog.dataset] if self.catalog else []) + super().dataset_names()

    def refs(self) -> list[str]:
        return [ref for ref in (self.continue_from, self.start_from, self.align) if isinstance(ref, str)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.datasets or self.catalog):
            raise ValueError("give datasets to learn from, or a catalog")
        if self.continue_from and not self.datasets:
            raise ValueError("continue_from needs datasets. Documents are trained anew from their whole catalog")
        if self.start_from and (self.continue_from or self.shards > 1):
            raise ValueError("start_from cannot be combined with continue_from or shards")
        return self

    def check(self, limits: Limits) -> None:
        if self.params.dim and self.params.dim > limits.max_dim:
            message = (
                f"dim {self.params.dim} is above the limit of {limits.max_dim}. Lower it, or raise EMBEDLOOM_MAX_DIM."
            )
            raise TooLarge("dim_too_large", message, limit=limits.max_dim)

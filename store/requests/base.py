"""What the queue needs to know of any job's body."""

from typing import Annotated, ClassVar

from pydantic import Field

from core.limits import Limits
from core.schema import Schema

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
ModelName = Annotated[str, Field(pattern=f"^{NAME}$", examples=["wiki"])]
Ref = Annotated[str, Field(pattern=f"^{NAME}(@{NAME})?$", examples=["wiki", "wiki@3"])]


class JobRequest(Schema):
    kind: ClassVar[str]

    def dataset_names(self) -> list[str]:
        """The datasets whose bytes are pinned at submission."""
        return []

    def refs(self) -> list[str]:
        """The versions that are pinned at submission."""
        return []

    def corpus_refs(self) -> list[str]:
        """Those of `refs` whose training datasets are pinned too."""
        return []

    def check(self, limits: Limits) -> None:
        """Raise, at submission, if the job is past a limit."""

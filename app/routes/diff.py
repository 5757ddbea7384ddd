"""What changed between two versions of a model."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.errors import documented
from app.routes.dependencies import NamePath, StoreDep
from core.errors import Invalid, NotFound
from core.retraining.diff import COMPARED_KEYS, LISTED_KEYS, NEIGHBORS, Diff, diff
from core.retraining.verdict import compare_with_any
from core.schema import Schema
from store import registry
from store.requests.base import NAME
from store.store import Store
from store.versions import Published

router = APIRouter(tags=["models"])

# One diff at a time: however many are asked for, they take no thread from a query and little of the processor.
_thread = ThreadPoolExecutor(1, "diff")


class DiffCall(Schema):
    from_: str = Field(registry.LIVE, alias="from", pattern=f"^{NAME}$", examples=["1"])
    """A version's number, or an alias."""
    to: str = Field(registry.LATEST, pattern=f"^{NAME}$", examples=["2"])
    compare: int = Field(COMPARED_KEYS, ge=1, le=100_000)
    """How many of the most frequent shared keys have their neighbours compared."""
    k: int = Field(NEIGHBORS, ge=1, le=50)
    """Neighbours of each."""
    limit: int = Field(LISTED_KEYS, ge=0, le=10_000)
    """The length of each list of keys."""


class ScoreChange(BaseModel):
    kind: str = Field(examples=["similarity"])
    dataset: str = Field(examples=["men.tsv"])
    questions: int = Field(description="How many both versions cover. Both scores are on these alone.")
    before: float | None = Field(examples=[0.66])
    after: float | None = Field(examples=[0.67])


class DiffReply(Diff):
    model: str = Field(examples=["wiki"])
    from_: int = Field(serialization_alias="from", examples=[1])
    to: int = Field(examples=[2])
    scores: list[ScoreChange]
    """For each task that both versions were scored on."""


@router.get("/v1/models/{name}/diff", responses=documented(NotFound))
async def diff_versions(
    request: Request, name: NamePath, call: Annotated[DiffCall, Query()], store: StoreDep
) -> DiffReply:
    """Keys added and removed, how far neighbours changed, the keys that moved most, and scores side by side."""
    if "@" in name:
        raise Invalid("invalid_request", "Give the model's name alone, and the versions as ?from=1&to=2.")
    old, new = await asyncio.gather(*(request.app.state.models.get(f"{name}@{at}") for at in (call.from_, call.to)))

    def answer() -> DiffReply:
        change = diff(old, new, call.compare, call.k, call.limit)
        return DiffReply(**dict(change), model=name, from_=old.number, to=new.number, scores=_scores(store, old, new))

    return await asyncio.get_running_loop().run_in_executor(_thread, answer)


def _scores(store: Store, old: Published, new: Published) -> list[ScoreChange]:
    with store.database.connect() as connection:
        before, after = (registry.read_scores(connection, version.model, version.number) for version in (old, new))
    return [
        ScoreChange(
            kind=score.kind, dataset=score.dataset, questions=both.questions, before=both.first, after=both.second
        )
        for score in after
        if (both := compare_with_any(before, score))
    ]

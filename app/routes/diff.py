"""What changed between two versions, of one model or of two."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from app.errors import documented
from app.middleware.access import caller
from app.routes.dependencies import NamePath, StoreDep
from core.errors import Invalid, NotFound
from core.retraining.compatibility import Loss, losses
from core.retraining.diff import LISTED_KEYS, NEIGHBORS, Diff, diff
from core.retraining.matching import SharedKeys
from core.retraining.verdict import compare_with_any
from core.schema import Schema
from store import registry
from store.requests.base import Ref
from store.store import Store
from store.versions import Published

router = APIRouter(tags=["models"])

# One diff at a time: however many are asked for, they take no thread from a query and little of the processor.
_thread = ThreadPoolExecutor(1, "diff")


class DiffCall(Schema):
    from_: Ref = Field(registry.LIVE, alias="from", examples=["1"])
    """A version's number, an alias, or a version of any model, as in `news@3` or `news@live`."""
    to: Ref = Field(registry.LATEST, examples=["2"])
    key: list[Annotated[str, Field(max_length=10_000)]] = Field([], max_length=20)
    """Answer in `moved` for these keys alone, however rare they are and however little they moved."""
    compare: int | None = Field(None, ge=1, le=100_000)
    """How many of the most frequent shared keys have their neighbours compared. By default `neighbor_overlap` is of
    2,000, and `moved` is from 20,000."""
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
    from_model: str = Field(examples=["wiki"])
    from_: int = Field(serialization_alias="from", examples=[1])
    to_model: str = Field(examples=["wiki"])
    to: int = Field(examples=[2])
    scores: list[ScoreChange]
    """For each task that both versions were scored on."""
    lost: list[Loss]
    """What `from` can answer and `to` cannot: what a promotion would lose."""


@router.get("/v1/models/{name}/diff", responses=documented(NotFound))
async def diff_versions(
    request: Request, name: NamePath, call: Annotated[DiffCall, Query()], store: StoreDep
) -> DiffReply:
    """Keys added and removed, how far neighbours changed, the keys that moved most, and scores side by side."""
    if "@" in name:
        raise Invalid("invalid_request", "Give the model's name alone, and the versions as ?from=1&to=2.")
    registry_cache = request.app.state.registry_cache
    await registry_cache.refresh()
    refs = (_ref(registry_cache.models, name, label) for label in (call.from_, call.to))
    old, new = await asyncio.gather(*map(request.app.state.models.get, list(refs)))

    def answer() -> DiffReply:
        change = diff(old, new, call.compare, call.k, call.limit, call.key)
        versions = {"from_model": old.model, "from_": old.number, "to_model": new.model, "to": new.number}
        lost = losses(SharedKeys(old.embedding, new.embedding))
        return DiffReply(**dict(change), **versions, model=name, scores=_scores(store, old, new), lost=lost)

    return await asyncio.get_running_loop().run_in_executor(_thread, answer)


def _ref(known: dict[str, registry.ModelRecord], name: str, label: str) -> str:
    """A bare label is a version of this model or, failing that, the name of another."""
    aliases = registry.pick_model(known, name).aliases
    is_own = label in aliases or label in (registry.LIVE, registry.LATEST) or label.isdecimal()
    if "@" in label:
        caller().check_model(label)
        return label
    return label if not is_own and label in known and caller().may_use(label) else f"{name}@{label}"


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

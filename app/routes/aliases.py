"""Names that move between a model's versions."""

import asyncio
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Path, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.errors import documented
from app.routes.dependencies import STRICT_QUERY, NamePath, StoreDep
from app.routes.pages import Limit, NumberCursor, Page, page_of
from core.errors import Conflict, EmbedloomError, NotFound
from core.retraining.compatibility import Loss, losses
from core.retraining.matching import SharedKeys
from core.schema import Schema
from store import aliases, registry
from store.requests.base import NAME

router = APIRouter(tags=["aliases"], dependencies=STRICT_QUERY, responses=documented(NotFound))

_OPENING_SECONDS = 10  # the longest that a reply waits for versions to be downloaded, to say what is lost


def _not_reserved(alias: str) -> str:
    if alias == registry.LATEST or alias.isdecimal():
        raise ValueError("a number, and `latest`, already name a version: choose another alias")
    return alias


AliasPath = Annotated[str, Path(pattern=f"^{NAME}$", examples=["live"]), AfterValidator(_not_reserved)]


class Expectation(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"expected_version": 2}]})

    expected_version: int | None = None
    """Move only if the alias is at this version now; null, only if it is not set. Left out, it moves regardless."""


class Move(Expectation):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 2}]})

    version: int = Field(ge=1, strict=True)


class Alias(BaseModel):
    model: str = Field(examples=["wiki"])
    alias: str = Field(examples=["live"])
    version: int | None = Field(examples=[2])
    previous: int | None = Field(examples=[1])


class MovedAlias(Alias, use_attribute_docstrings=True):
    lost: list[Loss] | None
    """What `previous` could answer and `version` cannot. Null if one of them could not be read in time."""


class PastMove(Alias):
    cause: aliases.Cause
    moved_at: datetime


def _check(connection: Connection, name: str, alias: str, body: Expectation | None) -> registry.ModelRecord:
    model = registry.get_model(connection, name)
    if body and "expected_version" in body.model_fields_set:
        aliases.expect(connection, name, alias, body.expected_version)
    return model


async def _with_losses(request: Request, move: Alias) -> MovedAlias:
    """The alias has moved already: a damaged or distant version must not hold up a rollback."""
    if move.previous in (None, move.version):
        return MovedAlias(**dict(move), lost=[])
    opening = (request.app.state.models.get(f"{move.model}@{number}") for number in (move.previous, move.version))
    try:
        old, new = await asyncio.wait_for(asyncio.gather(*opening), _OPENING_SECONDS)
    except (EmbedloomError, TimeoutError):
        await request.app.state.handover.settle(move.model)
        return MovedAlias(**dict(move), lost=None)
    ref = move.model if move.alias == registry.LIVE else f"{move.model}@{move.alias}"
    await request.app.state.handover.settle(move.model, ref)
    lost = await run_in_threadpool(lambda: losses(SharedKeys(old.embedding, new.embedding)))
    return MovedAlias(**dict(move), lost=lost)


@router.put("/v1/models/{name}/aliases/{alias}", responses=documented(Conflict))
async def move_alias(name: NamePath, alias: AliasPath, body: Move, store: StoreDep, request: Request) -> MovedAlias:
    """Point an alias at a version. Moving `live` promotes that version, with no gate."""

    def move() -> Alias:
        with store.database.write() as connection:
            registry.pick_version({name: _check(connection, name, alias, body)}, f"{name}@{body.version}")
            previous = aliases.move(connection, name, alias, body.version, "request")
        return Alias(model=name, alias=alias, version=body.version, previous=previous)

    return await _with_losses(request, await run_in_threadpool(move))


@router.post("/v1/models/{name}/aliases/{alias}/rollback", responses=documented(Conflict))
async def roll_back_alias(
    name: NamePath, alias: AliasPath, store: StoreDep, request: Request, body: Expectation | None = None
) -> MovedAlias:
    """Undo the alias's last move. Each further call goes one more move back."""

    def roll_back() -> Alias:
        with store.database.write() as connection:
            version = _rollback_target(connection, _check(connection, name, alias, body), alias)
            previous = aliases.move(connection, name, alias, version, "rollback")
        return Alias(model=name, alias=alias, version=version, previous=previous)

    return await _with_losses(request, await run_in_threadpool(roll_back))


def _rollback_target(connection: Connection, model: registry.ModelRecord, alias: str) -> int:
    way_back = aliases.way_back(connection, model.name, alias)
    if not way_back:
        message = f"The alias {model.name}@{alias} has no earlier version to go back to. Set it with PUT instead."
        raise Conflict("nothing_to_roll_back", message)
    if way_back[0] not in model.versions:
        message = f"The alias was at version {way_back[0]} before, which has been deleted. Set it with PUT instead."
        raise Conflict("nothing_to_roll_back", message, version=way_back[0])
    return way_back[0]


@router.delete("/v1/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: NamePath, alias: AliasPath, store: StoreDep) -> None:
    """Remove the alias. Its version stays."""
    with store.database.write() as connection:
        registry.pick_version({name: registry.get_model(connection, name)}, f"{name}@{alias}")
        aliases.move(connection, name, alias, None, "request")


@router.get("/v1/models/{name}/aliases/{alias}/history")
def alias_history(
    name: NamePath, alias: AliasPath, store: StoreDep, cursor: NumberCursor = None, limit: Limit = 100
) -> Page[PastMove]:
    """Newest first."""
    with store.database.connect() as connection:
        registry.get_model(connection, name)
        moves = aliases.history(connection, name, alias, cursor, limit + 1)
    return page_of(moves, limit, lambda move: PastMove(**move), lambda move: move["position"])

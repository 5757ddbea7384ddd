"""API keys: made, listed, revoked and reinstated."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import APIRouter, Path, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.errors import documented
from app.middleware.access import caller, needs
from app.routes.dependencies import STRICT_QUERY, StoreDep
from app.routes.pages import Limit, NameCursor, Page, page_of
from core.errors import Conflict, NotFound
from core.schema import Schema
from store import keys
from store.requests.base import ModelName

router = APIRouter(tags=["keys"], dependencies=STRICT_QUERY)

KeyPath = Annotated[str, Path(examples=["9b1de2c47a30f6e8"])]


class KeyRequest(Schema):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "search frontend", "scope": "query", "models": ["shop"]}]}
    )

    name: str = Field(pattern=r"^[^\x00-\x1f]+$", max_length=100)
    """Who or what will use it."""
    scope: keys.Scope = "read"
    """Each of `query`, `read`, `write` and `admin` includes those before it."""
    models: list[ModelName] | None = Field(None, min_length=1, max_length=100)
    """Limits a `query` key to these models, which need not exist yet."""

    @model_validator(mode="after")
    def _only_queries_are_limited(self) -> Self:
        if self.models and self.scope != "query":
            raise ValueError('only a key with "scope": "query" can be limited to `models`')
        return self


class Key(BaseModel):
    id: str = Field(examples=["9b1de2c47a30f6e8"])
    name: str = Field(examples=["search frontend"])
    scope: keys.Scope
    models: list[str] | None = Field(examples=[["shop"]])
    created_at: datetime
    revoked_at: datetime | None
    suspended_at: datetime | None = Field(description="Set by a backup or a restore, until the key is reinstated")


class NewKey(Key):
    key: str = Field(examples=["the secret, shown only here"])


@router.post("/v1/keys", status_code=201, responses=documented(Conflict))
@needs("admin")
def create_key(body: KeyRequest, store: StoreDep) -> NewKey:
    """The key is in this reply and nowhere else: only its hash is stored."""
    if store.settings.admin_key is None:
        raise Conflict("keys_are_off", "This server checks no keys. Start it with EMBEDLOOM_ADMIN_KEY set.")
    with store.database.write() as connection:
        row, key = keys.create(connection, body.name, body.scope, body.models)
    return NewKey(**row, key=key)


@router.get("/v1/keys", responses=documented(NotFound))
@needs("admin")
def list_keys(store: StoreDep, cursor: NameCursor = "", limit: Limit = 1000) -> Page[Key]:
    """Oldest first, revoked ones too."""
    with store.database.connect() as connection:
        rows = keys.page(connection, cursor, limit + 1)
    return page_of(rows, limit, lambda row: Key(**row), lambda row: row["id"])


@router.delete("/v1/keys/{id}", status_code=204, responses=documented(NotFound))
@needs("admin")
async def revoke_key(id: KeyPath, request: Request, store: StoreDep) -> None:
    """From this reply on the key changes nothing, and its requests in flight are broken off."""

    def revoke() -> None:
        with store.database.write() as connection:
            keys.revoke(connection, id)

    if id == caller().key_id:  # a key that revokes itself is still told that it worked
        request.scope["outlive_key"]()
    await run_in_threadpool(revoke)


@router.post("/v1/keys/{id}/reinstate", responses=documented(NotFound, Conflict))
@needs("admin")
def reinstate_key(id: KeyPath, store: StoreDep) -> Key:
    """Allow a key again that a backup or a restore has suspended."""
    with store.database.write() as connection:
        return Key(**keys.reinstate(connection, id))

"""API keys. Every call here needs the admin scope."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, ConfigDict, Field

from app.errors import documented
from app.routes.dependencies import STRICT_QUERY, StoreDep
from app.routes.pages import Page
from core.errors import Conflict, NotFound
from core.schema import Schema
from store import keys

router = APIRouter(tags=["keys"], dependencies=STRICT_QUERY)


class KeyRequest(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "search frontend", "scope": "read"}]})

    name: str = Field(pattern=r"^[^\x00-\x1f]+$", max_length=100)
    """Who or what will use it."""
    scope: keys.Scope = "read"
    """`write` includes `read`, and `admin` both."""


class Key(BaseModel):
    id: str = Field(examples=["9b1de2c47a30f6e8"])
    name: str = Field(examples=["search frontend"])
    scope: keys.Scope
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(examples=["the secret, shown only here"])


@router.post("/v1/keys", status_code=201, responses=documented(Conflict))
def create_key(body: KeyRequest, store: StoreDep) -> NewKey:
    """The key is in this reply and nowhere else: only its hash is stored."""
    if store.settings.admin_key is None:
        raise Conflict("keys_are_off", "This server checks no keys. Start it with EMBEDLOOM_ADMIN_KEY set.")
    with store.database.write() as connection:
        row, key = keys.create(connection, body.name, body.scope)
    return NewKey(**row, key=key)


@router.get("/v1/keys")
def list_keys(store: StoreDep) -> Page[Key]:
    """Oldest first, revoked ones too."""
    with store.database.connect() as connection:
        return Page(data=[Key(**row) for row in keys.listing(connection)])


@router.delete("/v1/keys/{id}", status_code=204, responses=documented(NotFound))
def revoke_key(id: Annotated[str, Path(examples=["9b1de2c47a30f6e8"])], store: StoreDep) -> None:
    """Every API process refuses the key within a second."""
    with store.database.write() as connection:
        keys.revoke(connection, id)

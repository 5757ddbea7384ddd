"""Setting and reading the attributes that `where` filters on."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field, RootModel

from app.errors import documented
from app.routes.dependencies import NamePath, RefPath, StoreDep
from app.routes.queries.requests import example
from core.embedding import Embedding
from core.errors import Conflict, NotFound, TooLarge, Unavailable
from core.schema import Schema
from core.search.attribute_files import AttributeFiles, AttributeLayout
from core.search.attribute_types import Kind
from core.search.attributes import MOST_ATTRIBUTES, AttributeKey, AttributeText, Value
from core.search.queries import Key, Text
from core.tables.archives import files_of
from store import attributes, datasets, registry
from store.requests.base import Sha256
from store.store import Store
from store.versions import Published

# Writers take turns, and a running job must get one to renew its lease.
_KEYS_PER_CALL = 200_000

Fields = Annotated[dict[AttributeText, Value | Text | None], Field(max_length=MOST_ATTRIBUTES, fail_fast=True)]

router = APIRouter(prefix="/v1/models", tags=["attributes"], responses=documented(NotFound, TooLarge))


class AttributeChanges(RootModel[dict[AttributeKey, Fields | None]]):
    """For each key, the attributes to set."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"85123A": {"in_stock": False}}]})


class AttributesImport(AttributeLayout):
    model_config = example(dataset="catalog.csv", key="sku")

    dataset: Key
    """A table with a row for each key, or an archive of such tables."""
    sha256: Sha256 | None = None
    """The hash that the dataset's upload returned. The table is those bytes, whoever else uses the name."""


class AttributesChanged(Schema):
    model_config = example(model="shop", changed=1)

    model: str
    changed: int
    """How many keys' attributes differ from before."""


class AttributesImported(AttributesChanged):
    model_config = example(
        model="shop",
        changed=40,
        rows=3900,
        rows_without_key=0,
        rows_repeating_key=0,
        repeated_key=None,
        keys_in_live=3850,
        columns={"price": "number"},
        read_as={"table": "csv", "delimiter": ",", "header": 1, "key": "sku"},
    )

    rows: int
    rows_without_key: int
    rows_repeating_key: int
    """Rows whose key an earlier row has. Their values override the earlier ones."""
    repeated_key: str | None
    """One such key."""
    keys_in_live: int | None
    """How many of the table's keys the live version has. With few or none, `key` is probably the wrong column."""
    columns: dict[str, Kind]
    """What each column was read as."""
    read_as: dict[str, Any]
    """The table's layout and its column of keys, as they were set or sniffed."""


class KeyAttributes(Schema):
    model_config = example(key="85123A", attributes={"in_stock": False})

    key: str
    attributes: dict[str, Value | str]


class AttributesReply(Schema):
    model: str = Field(examples=["shop"])
    results: list[KeyAttributes]


@router.get("/{ref}/attributes", response_model=AttributesReply)
async def get_attributes(
    store: StoreDep,
    ref: RefPath,
    key: Annotated[list[AttributeKey], Query(max_length=1000, examples=[["85123A"]])],
    request: Request,
) -> Response:
    """The attributes of some keys, under the spelling that they were set with, laid over the version's catalog."""
    name, is_pinned, _ = ref.partition("@")
    embedding = (await request.app.state.models.get(ref)).embedding if is_pinned else await _live(request, name)
    return await run_in_threadpool(_read, store, name, key, embedding)


async def _live(request: Request, name: str) -> Embedding | None:
    with suppress(NotFound, Unavailable):  # attributes need no version that can be served
        version: Published = await request.app.state.models.get(name)
        return version.embedding
    return None


def _read(store: Store, name: str, keys: list[str], embedding: Embedding | None) -> Response:
    with store.database.connect() as connection:
        registry.attributes_revision(connection, name)
        found = attributes.read(connection, name, keys)

    def fields(key: str) -> orjson.Fragment:
        stored, catalog = found.get(key, "{}"), embedding.catalog if embedding else None
        if not (catalog or attributes.has_dates(stored)):
            return orjson.Fragment(stored)
        row = embedding.row(key) if embedding else None
        return orjson.Fragment(orjson.dumps(attributes.resolved(orjson.loads(stored), row, catalog)))

    # Written here: FastAPI would parse the JSON and write it again, on the event loop.
    results = [{"key": key, "attributes": fields(key)} for key in keys]
    return Response(orjson.dumps({"model": name, "results": results}), media_type="application/json")


@router.patch("/{name}/attributes")
async def set_attributes(
    store: StoreDep, name: NamePath, changes: AttributeChanges, request: Request
) -> AttributesChanged:
    """Merge by key, all at once. Null removes an attribute, or all of a key's.

    A key that a version lacks is served by it at once, if it is given features of that version's catalog.
    """
    if len(changes.root) > _KEYS_PER_CALL:
        message = f"One call may change {_KEYS_PER_CALL:,} keys. Split it, or upload a table and POST its name here."
        raise TooLarge("batch_too_large", message, limit=_KEYS_PER_CALL)
    changed = await run_in_threadpool(_merge, store, name, changes.root)
    await request.app.state.handover.settle(name, name)
    return AttributesChanged(model=name, changed=changed)


@router.post("/{name}/attributes", responses=documented(Conflict))
async def import_attributes(
    store: StoreDep, name: NamePath, body: AttributesImport, request: Request
) -> AttributesImported:
    """Merge an uploaded table, of which an empty cell removes the attribute. It is checked whole before any change."""
    imported = await run_in_threadpool(_import, store, name, body, await _live(request, name))
    await request.app.state.handover.settle(name, name)
    return imported


def _import(store: Store, name: str, body: AttributesImport, live: Embedding | None) -> AttributesImported:
    with store.database.connect() as connection:
        registry.attributes_revision(connection, name)
        dataset = datasets.get(connection, body.dataset, body.sha256)
    changed, in_live = 0, np.zeros(len(live) if live else 0, bool)
    with datasets.opened(store, dataset) as source, files_of(source, store.settings, body.files) as files:
        tables = AttributeFiles(files, store.settings, body)
        # A transaction for each page: writers take turns, and a running job must get one to renew its lease.
        for page in tables.pages():
            changed += _merge(store, name, page)
            if live:
                rows, _ = attributes.rows_of(live, list(page))
                in_live[rows[rows >= 0]] = True
    return AttributesImported(
        model=name,
        changed=changed,
        rows=tables.rows,
        rows_without_key=tables.rows_without_key,
        rows_repeating_key=tables.rows_repeating_key,
        repeated_key=tables.repeated_key,
        keys_in_live=int(in_live.sum()) if live else None,
        columns=tables.kinds,
        read_as=tables.read_as,
    )


def _merge(store: Store, name: str, changes: attributes.Changes) -> int:
    with store.database.write() as connection:
        return attributes.merge(connection, name, changes)

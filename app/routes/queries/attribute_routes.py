"""Setting and reading the attributes that `where` filters on."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field, RootModel

from app.errors import documented
from app.routes.dependencies import NamePath, StoreDep
from app.routes.queries.requests import Key, example
from core.errors import NotFound, TooLarge
from core.schema import Schema
from core.search.attribute_files import AttributeFile, Kind
from core.search.attributes import MOST_ATTRIBUTES, AttributeKey, AttributeText, Value
from core.text.reader import Encoding
from store import attributes, datasets, registry
from store.store import Store

# Writers take turns, and a running job must get one to renew its lease.
_KEYS_PER_CALL = 200_000
_KEYS_PER_TRANSACTION = 10_000

Fields = Annotated[dict[AttributeText, Value | None], Field(max_length=MOST_ATTRIBUTES, fail_fast=True)]

router = APIRouter(prefix="/v1/models/{name}/attributes", tags=["attributes"], responses=documented(NotFound, TooLarge))


class AttributeChanges(RootModel[dict[AttributeKey, Fields | None]]):
    """For each key, the attributes to set."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"85123A": {"in_stock": False}}]})


class AttributesImport(Schema):
    model_config = example(dataset="catalog.csv", key="sku")

    dataset: Key
    """A table with a row for each key."""
    key: AttributeText | None = None
    """The column that holds the keys. By default, the first."""
    columns: list[AttributeText] | None = Field(None, min_length=1, max_length=1000)
    """The columns to take. By default, all the others."""
    text_columns: list[AttributeText] = Field([], max_length=1000)
    """Columns to keep as text, though they look like numbers."""
    encoding: Encoding = "utf-8"


class AttributesChanged(Schema):
    model_config = example(model="shop", changed=1)

    model: str
    changed: int
    """How many keys' attributes differ from before."""


class AttributesImported(AttributesChanged):
    model_config = example(model="shop", changed=40, rows=3900, rows_without_key=0, columns={"price": "number"})

    rows: int
    rows_without_key: int
    columns: dict[str, Kind]
    """What each column was read as."""


class KeyAttributes(Schema):
    model_config = example(key="85123A", attributes={"in_stock": False})

    key: str
    attributes: dict[str, Value]


class AttributesReply(Schema):
    model: str = Field(examples=["shop"])
    results: list[KeyAttributes]


@router.get("")
def get_attributes(
    store: StoreDep, name: NamePath, key: Annotated[list[AttributeKey], Query(max_length=1000, examples=[["85123A"]])]
) -> AttributesReply:
    """The attributes of some keys, under the spelling that they were set with."""
    with store.database.connect() as connection:
        registry.attributes_revision(connection, name)
        found = attributes.read(connection, name, key)
    return AttributesReply(model=name, results=[KeyAttributes(key=one, attributes=found.get(one, {})) for one in key])


@router.patch("")
def set_attributes(store: StoreDep, name: NamePath, changes: AttributeChanges) -> AttributesChanged:
    """Merge by key, all at once. Null removes an attribute, or all of a key's. Keys need not be in a version yet."""
    if len(changes.root) > _KEYS_PER_CALL:
        message = f"One call may change {_KEYS_PER_CALL:,} keys. Split it, or upload a table and POST its name here."
        raise TooLarge("batch_too_large", message, limit=_KEYS_PER_CALL)
    return AttributesChanged(model=name, changed=_merge(store, name, changes.root))


@router.post("")
def import_attributes(store: StoreDep, name: NamePath, body: AttributesImport) -> AttributesImported:
    """Merge an uploaded table, of which an empty cell removes the attribute. It is checked whole before any change."""
    with store.database.connect() as connection:
        registry.attributes_revision(connection, name)
        dataset = datasets.get(connection, body.dataset)
    with datasets.opened(store, dataset) as source:
        file = AttributeFile(source, store.settings, body.encoding, body.key, body.columns, body.text_columns)
        entries, changed = file.entries(), 0
        while some := dict(islice(entries, _KEYS_PER_TRANSACTION)):
            changed += _merge(store, name, some)
    return AttributesImported(
        model=name, changed=changed, rows=file.rows, rows_without_key=file.rows_without_key, columns=file.kinds
    )


def _merge(store: Store, name: str, changes: attributes.Changes) -> int:
    with store.database.write() as connection:
        return attributes.merge(connection, name, changes)

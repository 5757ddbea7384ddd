"""A look at how a dataset will be read, before a job is spent on it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter
from pydantic import ConfigDict

from app.errors import documented
from app.routes.datasets import DatasetPath
from app.routes.dependencies import StoreDep
from core.errors import Invalid, NotFound, TooLarge
from core.schema import Schema
from core.text.preview import Preview
from core.text.preview_process import preview_apart
from core.text.reader import Reader
from store import datasets

router = APIRouter(tags=["datasets"])
_previews = ThreadPoolExecutor(2, "preview")  # others wait their turn, and take no thread from queries


class PreviewRequest(Schema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reader": {"tokenizer": "words"}}]})

    reader: Reader = Reader()


@router.post("/v1/datasets/{name}/preview", responses=documented(NotFound, Invalid, TooLarge))
async def preview_dataset(name: DatasetPath, store: StoreDep, body: PreviewRequest | None = None) -> Preview:
    """The first lines as tokens, a table's columns and dialect, and the most frequent keys. Only the head is read."""

    def look() -> Preview:
        with store.database.connect() as connection:
            dataset = datasets.get(connection, name)
        with datasets.opened(store, dataset) as source:
            return preview_apart(source, body.reader if body else Reader(), store.settings)

    return await asyncio.wrap_future(_previews.submit(look))

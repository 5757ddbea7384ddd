"""Recommendations in bulk, as a file that is made while it downloads."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Self

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import model_validator

from app.errors import documented
from app.middleware.access import authorize, needs
from app.routes.dependencies import RefPath, StoreDep
from app.routes.queries.requests import example
from app.routes.queries.route import version_of
from core.corpus import Corpus
from core.errors import Conflict, Invalid, NotFound, TooLarge
from core.formats import recommendations
from core.search.filters import unknown_attributes
from core.search.queries import Key
from core.tables.layout import Column
from core.text.apart import encode_apart
from core.text.reader import Reader
from store import datasets
from store.requests.base import Sha256
from store.store import Store

router = APIRouter(tags=["models"])

_logs = ThreadPoolExecutor(1, "log")  # reading one takes every core, so others wait their turn


class RecommendationsRequest(recommendations.Recommendations):
    model_config = example(k=5, where={"in_stock": True}, include=["title"])

    dataset: Key | None = None
    """A log, each of whose groups gets recommendations. Without one, each key does."""
    sha256: Sha256 | None = None
    """The hash that the dataset's upload returned. The log is those bytes, whoever else uses the name."""
    reader: Reader | None = None
    """By default the one that the version was trained with, without `since` and `until`."""
    group: Column | None = None
    """Another column than the reader's to group by, such as the customer."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dataset is None and (self.sha256 or self.reader or self.group is not None):
            raise ValueError("sha256, reader and group need `dataset`, the log")
        if self.dataset is not None and self.query == "neighbors":
            raise ValueError("a group's query is its history or its basket: only keys have neighbors")
        return self


@router.post(
    "/v1/models/{ref}/recommendations",
    response_class=StreamingResponse,
    responses={200: {"content": {kind: {} for kind in recommendations.MEDIA_TYPES.values()}}}
    | documented(Conflict, NotFound, TooLarge),
)
@needs("read")
async def export_recommendations(
    ref: RefPath, body: RecommendationsRequest, request: Request, store: StoreDep
) -> StreamingResponse:
    """Download recommendations for every key or, with the write scope, for every group of a log."""
    if body.dataset is not None:  # the groups, and what they did, are a dataset's rows
        authorize("write", {})
    version = await version_of(request, ref, attributes=bool(body.where or body.include))
    if unknown := unknown_attributes(version.space.attributes, [*(body.where or ()), *body.include]):
        message = f"No key has the attribute {unknown[0][:100]!r}. Check its spelling, or leave it out."
        raise Invalid("unknown_attribute", message, attribute=unknown[0])
    log = None
    if body.dataset is not None:
        reader = _reader(body, version.embedding.reader)
        log = await asyncio.wrap_future(_logs.submit(_read, store, body.dataset, body.sha256, reader))
    pieces = await asyncio.to_thread(recommendations.write, version, body, log)
    first = await asyncio.to_thread(next, pieces)
    headers = {
        "content-disposition": f'attachment; filename="{version.model}-{version.number}.recommendations.{body.format}"',
        "embedloom-version": str(version.number),
    }
    media_type = recommendations.MEDIA_TYPES[body.format]
    return StreamingResponse(chain([first], pieces), headers=headers, media_type=media_type)


def _reader(body: RecommendationsRequest, trained_with: Reader | None) -> Reader:
    reader = body.reader or trained_with
    if reader is None or reader.events is None:
        message = "This version was not trained on a log. Give reader.events, with the log's item and group columns."
        raise Invalid("invalid_request", message)
    changes: dict[str, object] = {} if body.reader else {"since": None, "until": None}
    changes |= {} if body.group is None else {"group": body.group}
    return reader.model_copy(update={"events": reader.events.model_copy(update=changes), "phrases": False})


def _read(store: Store, name: str, sha256: str | None, reader: Reader) -> Corpus:
    with store.database.connect() as connection:
        dataset = datasets.get(connection, name, sha256)
    with datasets.opened(store, dataset) as source, store.cache.scratch() as folder:
        return encode_apart(source, reader, store.settings, folder)

"""How a query is run: light work on the event loop, all else on a thread, and the reply straight to JSON."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import orjson
from fastapi import APIRouter, FastAPI, Request, Response
from threadpoolctl import threadpool_limits

from app.errors import documented
from app.routes.queries.lookup import UnknownKey, explained
from app.routes.queries.rankings import Outcome
from app.routes.queries.shortcut import QueryRoute
from core.embedding import Embedding
from core.errors import EmbedloomError, NotFound, TooLarge
from store.versions import Published

Query = TypeVar("Query")

_SHORT_URL = 256  # bytes of the query string
_EXPLAINED_PER_BATCH = 20

# Apart from asyncio's own threads, so that long scans never hold up a model's load or the registry_cache.
_threads = ThreadPoolExecutor(16, "query")


@asynccontextmanager
async def sharing_fairly(app: FastAPI) -> AsyncIterator[None]:
    """Keep the event loop quick beside long queries."""
    sys.setswitchinterval(0.0002)  # by default a thread keeps the GIL for 5 ms, and a request needs it many times
    gc.freeze()  # a large batch sets off a full collection, which would walk every imported module
    with threadpool_limits(1, "blas"):  # or a small product waits for the threads that a long scan is using
        yield


def query_router() -> APIRouter:
    responses = documented(NotFound, TooLarge)
    return APIRouter(prefix="/v1/models/{ref}", tags=["queries"], responses=responses, route_class=QueryRoute)


async def version_of(request: Request, ref: str, queries: int = 1) -> Published:
    """The version that a call of so many queries is to be answered from."""
    state = request.app.state
    if queries > 1 and queries > (limit := state.settings.max_batch):
        message = (
            f"The batch has {queries:,} queries and the limit is {limit:,}. Split it, or raise EMBEDLOOM_MAX_BATCH."
        )
        raise TooLarge("batch_too_large", message, limit=limit)
    version: Published = await state.models.get(ref)
    return version


def is_short(request: Request) -> bool:
    """Whether the call names only a few keys, and no text to be tokenized."""
    url = request.scope["query_string"]
    return request.scope["method"] == "GET" and len(url) <= _SHORT_URL and b"text=" not in url


async def reply(version: Published, answer: Callable[[], dict[str, Any]], *, light: bool = False) -> Response:
    def run() -> Response:
        body = {"model": version.model, "version": version.number} | answer()
        return Response(orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")

    try:
        return run() if light else await asyncio.get_running_loop().run_in_executor(_threads, run)
    except UnknownKey as error:
        await asyncio.get_running_loop().run_in_executor(_threads, explained, version.embedding, error)
        raise


def each(answer: Callable[[Query], dict[str, Any]], queries: Iterable[Query]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for query in queries:
        try:
            outcomes.append(answer(query))
        except EmbedloomError as error:
            outcomes.append(error.with_traceback(None))
    return outcomes


def as_batch(embedding: Embedding, outcomes: list[Outcome]) -> dict[str, Any]:
    for error in [outcome for outcome in outcomes if isinstance(outcome, UnknownKey)][:_EXPLAINED_PER_BATCH]:
        explained(embedding, error)
    return {"data": [outcome if isinstance(outcome, dict) else {"error": outcome.as_json()} for outcome in outcomes]}


def as_single(embedding: Embedding, outcomes: list[Outcome]) -> dict[str, Any]:
    if isinstance(outcomes[0], EmbedloomError):
        raise outcomes[0]
    return outcomes[0]

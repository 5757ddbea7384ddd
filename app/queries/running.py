"""How a query is run: light work on the event loop, all else on a thread, and the reply straight to JSON."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar, get_type_hints
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from app.errors import documented
from app.queries.lookup import UnknownKey, explained
from app.queries.rankings import Outcome
from core.embedding import Embedding
from core.errors import EmbedloomError, NotFound, TooLarge
from store.versions import Published

Query = TypeVar("Query")

_SHORT_URL = 256  # bytes of the query string
_EXPLAINED_PER_BATCH = 20

# Apart from asyncio's own threads, so that long scans never hold up a model's load or the catalog.
_threads = ThreadPoolExecutor(16, "query")


@asynccontextmanager
async def sharing_fairly(app: FastAPI) -> AsyncIterator[None]:
    """Keep the event loop quick beside long queries, which otherwise hold BLAS's threads, or the GIL for 5 ms."""
    sys.setswitchinterval(0.0002)
    with threadpool_limits(1, "blas"):
        yield


class _QueryRoute(APIRoute):
    """A short cut for `endpoint(request, ref, call)`, which takes the whole query string as the model `call`.

    FastAPI documents it as usual, but resolves each field apart, which takes longer than the search does.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        endpoint, model = self.endpoint, get_type_hints(self.endpoint).get("call")
        if model is None:
            return super().get_route_handler()
        lists = {name for name, field in model.model_json_schema()["properties"].items() if _is_list(field)}

        async def handle(request: Request) -> Response:
            given: dict[str, list[str]] = {}
            for name, value in parse_qsl(request.scope["query_string"].decode(errors="replace"), True):
                given.setdefault(name, []).append(value)
            try:
                call = model.model_validate(
                    {name: values if name in lists or len(values) > 1 else values[0] for name, values in given.items()}
                )
            except ValidationError as error:
                problems = [found | {"loc": ("query", *found["loc"])} for found in error.errors()]
                raise RequestValidationError(problems) from None
            response: Response = await endpoint(request, request.path_params["ref"], call)
            return response

        return handle


def _is_list(field: dict[str, Any]) -> bool:
    return {choice.get("type") for choice in field.get("anyOf", [field])} - {"null"} == {"array"}


def query_router() -> APIRouter:
    responses = documented(NotFound, TooLarge)
    return APIRouter(prefix="/v1/models/{ref}", tags=["queries"], responses=responses, route_class=_QueryRoute)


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

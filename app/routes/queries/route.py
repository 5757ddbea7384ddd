"""The kind of route that every query takes: it parses the request once, as one schema, and calls the endpoint.

FastAPI's own handling resolves each parameter on its own, which takes longer than a search does. The endpoint's
signature still gives the OpenAPI document.
"""

from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints
from urllib.parse import unquote_plus

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from app.errors import documented
from app.middleware.bodies import body_of
from core.errors import NotFound, TooLarge
from store.versions import Published


class QueryRoute(APIRoute):
    """Its endpoint takes `request`, the path's parameters, and either the URL's `call` or a JSON `body`."""

    access = "query"

    def __init__(self, path: str, endpoint: Callable[..., Awaitable[Response]], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        schemas = get_type_hints(endpoint)
        self._parameter = "body" if self.body_field else "call"
        if self.dependant.dependencies or schemas.keys() - {"return", *self.param_convertors} != {
            "request",
            self._parameter,
        }:
            raise TypeError(f"{path}: a QueryRoute passes only `request`, the path and `call` or `body`; no Depends.")
        self._schema: type[BaseModel] = schemas[self._parameter]
        fields = self._schema.model_json_schema()["properties"]
        self._lists = {name for name, field in fields.items() if _is_list(field)}
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        parsed = body_of(request) if self.body_field else self._parse(scope["query_string"])
        response = await self.endpoint(request, **scope["path_params"], **{self._parameter: parsed})
        await response(scope, receive, send)

    def _parse(self, query_string: bytes) -> BaseModel:
        given: dict[str, list[str]] = {}
        for pair in filter(None, query_string.decode(errors="replace").split("&")):
            name, _, value = pair.partition("=")
            given.setdefault(unquote_plus(name), []).append(unquote_plus(value))
        fields = {name: values if name in self._lists or values[1:] else values[0] for name, values in given.items()}
        try:
            return self._schema.model_validate(fields)
        except ValidationError as error:
            problems = [found | {"loc": ("query", *found["loc"])} for found in error.errors()]
            raise RequestValidationError(problems) from None


def _is_list(field: dict[str, Any]) -> bool:
    return {choice.get("type") for choice in field.get("anyOf", [field])} - {"null"} == {"array"}


def query_router(prefix: str = "/v1/models/{ref}") -> APIRouter:
    return APIRouter(prefix=prefix, tags=["queries"], responses=documented(NotFound, TooLarge), route_class=QueryRoute)


async def version_of(request: Request, ref: str, queries: int = 1, attributes: bool = False) -> Published:
    """The version that is to answer so many queries, with its `attributes` up to date if they need them."""
    state = request.app.state
    if queries > 1 and queries > (limit := state.settings.max_batch):
        message = (
            f"The batch has {queries:,} queries and the limit is {limit:,}. Split it, or raise EMBEDLOOM_MAX_BATCH."
        )
        raise TooLarge("batch_too_large", message, limit=limit)
    version: Published = await state.models.get(ref)
    if attributes:
        await state.models.refresh_attributes(version)
    return version

"""The way from the gateway to a query's endpoint: `QueryDispatcher` finds its route, and `QueryRoute` parses it.

FastAPI tries routes in turn and resolves each parameter on its own, which takes longer than a search does. So it only
documents these routes, from their endpoints' signatures.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, get_type_hints
from urllib.parse import unquote_plus

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import documented
from app.middleware.bodies import body_of
from core.errors import EmbedloomError, NotFound, TooLarge
from store.versions import Published

_MODELS = "/v1/models/"


class QueryRoute(APIRoute):
    """Its endpoint takes `request`, the path's parameters, and either the URL's `call` or a JSON `body`."""

    access = "query"

    def __init__(self, path: str, endpoint: Callable[..., Awaitable[Response]], **options: Any) -> None:
        super().__init__(path, endpoint, **options)
        schemas = get_type_hints(endpoint)
        self._parameter = "body" if self.body_field else "call"
        parameters = schemas.keys() - {"return", *self.param_convertors}
        if self.dependant.dependencies or parameters != {"request", self._parameter}:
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
        fields: dict[str, Any] = {}
        for pair in filter(None, query_string.decode(errors="replace").split("&")):
            name, _, value = pair.partition("=")
            if "%" in pair or "+" in pair:
                name, value = unquote_plus(name), unquote_plus(value)
            if name not in fields:
                fields[name] = [value] if name in self._lists else value
            elif isinstance(fields[name], list):
                fields[name].append(value)
            else:
                fields[name] = [fields[name], value]
        try:
            return self._schema.model_validate(fields)
        except ValidationError as error:
            problems = [found | {"loc": ("query", *found["loc"])} for found in error.errors()]
            raise RequestValidationError(problems) from None


class QueryDispatcher:
    """Middleware that finds a query's route in one lookup, and runs it to its end. All else goes on to FastAPI."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        queries = [route for route in routes if isinstance(route, QueryRoute)]
        self._routes = {(method, route.path): route for route in queries for method in route.methods or ()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, parameters = scope.get("path", ""), {}
        if path.startswith(_MODELS):
            parameters["ref"], _, call = path.removeprefix(_MODELS).partition("/")
            path = _MODELS + "{ref}/" + call
        if (route := self._routes.get((scope.get("method", ""), path))) is None:
            return await self._app(scope, receive, send)
        scope["route"], scope["path_params"] = route, parameters
        try:
            await route.app(scope, receive, send)
        except (EmbedloomError, RequestValidationError) as error:
            kind = EmbedloomError if isinstance(error, EmbedloomError) else RequestValidationError
            response = await scope["app"].exception_handlers[kind](Request(scope), error)
            await response(scope, receive, send)


def _is_list(field: dict[str, Any]) -> bool:
    return {choice.get("type") for choice in field.get("anyOf", [field])} - {"null"} == {"array"}


def query_router(prefix: str = _MODELS + "{ref}") -> APIRouter:
    return APIRouter(prefix=prefix, tags=["queries"], responses=documented(NotFound, TooLarge), route_class=QueryRoute)


async def version_of(request: Request, ref: str, queries: int = 1, attributes: bool = False) -> Published:
    """The version that is to answer so many queries, with its added keys up to date, and its `attributes` if asked."""
    state = request.app.state
    if queries > 1 and queries > (limit := state.settings.max_batch):
        message = (
            f"The batch has {queries:,} queries and the limit is {limit:,}. Split it, or raise EMBEDLOOM_MAX_BATCH."
        )
        raise TooLarge("batch_too_large", message, limit=limit)
    version: Published = await state.handover.version(ref, attributes)
    return version

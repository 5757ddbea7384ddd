"""FastAPI's routing and its resolving of each parameter take longer than a search does, so single queries skip them."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import error_response
from core.errors import EmbedloomError

_MODELS = "/v1/models/"


class QueryRoute(APIRoute):
    """If its endpoint is `(request, ref, call)`, the whole query string is validated at once as the model `call`."""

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


class Shortcut:
    """Middleware that hands a GET of a QueryRoute straight to its handler."""

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._calls = {
            route.path.rpartition("/")[2]: (route, route.get_route_handler())
            for route in routes
            if isinstance(route, QueryRoute) and route.methods == {"GET"}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "GET" and scope["path"].startswith(_MODELS):
            ref, _, call = scope["path"].removeprefix(_MODELS).partition("/")
            if call in self._calls:
                scope["route"], handle = self._calls[call]
                scope["path_params"] = {"ref": ref}
                try:
                    response = await handle(Request(scope))
                except EmbedloomError as error:
                    response = error_response(error)
                except RequestValidationError:  # nothing has run yet, so take the long way, which words the refusal
                    return await self._app(scope, receive, send)
                return await response(scope, receive, send)
        return await self._app(scope, receive, send)

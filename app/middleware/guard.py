"""What runs between finding a /v1 route and its handler: the check of access, and then the reading of its JSON body."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

from fastapi import Request
from fastapi.dependencies.utils import get_dependant
from fastapi.routing import APIRoute, request_response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.middleware.access import authorize, scope_needed
from app.middleware.bodies import BodyReader, body_of
from app.middleware.validation import body_validator
from store.settings import Settings


def guard(routes: Iterable[BaseRoute], settings: Settings) -> None:
    """Wrap every /v1 route, so that none can be added without its checks."""
    reader = BodyReader(settings)
    for route in routes:
        if not hasattr(route, "path"):
            raise TypeError("The routes of an included router would go unguarded: add them to the flat list.")
        if isinstance(route, APIRoute) and route.path.startswith("/v1"):
            route.app = _authorized(route, _with_body(route, reader) if route.body_field else route.app)


def _authorized(route: APIRoute, app: ASGIApp) -> ASGIApp:
    needed = scope_needed(route)

    async def run(scope: Scope, receive: Receive, send: Send) -> None:
        scope["access"] = needed
        authorize(needed, scope["path_params"])
        await app(scope, receive, send)

    return run


def _with_body(route: APIRoute, reader: BodyReader) -> ASGIApp:
    assert route.body_field
    validate = body_validator(route.body_field.field_info)
    is_query = scope_needed(route) == "query"
    app = _taking_body_from_scope(route) if type(route) is APIRoute else route.app  # our own classes do so already

    async def run(scope: Scope, receive: Receive, send: Send) -> None:
        async with reader.reading(Request(scope, receive), validate, quick_to_validate=is_query):
            await app(scope, receive, send)

    return run


def _taking_body_from_scope(route: APIRoute) -> ASGIApp:
    """FastAPI's handler, with the body as a dependency, so that it neither reads nor validates it a second time."""

    async def body(request: Request) -> Any:
        return body_of(request)

    (parameter,) = route.dependant.body_params
    bodiless = copy(route)  # the route itself keeps its body, for the OpenAPI document
    bodiless.body_field = None
    dependencies = [*route.dependant.dependencies, get_dependant(path=route.path, call=body, name=parameter.name)]
    bodiless.dependant = replace(route.dependant, body_params=[], dependencies=dependencies)
    return request_response(bodiless.get_route_handler())

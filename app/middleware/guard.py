"""What runs between finding a /v1 route and its handler: the check of access, and then the reading of its JSON body."""

from collections.abc import Iterable

from fastapi import Request, Response
from fastapi.routing import APIRoute, request_response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.middleware.access import authorize, scope_needed
from app.middleware.bodies import BodyReader, ValidatedRequest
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
    handler = route.get_route_handler()

    async def handle(request: Request) -> Response:
        return await handler(ValidatedRequest(request.scope, request.receive))

    # A route class of our own takes the body from the scope. FastAPI's has to be handed it.
    app = request_response(handle) if type(route) is APIRoute else route.app

    async def run(scope: Scope, receive: Receive, send: Send) -> None:
        async with reader.reading(Request(scope, receive), validate):
            await app(scope, receive, send)

    return run

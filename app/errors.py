"""Every failure as the one error object."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python
from starlette.exceptions import HTTPException

from core.errors import Conflict, EmbedloomError, Invalid, NotFound, TooLarge, Unavailable
from store.disk import disk_full, is_full
from store.requests.base import NAME


class BadRequest(EmbedloomError):
    """For clients that expect a 400 where we would say 422."""


class Unauthorized(EmbedloomError):
    """The request has no valid key."""


class Forbidden(EmbedloomError):
    """The key, or the place that the request comes from, is not allowed this."""


_STATUS: dict[type[EmbedloomError], int] = {
    BadRequest: 400,
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Invalid: 422,
    Unavailable: 503,
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
PROBLEMS_SHOWN = 10
_LONGEST_TEXT = 10_000  # a key of the greatest length is still quoted whole
_LONGEST_LIST = 1000
# Pydantic puts the members of a union in an error's path. In a body they are labelled, as in <list>.
_UNION_MEMBER = re.compile(r"<[\w-]+>|bool|Condition|constrained-\w+|(function-\w+|tuple)\[.*")


class Error(BaseModel):
    code: str = Field(examples=["unknown_model"])
    message: str = Field(examples=["There is no model named 'wiki'. GET /v1/models lists those that exist."])
    details: dict[str, Any] = Field(examples=[{"model": "wiki"}])


class ErrorReply(BaseModel):
    error: Error


def documented(*kinds: type[EmbedloomError]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. Those that any call can give (401, 403, 413, 422, 503) are added for it."""
    return {_STATUS[kind]: {"model": ErrorReply, "description": kind.__doc__} for kind in kinds}


def error_response(error: EmbedloomError, status: int = 0, headers: Mapping[str, str] | None = None) -> Response:
    status = status or next((_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), 500)
    # As ASCII, because an error may quote input that is not valid Unicode.
    body = json.dumps({"error": _clipped(error.as_json())}, default=to_jsonable_python)
    return Response(body, status, headers or _HEADERS.get(status), "application/json")


def _clipped(quoted: Any) -> Any:
    """An error may quote its input, and stays short however long that is."""
    if isinstance(quoted, str) and len(quoted) > _LONGEST_TEXT:
        return f"{quoted[:500]}…{quoted[-500:]}"
    if isinstance(quoted, list | tuple):
        return [_clipped(item) for item in quoted[:_LONGEST_LIST]]
    if isinstance(quoted, dict):
        return {name: _clipped(value) for name, value in islice(quoted.items(), _LONGEST_LIST)}
    return quoted


def invalid_request(errors: Sequence[Mapping[str, Any]]) -> Invalid:
    """From Pydantic's errors, whose `loc` begins with the part of the request. It keeps none of their input."""
    # An object given for `true or settings` is meant as settings: that it is no boolean goes without saying.
    relevant = [found for found in errors if found["loc"][-1] != "<bool>" or not isinstance(found["input"], dict)]
    problems = [_problem(found) for found in (relevant or errors)[:PROBLEMS_SHOWN]]
    message = "; ".join(f"{problem['field']}: {problem['message']}" for problem in problems)
    return Invalid("invalid_request", message, problems=problems)


def install(app: FastAPI) -> None:
    app.exception_handler(EmbedloomError)(_ours)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(HTTPException)(_http)
    app.exception_handler(Exception)(_unexpected)


async def _ours(request: Request, error: EmbedloomError) -> Response:
    return error_response(error)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    return error_response(invalid_request(error.errors()))


def _problem(found: Mapping[str, Any]) -> dict[str, str]:
    place, *path = found["loc"]
    if found["type"] == "string_pattern_mismatch" and NAME in found["msg"]:
        message = "a name has 1 to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit"
    elif found["type"] == "extra_forbidden":
        message = "unknown field; /docs lists those that exist"
    elif found["type"] == "missing" and not path:
        message = "a JSON body is required; send one with `curl --json`"
    else:
        message = found["msg"].removeprefix("Value error, ")
    path = [part for part in path if not _UNION_MEMBER.fullmatch(str(part))]
    return {"field": ".".join(str(part)[:100] for part in path) or place, "message": message}


async def _http(request: Request, error: HTTPException) -> Response:
    call = f"{request.method} {request.scope['path']}"
    code, message = {
        404: ("unknown_path", f"There is no {call}. /docs lists the calls."),
        405: ("method_not_allowed", f"{call} is not a call, though the path exists. /docs lists its methods."),
    }.get(error.status_code, ("http_error", error.detail))
    return error_response(EmbedloomError(code, message), error.status_code, error.headers)


async def _unexpected(request: Request, error: Exception) -> Response:
    message = "The server failed. Its log has the cause, under the X-Request-ID of this reply."
    full = is_full(request.app.state.settings.data_dir, error)
    # The error goes on to Uvicorn, which logs it and closes the connection.
    return error_response(
        disk_full() if full else EmbedloomError("internal_error", message), headers={"connection": "close"}
    )

"""How a client command reaches the server, and how it ends when something is wrong."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from core.errors import EmbedloomError
from embedloom.cli.terminal import note, print_json

if TYPE_CHECKING:
    from embedloom.cli.api import Api

# The server names the way out in terms of HTTP.
_IN_OUR_TERMS = {
    "missing_api_key": "set EMBEDLOOM_API_KEY",
    "invalid_api_key": "the key comes from EMBEDLOOM_API_KEY",
    "unknown_model": "`embedloom models`",
    "unknown_version": "`embedloom models NAME`",
    "unknown_alias": "`embedloom promote NAME@VERSION`",
    "column_needed": "--column, or --item and --group",
}


class Exit(IntEnum):
    FAILED = 1
    REFUSED = 2  # as for a mistake in the command itself
    GATE = 3
    NOT_FOUND = 4
    ACCESS = 5
    UNAVAILABLE = 6


class Failure(EmbedloomError):
    def __init__(self, status: Exit, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(code, message)
        self.status, self.details = status, details or {}


def explained(error: dict[str, Any]) -> str:
    """The message of one of the API's errors."""
    hint = _IN_OUR_TERMS.get(error["code"])
    return f"{error['message']} On the command line: {hint}." if hint else str(error["message"])


def mistake(message: str) -> Failure:
    return Failure(Exit.REFUSED, "invalid_command", message)


@contextmanager
def session(as_json: bool) -> Iterator["Api"]:
    from embedloom.cli.api import connect  # httpx would double the time of --help

    try:
        with connect(os.getenv("EMBEDLOOM_URL") or "http://localhost:8000", os.getenv("EMBEDLOOM_API_KEY", "")) as api:
            yield api
    except Failure as failure:
        _end(failure, as_json)
    except UnicodeError:
        _end(mistake("An argument or the output does not fit the terminal's encoding. Use UTF-8."), as_json)
    except BrokenPipeError:  # as after `| head`: Typer ends quietly
        raise
    except OSError as error:
        _end(Failure(Exit.REFUSED, "unusable_file", f"{error.filename or 'The file'}: {error.strerror}."), as_json)


def _end(failure: Failure, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"error": failure.as_json()})
    note(f"Error: {failure}")
    raise typer.Exit(failure.status)

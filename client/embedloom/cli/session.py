"""A command's client, and how the command ends when something is wrong."""

import json
import shlex
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NoReturn

import typer

from embedloom import Client, EmbedloomError, Forbidden, Invalid, JobWarning, NotFound, Unauthorized, Unavailable
from embedloom.cli.terminal import note, print_json

_RETRIES = 2  # under a second in all, since someone may be waiting to hear that the server is not running

# The server and the client name the way out in their own terms.
_IN_OUR_TERMS = {
    "missing_api_key": "set EMBEDLOOM_API_KEY",
    "invalid_api_key": "the key comes from EMBEDLOOM_API_KEY",
    "suspended_api_key": "`embedloom keys reinstate ID`",
    "unknown_model": "`embedloom models`",
    "unknown_version": "`embedloom models NAME`",
    "unknown_alias": "`embedloom promote NAME@VERSION`",
    "column_needed": "--column, or --item and --group",
    "dataset_exists": "--replace",
    "file_exists": "--output",
}
_READER_FIELDS = {"train": "reader.", "import": ""}  # where a job's body has the fields that say how to read a file


class Exit(IntEnum):
    FAILED = 1
    REFUSED = 2  # as for a mistake in the command itself
    GATE = 3
    NOT_FOUND = 4
    ACCESS = 5
    UNAVAILABLE = 6


_EXITS = [(Unauthorized | Forbidden, Exit.ACCESS), (NotFound, Exit.NOT_FOUND), (Unavailable, Exit.UNAVAILABLE)]


def explained(error: Mapping[str, Any], job_kind: str = "") -> str:
    """An error's message, and its advice as a command would follow it."""
    hint = _IN_OUR_TERMS.get(error["code"])
    if (fix := error["details"].get("reader")) and job_kind in _READER_FIELDS:
        hint = shlex.join(_as_settings(_READER_FIELDS[job_kind], fix))
    return f"{error['message']} On the command line: {hint}" if hint else str(error["message"])


def _as_settings(prefix: str, fields: Mapping[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _as_settings(f"{prefix}{name}.", value)
        else:
            yield from ("--set", f"{prefix}{name}={json.dumps(value, ensure_ascii=False)}")


def mistake(message: str) -> Invalid:
    return Invalid("invalid_command", message)


@contextmanager
def session(as_json: bool, log_stages: bool = True) -> Iterator[Client]:
    """With `log_stages`, progress that has no terminal for its bars is written as lines."""
    try:
        with Client(retries=_RETRIES, progress=log_stages or None) as client, warnings.catch_warnings():
            warnings.simplefilter("ignore", JobWarning)  # commands print these themselves, after their answer
            yield client
    except EmbedloomError as error:
        _end(error, as_json)
    except UnicodeError:
        _end(mistake("An argument or the output does not fit the terminal's encoding. Use UTF-8."), as_json)
    except BrokenPipeError:  # as after `| head`: Typer ends quietly
        raise
    except OSError as error:
        _end(Invalid("unusable_file", f"{error.filename or 'The file'}: {error.strerror}."), as_json)


def _end(error: EmbedloomError, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"error": error.json})
    note(f"Error: {explained(error.json)}")
    raise typer.Exit(next((status for kind, status in _EXITS if isinstance(error, kind)), Exit.REFUSED))

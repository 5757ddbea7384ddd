"""Failures that a user can act on. The message names the cause and the way out."""

from typing import Any


class EmbedloomError(Exception):
    def __init__(self, code: str, message: str, **details: Any) -> None:
        # Both go to `args`, so that the error survives the trip back from a Dask worker.
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return self.message

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "details": self.details}


class Invalid(EmbedloomError):
    """The request, or the data that it names, cannot be used as it is."""


class NotFound(EmbedloomError):
    """What the request names does not exist."""


class Conflict(EmbedloomError):
    """The request contradicts what is stored."""


class TooLarge(EmbedloomError):
    """The request is past a stated limit."""


class Unavailable(EmbedloomError):
    """Something that we depend on has failed; the same request may succeed later."""

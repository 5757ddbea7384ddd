"""The API's errors as exceptions. What the client refuses itself has the same shape."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from embedloom.replies import Job


class EmbedloomError(Exception):
    """Any failure: a `code` for programs, a `message` for people, and `details`."""

    def __init__(self, code: str, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(code, message)  # both, so that the error can be pickled
        self.code, self.message, self.details = code, message, dict(details or {})

    def __str__(self) -> str:
        return self.message

    @property
    def json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "details": self.details}


class Invalid(EmbedloomError, ValueError):
    """The request, or the data that it names, cannot be used as it is."""


class Unauthorized(EmbedloomError):
    """The API key is missing, unknown or revoked."""


class Forbidden(EmbedloomError):
    """The API key is not allowed this call."""


class NotFound(EmbedloomError, LookupError):
    """What the request names does not exist."""


class UnknownKey(NotFound, KeyError):
    """The version has no such key. `details["suggestions"]` has close spellings."""


class Conflict(EmbedloomError):
    """The request contradicts what is stored."""


class TooLarge(EmbedloomError):
    """The request is past one of the server's limits."""


class Unavailable(EmbedloomError):
    """The server cannot be reached, or has failed. The same call may succeed later."""


class JobFailed(EmbedloomError):
    """A job failed or was cancelled."""

    job: "Job"


class GateFailed(JobFailed):
    """A job made its version, which failed its gate and is not live."""


class JobWarning(UserWarning):
    """A doubt about work that succeeded: its data looks misread, or a promotion has cost callers something."""


_BY_STATUS: dict[int, type[EmbedloomError]] = {
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    429: Unavailable,
}


def from_json(error: Mapping[str, Any], status: int = 422) -> EmbedloomError:
    """The exception for one of the API's error objects. Those inside a batch come without a status."""
    kind = Unavailable if status >= 500 else _BY_STATUS.get(status, Invalid)
    return (UnknownKey if error["code"] == "unknown_key" else kind)(error["code"], error["message"], error["details"])

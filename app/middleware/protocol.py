"""Uvicorn's HTTP, with a limit on a request's URL and headers, which it would otherwise gather without end.

It keeps its own state, and relies on Uvicorn only to call the methods that it overrides.
"""

import asyncio
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.errors import BadRequest, error_response
from core.errors import EmbedloomError, TooLarge

_HEAD_BYTES = 2**16 - 1  # the longest URL that httptools parses

# An override of a method that Uvicorn has dropped would never run, and nothing would show it.
for _hook in ("on_message_begin", "on_url", "on_headers_complete", "send_400_response"):
    if not hasattr(HttpToolsProtocol, _hook):
        raise ImportError(f"This Uvicorn has no HttpToolsProtocol.{_hook}. Install the version that uv.lock names.")


class BoundedHttp(HttpToolsProtocol):
    """One connection. A head that is too long or malformed gets our error object."""

    _url_bytes = 0
    _head_bytes: int | None = None
    """How much of an unfinished head has arrived; None between heads."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._socket: asyncio.Transport = transport

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:  # so a head's first piece is not counted: it may hold earlier requests too
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _HEAD_BYTES and not self._socket.is_closing():
            self._refuse(_too_long())

    def on_message_begin(self) -> None:
        self._head_bytes = self._url_bytes = 0
        super().on_message_begin()

    def on_url(self, url: bytes) -> None:
        self._url_bytes += len(url)
        super().on_url(url)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        malformed = BadRequest("invalid_http", "This is not valid HTTP. Use http://, and percent-encode the URL.")
        self._refuse(_too_long() if self._url_bytes > _HEAD_BYTES else malformed)

    def _refuse(self, error: EmbedloomError) -> None:
        response = error_response(error, headers={"connection": "close"})
        status = HTTPStatus(response.status_code)
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self._socket.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() + headers + b"\r\n" + response.body)
        self._socket.close()


def _too_long() -> TooLarge:
    message = "The URL and headers are over the limit of 64 KiB. Send many keys in the body of the call's POST form."
    return TooLarge("head_too_large", message, limit=_HEAD_BYTES)

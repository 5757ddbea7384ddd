"""Uvicorn's HTTP, with a limit on a request's URL and headers, which it would otherwise gather without end."""

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.errors import BadRequest, error_response
from core.errors import EmbedloomError, TooLarge

_HEAD_BYTES = 2**16 - 1  # the longest URL that httptools parses


class BoundedHttp(HttpToolsProtocol):
    _unfinished: object = None
    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not self.scope or "method" in self.scope or self.transport.is_closing():
            return
        # The head has begun and not ended. Its first piece is not counted: it may hold earlier requests too.
        self._head_bytes = self._head_bytes + len(data) if self._unfinished is self.scope else 0
        self._unfinished = self.scope
        if self._head_bytes > _HEAD_BYTES:
            self._refuse(_too_long())

    def send_400_response(self, msg: str) -> None:
        malformed = BadRequest("invalid_http", "This is not valid HTTP. Use http://, and percent-encode the URL.")
        self._refuse(_too_long() if self.scope and len(self.url) > _HEAD_BYTES else malformed)

    def _refuse(self, error: EmbedloomError) -> None:
        response = error_response(error, headers={"connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(STATUS_LINE[response.status_code] + headers + b"\r\n" + response.body)
        self.transport.close()


def _too_long() -> TooLarge:
    message = "The URL and headers are over the limit of 64 KiB. Send many keys in the body of the call's POST form."
    return TooLarge("head_too_large", message, limit=_HEAD_BYTES)

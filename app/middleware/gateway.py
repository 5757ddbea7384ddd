"""The one layer around every request: access, body limits, request ids, logs and metrics. Plain ASGI, for speed."""

import logging
import re
import secrets
from itertools import count
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import error_response
from app.middleware import metrics
from app.middleware.access import Keyring, check_local, scope_needed
from app.state.registry_cache import RegistryCache
from core.errors import EmbedloomError, TooLarge
from store import logs
from store.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings, registry_cache: RegistryCache) -> None:
        self._app = app
        self._settings = settings
        self._keyring = Keyring(settings.admin_key.get_secret_value(), registry_cache) if settings.admin_key else None
        self._log_all = settings.log_requests == "all"
        self._request_ids = map(f"{secrets.token_hex(4)}-%x".encode().__mod__, count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._request_ids)
        logs.context.set({"request_id": request_id.decode()})
        needed = scope_needed(method, path)
        status = 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        app = self._app
        try:
            if self._keyring is None:
                check_local(headers)
            elif path.startswith("/v1"):
                await self._keyring.check(headers, needed)
            if method != "GET":
                receive = self._limited(
                    receive, headers, is_upload=method == "PUT" and path.startswith("/v1/datasets/")
                )
        except EmbedloomError as refusal:
            app = error_response(refusal)
        try:
            await app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            route = getattr(scope.get("route"), "path", "other")
            metrics.latency(method if method in _METHODS else "other", route, status).observe(seconds)
            if needed != "read" or self._log_all or (status >= 400 and status != 404):
                fields = {"method": method, "path": path, "status": status, "seconds": round(seconds, 4)}
                log.info("Request", extra={"fields": fields})

    def _limited(self, receive: Receive, headers: dict[bytes, bytes], is_upload: bool) -> Receive:
        """Refuse a body that is too long: unread if it says so itself, or else as soon as it proves to be."""
        limit = self._settings.max_upload_bytes if is_upload else self._settings.max_json_bytes
        variable = "EMBEDLOOM_MAX_UPLOAD_BYTES" if is_upload else "EMBEDLOOM_MAX_JSON_BYTES"

        def check(size: int) -> None:
            if size > limit:
                message = f"The body is over the limit of {limit.human_readable()}. Send less, or raise {variable}."
                raise TooLarge("body_too_large", message, limit=limit)

        if b"content-length" in headers:
            check(int(headers[b"content-length"]))
            return receive
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return counting

"""The one layer around every request: who is calling, request ids, logs and metrics. Plain ASGI, for speed."""

import logging
import re
import secrets
from itertools import count
from time import perf_counter

from anyio import CancelScope
from fastapi import FastAPI
from starlette.types import Message, Receive, Scope, Send

from app.errors import error_response
from app.middleware import metrics
from app.middleware.access import current_caller
from app.middleware.guard import guard
from app.middleware.keyring import ADMIN, Keyring, invalid_key
from app.middleware.loopback import check_local
from app.state.registry_cache import RegistryCache
from core.errors import EmbedloomError
from store import logs
from store.database import write_check
from store.settings import Settings

_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, app: FastAPI, settings: Settings, registry_cache: RegistryCache) -> None:
        guard(app.routes, settings)
        self._app = app
        self._registry_cache = registry_cache
        self._keyring = Keyring(settings.admin_key.get_secret_value(), registry_cache) if settings.admin_key else None
        self._log_all = settings.log_requests == "all"
        self._request_ids = map(f"{secrets.token_hex(4)}-%x".encode().__mod__, count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers = perf_counter(), dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = next(self._request_ids)
        logs.context.set({"request_id": request_id.decode()})
        write_check.set(None)  # a request may inherit the context of the one before it on its connection
        status: int | None = None

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            if self._keyring is None:
                check_local(headers)
                current_caller.set(ADMIN)
            if self._keyring and scope["path"].startswith("/v1"):
                await self._run_with_key(self._keyring, headers, scope, receive, send_with_id)
            else:
                await self._app(scope, receive, send_with_id)
        except EmbedloomError as refusal:
            if status is None:  # otherwise the reply is left unfinished, and Uvicorn breaks the connection
                await error_response(refusal)(scope, receive, send_with_id)
            elif refusal.code != invalid_key().code:
                raise
        finally:
            self._record(scope, status or 500, perf_counter() - started)

    async def _run_with_key(
        self, keyring: Keyring, headers: dict[bytes, bytes], scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Run a request for as long as its key stands. Raises Unauthorized once it does not."""
        request = CancelScope()
        caller = await keyring.admit(headers.get(b"authorization", b""), request)
        current_caller.set(caller)
        if caller.key_id is None:  # it cannot be revoked
            await self._app(scope, receive, send)
            return
        scope["key_id"] = caller.key_id

        async def send_unless_revoked(message: Message) -> None:
            await self._registry_cache.refresh_if_changed()
            if not request.cancel_called:
                await send(message)

        scope["outlive_key"] = lambda: keyring.release(request)
        try:
            with request:
                await self._app(scope, receive, send_unless_revoked)
        finally:
            keyring.release(request)
        if request.cancel_called:
            raise invalid_key()

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"], getattr(scope.get("route"), "path", "other")
        metrics.latency(method if method in _METHODS else "other", route, status).observe(seconds)
        if self._log_all or scope.get("access") in ("write", "admin") or (status >= 400 and status != 404):
            fields = {"method": method, "path": scope["path"], "status": status, "seconds": round(seconds, 4)}
            log.info("Request", extra={"fields": fields | ({"key_id": scope["key_id"]} if "key_id" in scope else {})})

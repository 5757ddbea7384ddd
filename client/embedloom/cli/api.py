"""Calls to the public API. Whatever goes wrong with one is a Failure."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx

from app.middleware.loopback import is_loopback
from embedloom.cli.session import Exit, Failure, explained, mistake

_EXITS = {401: Exit.ACCESS, 403: Exit.ACCESS, 404: Exit.NOT_FOUND}


@dataclass
class Api:
    client: httpx.Client

    @contextmanager
    def stream(self, method: str, *path: str, **request: Any) -> Iterator[httpx.Response]:
        """A successful reply from under /v1, not yet read. Each part of the path may be any text."""
        parts = (quote(part, safe="@") if part.strip(".") else part.replace(".", "%2E") for part in path)
        if not all(path):
            raise mistake("A name is empty. Is a shell variable not set?")
        try:
            with self.client.stream(method, f"/v1/{'/'.join(parts)}", **request) as reply:
                if not reply.is_success:
                    raise self._refusal(reply)
                yield reply
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            message = f"No server answers at {self._address} ({error}). Run `embedloom serve`, or set EMBEDLOOM_URL."
            raise Failure(Exit.UNAVAILABLE, "unreachable", message) from None
        except httpx.RequestError as error:
            message = f"The connection to {self._address} broke ({error}). See the server's log, and try again."
            raise Failure(Exit.UNAVAILABLE, "connection_broken", message) from None
        except httpx.InvalidURL as error:
            raise mistake(f"The request cannot be sent: {error}.") from None

    def call(self, method: str, *path: str, **request: Any) -> dict[str, Any]:
        with self.stream(method, *path, **request) as reply:
            reply.read()
        try:
            return {} if reply.status_code == httpx.codes.NO_CONTENT else dict(reply.json())
        except (TypeError, ValueError):
            raise self.stranger(reply) from None

    def whole_list(self, *path: str) -> dict[str, Any]:
        """Every page, as one."""
        page = self.call("GET", *path)
        entries = page["data"]
        while page["next"]:
            page = self.call("GET", *path, params={"cursor": page["next"]})
            entries += page["data"]
        return page | {"data": entries}

    @property
    def _address(self) -> str:
        return str(self.client.base_url.copy_with(userinfo=b""))

    def _refusal(self, reply: httpx.Response) -> Failure:
        reply.read()
        with suppress(KeyError, TypeError, ValueError):
            error = reply.json()["error"]
            status = Exit.UNAVAILABLE if reply.is_server_error else _EXITS.get(reply.status_code, Exit.REFUSED)
            return Failure(status, error["code"], explained(error), error["details"])
        return self.stranger(reply)

    def stranger(self, reply: httpx.Response) -> Failure:
        message = (
            f"The reply from {self._address} ({reply.status_code} {reply.reason_phrase}) is not Embedloom's. "
            "Check EMBEDLOOM_URL, and any proxy on the way."
        )
        return Failure(Exit.UNAVAILABLE, "not_embedloom", message)


@contextmanager
def connect(address: str, key: str) -> Iterator[Api]:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise mistake("EMBEDLOOM_URL is not an address. Write it like http://localhost:8000.")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise mistake("EMBEDLOOM_API_KEY holds a character that no key has. Copy the key again.")
    with httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=httpx.Timeout(300, connect=10),
        trust_env=not is_loopback(url.host),  # a proxy cannot reach this machine's own server
    ) as client:
        yield Api(client)

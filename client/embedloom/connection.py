"""HTTP to one server: the address and key, retries, and every failure as an `EmbedloomError`.

`Connection` has the logic. Its two subclasses differ only in how they wait.
"""

import json
import os
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from embedloom import errors, wire
from embedloom.errors import EmbedloomError, Invalid, Unavailable
from embedloom.replies import Listing
from embedloom.wire import Json

T = TypeVar("T")

# Given a successful reply's headers, it opens something that takes the body block by block.
Receiver = Callable[[Mapping[str, str]], AbstractContextManager[Callable[[bytes], object]]]

_DEFAULT_URL = "http://localhost:8000"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_CONNECT_SECONDS = 10
_PAGE_SIZE = 1000
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 8
_JSON = {"Content-Type": "application/json"}
_PASSING_STATUSES = (429, 502, 503, 504)


@dataclass(frozen=True)
class _Request:
    method: str
    path: Sequence[str]
    """Under /v1. Each part may be any text."""
    query: Json | None = None
    content: bytes | Callable[[], Iterator[bytes]] | None = None
    """A function, so that a retry can read a file again."""
    headers: Mapping[str, str] = field(default_factory=dict)
    receiver: Receiver | None = None
    repeatable: bool = False
    """Whether it does no harm if it arrives twice."""


class Connection(ABC):
    def __init__(self, url: str | None, api_key: str | None, timeout: float | None, retries: int) -> None:
        address = _checked_url(url or os.getenv("EMBEDLOOM_URL") or _DEFAULT_URL)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.api_key = _checked_key(os.getenv("EMBEDLOOM_API_KEY", "") if api_key is None else api_key)
        self.timeout, self._retries = timeout, retries
        self.on_close: Callable[[], object] = lambda: None
        self._open(
            base_url=address,
            headers={"Authorization": f"Bearer {self.api_key}"} if self.api_key else {},
            trust_env=address.host not in _THIS_MACHINE,  # a proxy cannot reach this machine's own server
            verify=address.scheme == "https",  # plain HTTP has no certificate, and loading the roots outlasts a query
        )

    async def get(self, *path: str, query: Json | None = None) -> dict[str, Any]:
        return self._parsed(await self._send(_Request("GET", path, query, repeatable=True)))

    async def get_all(
        self, kind: Callable[[dict[str, Any]], T], *path: str, query: Json | None = None, limit: int | None = None
    ) -> Listing[T]:
        """The entries of a list from all its pages, or the first `limit` of them."""
        entries: Listing[T] = Listing()
        while True:
            size = _PAGE_SIZE if limit is None else min(_PAGE_SIZE, limit - len(entries))
            page = await self.get(*path, query={**(query or {}), "limit": size, "cursor": entries.next})
            entries.extend(map(kind, page["data"]))
            entries.next = page["next"]
            if not entries.next or len(entries) == limit:
                return entries
            if "version" in page:  # a version's keys: the alias may move before the next page
                path = (path[0], f"{page['model']}@{page['version']}", *path[2:])

    async def send(
        self,
        method: str,
        *path: str,
        body: Json | None = None,
        query: Json | None = None,
        repeatable: bool = False,
        idempotency_key: str | None = None,
    ) -> dict[str, Any]:
        """Send JSON. It is retried only if it is `repeatable`, has an idempotency key, or cannot have arrived."""
        headers = {} if body is None else dict(_JSON)
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        content = None if body is None else wire.as_json(body).encode()
        request = _Request(method, path, query, content, headers, repeatable=repeatable or bool(idempotency_key))
        return self._parsed(await self._send(request))

    async def upload(self, *path: str, blocks: Callable[[], Iterator[bytes]], size: int, query: Json) -> dict[str, Any]:
        request = _Request("PUT", path, query, blocks, {"Content-Length": str(size)}, repeatable=True)
        return self._parsed(await self._send(request))

    async def download(
        self, *path: str, receiver: Receiver, query: Json | None = None, body: Json | None = None
    ) -> None:
        """With a `body`, it is a POST."""
        if body is None:
            await self._send(_Request("GET", path, query, receiver=receiver))
        else:
            await self._send(_Request("POST", path, query, wire.as_json(body).encode(), _JSON, receiver))

    async def ask_for_bytes(self, *path: str, body: Json) -> tuple[bytes, int]:
        """The bare reply to a query, and the version that it is from."""
        headers = _JSON | {"Accept": "application/octet-stream"}
        reply = await self._send(_Request("POST", path, None, wire.as_json(body).encode(), headers, repeatable=True))
        if "embedloom-version" not in reply.headers:
            raise self.not_embedloom("200 OK")
        return reply.content, int(reply.headers["embedloom-version"])

    async def operations(self, name: str) -> str:
        """The text of a call that is outside /v1, such as `metrics`."""
        return (await self._send(_Request("GET", (), repeatable=True), f"/{name}")).text

    def not_embedloom(self, what: str) -> Unavailable:
        message = (
            f"The reply from {self.url} ({what}) is not Embedloom's. Check EMBEDLOOM_URL, and any proxy on the way."
        )
        return Unavailable("not_embedloom", message)

    async def _send(self, request: _Request, path: str | None = None) -> httpx.Response:
        """The successful reply."""
        # The server is silent while it stores an upload, or finds the neighbours that it is to export.
        seconds = None if request.receiver or callable(request.content) else self.timeout
        arguments = {
            "method": request.method,
            "url": path or _url_path(request.path),
            "params": wire.as_query(request.query or {}),
            "headers": request.headers,
            "timeout": httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
        }
        failure: EmbedloomError
        attempt = 0
        while True:
            try:
                response = await self._exchange(request, arguments)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                message = f"No server answers at {self.url} ({error}). Run `embedloom serve`, or set EMBEDLOOM_URL."
                failure, worth_retrying = Unavailable("unreachable", message), True
            except httpx.TimeoutException:
                message = f"{self.url} has been silent for {seconds} s. See the server's log, or raise the timeout."
                failure, worth_retrying = Unavailable("timed_out", message), False
            except httpx.RequestError as error:
                message = f"The connection to {self.url} broke ({error}). See the server's log, and try again."
                failure, worth_retrying = Unavailable("connection_broken", message), request.repeatable
            except httpx.InvalidURL as error:
                raise Invalid("invalid_request", f"The request cannot be sent: {error}.") from None
            else:
                if response.is_success:
                    return response
                failure = self._refusal(response)
                passing = response.status_code in _PASSING_STATUSES and failure.code != "disk_full"
                worth_retrying = request.repeatable and passing
            if not worth_retrying or attempt >= self._retries:
                raise failure
            await self.sleep(min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS) * random.uniform(0.75, 1))
            attempt += 1

    def _parsed(self, response: httpx.Response) -> dict[str, Any]:
        try:
            return {} if response.status_code == httpx.codes.NO_CONTENT else dict(json.loads(response.content))
        except (TypeError, ValueError):
            raise self.not_embedloom(f"{response.status_code} {response.reason_phrase}") from None

    def _refusal(self, response: httpx.Response) -> EmbedloomError:
        with suppress(KeyError, TypeError, ValueError):
            return errors.from_json(response.json()["error"], response.status_code)
        return self.not_embedloom(f"{response.status_code} {response.reason_phrase}")

    @abstractmethod
    def _open(self, **settings: Any) -> None: ...

    @abstractmethod
    async def _exchange(self, request: _Request, arguments: dict[str, Any]) -> httpx.Response:
        """One attempt. A successful body goes to the request's receiver if it has one, and any other is read."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def offload(self, work: Callable[[], T]) -> T:
        """Do slow work on files, where it holds up no event loop."""

    @abstractmethod
    async def close(self) -> None: ...


class BlockingConnection(Connection):
    """None of its coroutines ever suspends, which is what `forms.run_blocking` relies on."""

    def _open(self, **settings: Any) -> None:
        self._http = httpx.Client(**settings)

    async def _exchange(self, request: _Request, arguments: dict[str, Any]) -> httpx.Response:
        content = request.content() if callable(request.content) else request.content
        with self._http.stream(**arguments, content=content) as response:
            if request.receiver and response.is_success:
                with request.receiver(response.headers) as write:
                    for block in response.iter_bytes():
                        write(block)
            else:
                response.read()
        return response

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        self._http.close()
        self.on_close()


class AsyncConnection(Connection):
    """It imports asyncio where it uses it, to spare the command line the time."""

    def _open(self, **settings: Any) -> None:
        self._http = httpx.AsyncClient(**settings)

    async def _exchange(self, request: _Request, arguments: dict[str, Any]) -> httpx.Response:
        content = self._offloaded(request.content()) if callable(request.content) else request.content
        async with self._http.stream(**arguments, content=content) as response:
            if request.receiver and response.is_success:
                with request.receiver(response.headers) as write:
                    async for block in response.aiter_bytes():
                        write(block)
            else:
                await response.aread()
        return response

    async def _offloaded(self, blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while block := await self.offload(lambda: next(blocks, b"")):
            yield block

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        import asyncio

        return await asyncio.to_thread(work)

    async def close(self) -> None:
        await self._http.aclose()
        self.on_close()


def _url_path(parts: Sequence[str]) -> str:
    if not all(parts):
        raise Invalid("invalid_request", "A name is empty. Is a variable not set?")
    # A part made of dots would otherwise be resolved, as in a file's path.
    return "/v1/" + "/".join(quote(part, safe="@") if part.strip(".") else part.replace(".", "%2E") for part in parts)


def _checked_url(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    raise Invalid("invalid_setting", "The URL (EMBEDLOOM_URL) is not an address. Write it like http://localhost:8000.")


def _checked_key(key: str) -> str | None:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        message = "The API key (EMBEDLOOM_API_KEY) holds a character that no key has. Copy the key again."
        raise Invalid("invalid_setting", message)
    return key or None

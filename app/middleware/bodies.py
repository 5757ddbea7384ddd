"""Request bodies, read within their limits. A large JSON body waits on disk for its turn, and is parsed on a thread."""

import asyncio
import gc
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from fastapi import Request
from pydantic import ByteSize
from starlette.requests import ClientDisconnect

from app.middleware import json_parsing
from app.middleware.access import Caller, caller
from core.errors import EmbedloomError, Invalid, TooLarge
from core.limits import release_freed_memory
from store.settings import Settings

_JSON_TYPE = re.compile(r"application/([^;]*\+)?json\s*(;.*)?", re.IGNORECASE)
_SMALL_BYTES = 16 * 2**10  # parsed on the event loop, in a few milliseconds at worst
_LARGE_BYTES = 2**20  # from here on, a body can hold as many values as the default limit allows
_BYTES_PER_CALLER = 2.5 * _LARGE_BYTES  # two large bodies at once, with room for smaller ones beside them
_GC_THRESHOLDS = gc.get_threshold()


async def limited_stream(request: Request, limit: ByteSize, setting: str) -> AsyncIterator[bytes]:
    """The body's chunks. One that is too long is refused: unread if it says so itself, or else once it proves to be."""

    def check(size: int) -> None:
        if size > limit:
            message = f"The body is over the limit of {limit.human_readable()}. Send less, or raise {setting}."
            raise TooLarge("body_too_large", message, limit=limit)

    check(int(request.headers.get("content-length", 0)))
    received = 0
    try:
        async for chunk in request.stream():
            check(received := received + len(chunk))
            yield chunk
    except ClientDisconnect:
        raise Invalid("upload_broken", "The body broke off, and nothing was stored. Send it again.") from None


def body_of(request: Request) -> Any:
    """The validated body of a request to a route that takes one."""
    return request.scope["body"]


class BodyReader:
    """Reads the JSON bodies of one process."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(2, "bodies")  # more would only wait for the GIL
        self._held = Counter[Caller]()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reading(
        self, request: Request, validate: Callable[[Any], Any], *, quick_to_validate: bool = True
    ) -> AsyncIterator[None]:
        """Within the block, `body_of` has the request's body."""
        with SpooledTemporaryFile(_SMALL_BYTES * 8, dir=str(self._settings.data_dir)) as file:
            async for chunk in limited_stream(request, self._settings.max_json_bytes, "EMBEDLOOM_MAX_JSON_BYTES"):
                file.write(chunk)
            size = file.tell()
            if size and not _JSON_TYPE.fullmatch(request.headers.get("content-type", "")):
                message = "The body was not sent as JSON. Use `curl --json`, or set Content-Type: application/json."
                raise Invalid("not_json", message)
            if size <= _SMALL_BYTES:
                parsed = self._parse(file) if size else None
                request.scope["body"] = (
                    validate(parsed) if quick_to_validate else await asyncio.to_thread(validate, parsed)
                )
                yield
                return
            async with self._turn(min(size, _LARGE_BYTES)):
                with _without_full_collections():
                    await asyncio.get_running_loop().run_in_executor(self._threads, self._load, request, file, validate)
                    try:
                        if isinstance(body_of(request), EmbedloomError):
                            raise body_of(request)
                        yield
                    finally:
                        del request.scope["body"]  # Uvicorn keeps the scope for as long as the connection idles
                        if size >= _LARGE_BYTES:
                            self._threads.submit(release_freed_memory)

    def _load(self, request: Request, file: IO[bytes], validate: Callable[[Any], Any]) -> None:
        """Leaves the body, or its refusal, in the scope. A refusal's traceback would keep all that was parsed alive."""
        try:
            request.scope["body"] = validate(self._parse(file))
        except EmbedloomError as refusal:
            refusal.__context__ = None
            request.scope["body"] = refusal.with_traceback(None)

    def _parse(self, file: IO[bytes]) -> Any:
        file.seek(0)
        return json_parsing.parse(file.read(), self._settings.max_json_values)

    @asynccontextmanager
    async def _turn(self, size: int) -> AsyncIterator[None]:
        """Bounds the memory that one caller's bodies take at once. Other callers do not wait for them."""
        who = caller()
        while self._held[who] + size > _BYTES_PER_CALLER:
            await self._released.wait()
        self._held[who] += size
        try:
            yield
        finally:
            self._held[who] -= size
            self._released.set()
            self._released.clear()


@contextmanager
def _without_full_collections() -> Iterator[None]:
    """A full collection would walk every object of a large body while it holds the GIL, and find no garbage there."""
    gc.set_threshold(*_GC_THRESHOLDS[:2], 10**9)
    try:
        yield
    finally:
        gc.set_threshold(*_GC_THRESHOLDS)  # even if other bodies are in hand, so that collections never stop for good

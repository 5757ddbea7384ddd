"""Where a query is worked out, and how its reply is sent.

Quick work stays on the event loop. All else takes turns on threads, a piece of the reply at a time, so that a reply of
any length needs little memory, and work stops when its caller hangs up.
"""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send
from threadpoolctl import threadpool_limits

from core.limits import usable_cores
from core.search import interruption
from core.search.lookup import UnknownKey
from store.versions import Published

Fields = dict[str, Any]

to_json = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)

_CONTENT_TYPE = (b"content-type", b"application/json")
_LISTEN_AFTER_SECONDS = 0.005  # most calls are over sooner, and listening for a hang-up costs a task
_PIECE_BYTES = 1 << 20
_SMALL_BODY_BYTES = 1 << 14
_HUNG_UP = 499  # nginx's status for it, which only the log and the metrics see

# Apart from asyncio's own threads, which load models; and apart from each other, so that batches hold up no small call.
_small_calls = ThreadPoolExecutor(16, "query")
_large_calls = ThreadPoolExecutor(min(16, max(4, usable_cores())), "batch")


@dataclass(slots=True)
class Listing:
    """A JSON object with a list that is made while it is sent."""

    fields: Fields
    name: str
    entries: Iterable["Fields | Listing | orjson.Fragment"]
    after: Fields | None = None
    """Fields that follow the list, and may be filled in while it is made."""


Answer = Callable[[], Fields | Listing]
"""Works out all of a reply but its model and version."""


@asynccontextmanager
async def sharing_fairly() -> AsyncIterator[None]:
    """Keep the event loop quick beside long queries."""
    sys.setswitchinterval(0.0002)  # by default a thread keeps the GIL for 5 ms, and a request needs it many times
    gc.freeze()  # a large batch sets off a full collection, which would walk every imported module
    with threadpool_limits(1, "blas"):  # or a small product waits for the threads that a long scan is using
        yield


async def reply(
    request: Request, version: Published, answer: Answer, quick: bool = False, large: bool = False
) -> Response:
    """`quick` promises an answer within about a millisecond. `large` warns of much work, as a long body does."""
    if not quick:
        return _ReplyFromThreads(version, answer, small=not large and _is_small(request))
    try:
        if isinstance(body := _from(version, answer()), dict):
            return _WholeReply(to_json(body))
        list(_write(body, out := bytearray()))
        return _WholeReply(bytes(out))
    except UnknownKey as error:
        await asyncio.get_running_loop().run_in_executor(_small_calls, version.add_suggestions, error)
        raise


def with_fields(fields: Fields, body: Fields | Listing) -> Fields | Listing:
    return fields | body if isinstance(body, dict) else replace(body, fields=fields | body.fields)


def _is_small(request: Request) -> bool:
    return request.method != "POST" or 0 < int(request.headers.get("content-length", 0)) <= _SMALL_BODY_BYTES


def _from(version: Published, body: Fields | Listing) -> Fields | Listing:
    return with_fields({"model": version.model, "version": version.number}, body)


def _write(body: Fields | Listing, out: bytearray) -> Iterator[None]:
    """Append JSON to `out`, pausing whenever it is long enough to be sent and emptied."""
    if isinstance(body, dict):
        out += to_json(body)
        return
    out += to_json(body.fields | {body.name: []}).removesuffix(b"]}")
    comma = b""
    for entry in body.entries:
        interruption.stop_if_abandoned()
        out += comma
        comma = b","
        if isinstance(entry, Listing):
            yield from _write(entry, out)
        else:
            out += to_json(entry)
        if len(out) >= _PIECE_BYTES:
            yield
    out += b"]," + to_json(body.after)[1:] if body.after else b"]}"


class _WholeReply(Response):
    """JSON that is ready. Starlette's own constructor takes longer to work out these two headers."""

    status_code = 200
    background = None

    def __init__(self, body: bytes) -> None:
        self.body = body
        self.raw_headers = [_CONTENT_TYPE, (b"content-length", b"%d" % len(body))]


class _ReplyFromThreads(Response):
    """An error in the first piece is the call's error. A reply of one piece has a Content-Length."""

    def __init__(self, version: Published, answer: Answer, small: bool) -> None:
        self._out = bytearray()
        self._writing = self._work(version, answer, self._out)
        self._threads = _small_calls if small else _large_calls
        self._abandoned = Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()
        listening: list[asyncio.Task[None]] = []
        timer = loop.call_later(
            _LISTEN_AFTER_SECONDS, lambda: listening.append(loop.create_task(self._listen(receive)))
        )
        started = False
        try:
            piece, more = await loop.run_in_executor(self._threads, self._next_piece)
            if not more:
                return await _WholeReply(piece)(scope, receive, send)
            await send({"type": "http.response.start", "status": 200, "headers": [_CONTENT_TYPE]})
            started = True
            while more:
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                piece, more = await loop.run_in_executor(_large_calls, self._next_piece)
            await send({"type": "http.response.body", "body": piece})
        except interruption.Abandoned:
            if not started:
                await Response(status_code=_HUNG_UP)(scope, receive, send)
        finally:
            self._abandoned.set()  # this task may have been cancelled, with a thread still at work
            timer.cancel()
            for task in listening:
                task.cancel()

    async def _listen(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self._abandoned.set()

    @staticmethod
    def _work(version: Published, answer: Answer, out: bytearray) -> Iterator[None]:
        try:
            yield from _write(_from(version, answer()), out)
        except UnknownKey as error:
            version.add_suggestions(error)
            raise

    def _next_piece(self) -> tuple[bytes, bool]:
        """The next megabyte or so of the reply, and whether there may be more."""
        interruption.abandoned.set(self._abandoned)
        interruption.stop_if_abandoned()
        more = next(self._writing, "ended") is None
        piece = bytes(self._out)
        self._out.clear()
        return piece, more

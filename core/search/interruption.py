"""A way to stop a query, deep in its loops, once nobody waits for the answer."""

from contextvars import ContextVar
from threading import Event

abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Whoever runs a query on a thread may put an event here, and set it to stop the query."""


class Abandoned(Exception):
    """Nobody waits for the answer any more."""


def stop_if_abandoned() -> None:
    if (event := abandoned.get()) is not None and event.is_set():
        raise Abandoned

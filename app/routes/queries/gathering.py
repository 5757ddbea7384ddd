"""Single queries that arrive together are answered as one batch, which takes far less time for each."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

Query = TypeVar("Query")
Outcome = TypeVar("Outcome")


@dataclass(slots=True)
class _Batch:
    queries: list[Any] = field(default_factory=list)
    outcomes: list[Any] | None = None


_open: dict[Hashable, _Batch] = {}


async def gathered(kind: Hashable, query: Query, answer: Callable[[Sequence[Query]], Iterable[Outcome]]) -> Outcome:
    """Waits for one turn of the event loop, and no longer. Every caller of one `kind` has the same `answer`."""
    batch = _open.setdefault(kind, _Batch())
    place = len(batch.queries)
    batch.queries.append(query)
    try:
        await asyncio.sleep(0)
    finally:
        if _open.get(kind) is batch:
            del _open[kind]
    if batch.outcomes is None:  # the first to wake does the work
        batch.outcomes = list(answer(batch.queries))
    outcome: Outcome = batch.outcomes[place]
    return outcome

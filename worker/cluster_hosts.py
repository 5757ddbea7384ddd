"""Objects that stay on Dask workers, and calls to them that notice when a worker is lost.

Dask would quietly run a lost task again, which is wrong for one that changes an object. So every task is pinned to its
worker, and the caller repairs the loss.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from math import inf
from operator import getitem
from threading import Lock
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, get_worker
from distributed.client import FutureCancelledError

from core.errors import Unavailable

T = TypeVar("T")

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 60  # for a first worker, or for one to come back
_MOST_LOSSES = 5  # with no step finished in between


class Lost(Exception):
    """A worker has left, or has come back empty."""


class Resident:
    """Kept as a Dask actor, which is never spilled or moved, and is freed when the client goes."""

    def __init__(self, value: Any) -> None:
        self.value, self.attempt, self.lock = value, 0, Lock()


class Hosts:
    def __init__(self, client: Client, places: int, make: Callable[[], Any]) -> None:
        """`make` is called on a worker for each place, and again for each that was lost."""
        self._client, self._make = client, make
        self._residents: dict[int, Future[Any]] = {}
        self._attempt, self._settled = 0, False
        self._pending: list[Future[Any]] = []
        self.places = range(places)
        self.addresses: dict[int, str] = {}
        self.threads, self.memory = 1, 0
        """What each place has on the most crowded worker. A memory of 0 is no limit."""

    def retrying(self, step: Callable[[], T], repair: Callable[[], object], poll: Callable[[], object]) -> T:
        """Run `step`. First, and after each loss, put every place on a live worker and call `repair`."""
        self._poll = poll
        for _ in range(_MOST_LOSSES):
            try:
                if not self._settled:
                    self._settle()
                    repair()
                    self._settled = True
                return step()
            except Lost:
                log.warning("A Dask worker was lost. Its shards are rebuilt, and the step is repeated.")
                self.unsettle()
                self._client.cancel(self._pending)
            finally:
                self._pending.clear()
        message = f"Dask workers were lost {_MOST_LOSSES} times in a row. See their logs: they may lack memory."
        raise Unavailable("cluster_unstable", message)

    def unsettle(self) -> None:
        """Have the next `retrying` begin with its repair."""
        self._settled = False

    def call(self, place: int, method: Callable[..., Any], *args: Any) -> Future[Any]:
        """method(the object at this place, *args), where arguments may be futures."""
        return self._submit(place, _call, self._residents[place].key, self._attempt, method, *args)

    def split(self, place: int, whole: Future[Any], parts: int) -> list[Future[Any]]:
        """A future for each item of a list that lies at this place, so that each can travel alone."""
        items: list[Future[Any]] = self._client.map(
            getitem, [whole] * parts, range(parts), workers=[self.addresses[place]]
        )
        self._pending += items
        return items

    def send(self, place: int, value: Any) -> Future[Any]:
        """Put a large argument on a worker, past the scheduler. Others fetch it from there."""
        scatter = partial(self._client.scatter, [value], [self.addresses[place]], hash=False, asynchronous=True)
        future: Future[Any] = self._wait(scatter)[0]
        return future

    def gather(self, wanted: list[Future[Any]]) -> list[Any]:
        """Wait for these results, and let go of the tasks that led to them."""
        results: list[Any] = self._wait(lambda: self._client.gather(wanted, asynchronous=True))
        self._pending.clear()
        return results

    def workers(self) -> dict[str, dict[str, Any]]:
        """What the scheduler knows of each worker that is staying."""
        workers = self._client.scheduler_info(n_workers=-1).get("workers") if self._client.status == "running" else None
        if workers is None:
            raise Unavailable("cluster_unavailable", "The Dask scheduler stopped answering. Restart it, and try again.")
        return {address: worker for address, worker in workers.items() if worker["status"] in ("running", "paused")}

    def _submit(self, place: int, function: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = self._client.submit(function, *args, workers=[self.addresses[place]], pure=False)
        self._pending.append(future)
        return future

    def _settle(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (workers := self.workers()):
            if time.monotonic() > deadline:
                raise Unavailable("cluster_empty", "The Dask cluster has no workers. Start some, or set shards to 1.")
            self._poll()
            time.sleep(_POLL_SECONDS)
        self.addresses = {place: address for place, address in self.addresses.items() if address in workers}
        for place in self.places:
            if place not in self.addresses:
                load = Counter(self.addresses.values())
                self.addresses[place] = address = min(workers, key=load.__getitem__)
                self._residents[place] = self._client.submit(
                    _resident, self._make, workers=[address], pure=False, actor=True
                )
        crowds = [(workers[address], crowd) for address, crowd in Counter(self.addresses.values()).items()]
        self.threads = max(1, min(worker["nthreads"] // crowd for worker, crowd in crowds))
        self.memory = min(
            ((worker["memory_limit"] or 0) // crowd for worker, crowd in crowds), key=lambda size: size or inf
        )
        self._attempt += 1
        self.gather([self._submit(place, _enlist, self._residents[place], self._attempt) for place in self.places])

    def _wait(self, start: Callable[[], Any]) -> Any:
        async def finish() -> Any:
            return await start()

        loop: Any = self._client.loop
        waiting = asyncio.run_coroutine_threadsafe(finish(), loop.asyncio_loop)
        try:
            while not futures.wait([waiting], _POLL_SECONDS).done:
                self._poll()
                self._check_workers()
            return waiting.result()
        except (KilledWorker, FutureCancelledError) as error:
            raise Lost from error
        except OSError:
            time.sleep(_POLL_SECONDS)  # if it was a broken connection, the scheduler is about to know
            self._check_workers()
            raise
        finally:
            waiting.cancel()

    def _check_workers(self) -> None:
        if not self.workers().keys() >= set(self.addresses.values()):
            raise Lost


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10, direct_to_workers=True, set_as_default=False)
    except (OSError, ValueError) as error:
        message = "No Dask scheduler answers at EMBEDLOOM_DASK_ADDRESS. Start it, or set shards to 1."
        raise Unavailable("cluster_unavailable", message) from error
    with client:
        yield client


def _resident(make: Callable[[], Any]) -> Resident:
    return Resident(make())


def _enlist(actor: Any, attempt: int) -> None:
    resident: Any = get_worker().state.actors[actor.key]
    with resident.lock:  # wait out a call that an earlier attempt left running
        resident.attempt = attempt


def _call(key: str, attempt: int, method: Callable[..., T], *args: Any) -> T:
    resident: Any = get_worker().state.actors.get(key)
    if resident is None:
        raise Lost
    with resident.lock:
        if resident.attempt != attempt:
            raise Lost
        return method(resident.value, *args)

"""Plain threads that pull pieces of work until none is left."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from core.progress import Tick

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_TICK_SECONDS = 0.1


def thread_map(work: Callable[[int, Piece], Result], pieces: Sequence[Piece], threads: int, tick: Tick) -> list[Result]:
    """`work(thread, piece)` for each piece, begun in order. If it or `tick` raises, no further piece is begun."""
    waiting = deque(enumerate(pieces))
    results: dict[int, Result] = {}

    def pull(thread: int) -> None:
        while True:
            try:
                place, piece = waiting.popleft()
            except IndexError:
                return
            results[place] = work(thread, piece)

    with ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(pull, thread) for thread in range(min(threads, len(pieces)))}
        try:
            while running:
                finished, running = wait(running, _TICK_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                tick(len(results) / len(pieces))
        finally:
            waiting.clear()
    return [results[place] for place in range(len(pieces))]

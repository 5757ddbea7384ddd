"""Queries, training and alias moves at once, watching for errors and growth: `python -m benchmarks.soak MINUTES`."""

import argparse
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.service import Service, checked, running_service

_WORDS = [f"w{number}" for number in range(2000)]
_READINGS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--rate", type=float, default=100, help="queries a second, at most")
    options = parser.parse_args()
    statuses: list[int] = []
    stop = threading.Event()

    with running_service(cache_bytes="4MiB") as service, ThreadPoolExecutor(4) as pool:

        def repeat(step: Callable[[Service], None], seconds: float) -> int:
            done = 0
            while not stop.wait(seconds):
                step(service)
                done += 1
            return done

        train(service)
        move_alias(service)
        service.client.event_hooks["response"] = [lambda response: statuses.append(response.status_code)]
        paces = [(query, 2 / options.rate), (query, 2 / options.rate), (train, 2), (move_alias, 0.5)]
        loops = [pool.submit(repeat, *pace) for pace in paces]
        print("| minute | replies | 5xx | `serve`: MiB | open files | job's process: MiB | open files |")
        print("|---" * 7 + "|")
        try:
            for reading in range(1, _READINGS + 1):
                time.sleep(60 * options.minutes / _READINGS)
                minute, failed = options.minutes * reading / _READINGS, sum(status >= 500 for status in statuses)
                usage = " | ".join(map(_usage, (psutil.Process(service.process.pid), service.job_process())))
                print(f"| {minute:g} | {len(statuses):,} | {failed} | {usage} |", flush=True)
        finally:
            stop.set()
        *queries, jobs, moves = (loop.result() for loop in loops)
    print(f"\n{sum(queries):,} queries, {jobs} train jobs, {moves} alias moves. Statuses: {dict(Counter(statuses))}.")
    sys.exit(max(statuses) >= 500)


def query(service: Service) -> None:
    a, b, c = random.sample(_WORDS, 3)
    calls = [f"neighbors?key={a}", f"analogy?a={a}&b={b}&c={c}", f"vectors?key={a}", f"contexts?key={a}"]
    ref = random.choice(["soak", "soak@canary", "soak@latest"])
    service.client.get(f"/v1/models/{ref}/{random.choice([*calls, f'neighbors?key={a}x'])}")  # the last is a 404


def train(service: Service) -> None:
    """A new corpus, a new live version, and the old versions deleted."""
    tokens = random.sample(_WORDS * 25, 25 * len(_WORDS))
    corpus = "\n".join(" ".join(tokens[start : start + 20]) for start in range(0, len(tokens), 20))
    service.train("soak", corpus, params={"dim": 64, "epochs": 2, "threads": 1}, promote=True)
    service.client.post("/v1/models/soak/prune", json={"keep": 5})


def move_alias(service: Service) -> None:
    (model,) = checked(service.client.get("/v1/models"))["data"]
    service.client.put("/v1/models/soak/aliases/canary", json={"version": random.choice(model["versions"])})


def _usage(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 2**20:.0f} | {process.num_fds()}"


if __name__ == "__main__":
    main()

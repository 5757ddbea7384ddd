"""Queries, training and alias moves at once, watching for errors and growth: `python -m benchmarks.soak MINUTES`."""

import argparse
import random
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.service import running_service
from embedloom import Client, JobWarning, NotFound, Unavailable

_WORDS = [f"w{number}" for number in range(2000)]
_READINGS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    parser.add_argument("--rate", type=float, default=100, help="queries a second, at most")
    options = parser.parse_args()
    warnings.simplefilter("ignore", JobWarning)  # each corpus is random, so each promotion loses something
    outcomes: list[str] = []
    stop = threading.Event()

    with running_service(cache_bytes="4MiB") as service, ThreadPoolExecutor(4) as pool:

        def repeat(step: Callable[[Client], None], seconds: float) -> int:
            done = 0
            while not stop.wait(seconds):
                try:
                    step(service.api)
                    outcomes.append("answered")
                except NotFound as error:  # an unknown key, or a version that has just been pruned
                    outcomes.append(error.code)
                except Unavailable:
                    outcomes.append("failed")
                done += 1
            return done

        train(service.api)
        move_alias(service.api)
        paces = [(query, 2 / options.rate), (query, 2 / options.rate), (train, 2), (move_alias, 0.5)]
        loops = [pool.submit(repeat, *pace) for pace in paces]
        print("| minute | calls | failed | `serve`: MiB | open files | job's process: MiB | open files |")
        print("|---" * 7 + "|")
        try:
            for reading in range(1, _READINGS + 1):
                time.sleep(60 * options.minutes / _READINGS)
                minute, failed = options.minutes * reading / _READINGS, outcomes.count("failed")
                usage = " | ".join(map(_usage, (psutil.Process(service.process.pid), service.job_process())))
                print(f"| {minute:g} | {len(outcomes):,} | {failed} | {usage} |", flush=True)
        finally:
            stop.set()
        *queries, jobs, moves = (loop.result() for loop in loops)
    print(f"\n{sum(queries):,} queries, {jobs} train jobs, {moves} alias moves. Outcomes: {dict(Counter(outcomes))}.")
    sys.exit("failed" in outcomes)


def query(client: Client) -> None:
    a, b, c = random.sample(_WORDS, 3)
    model = client.model(random.choice(["soak", "soak@canary", "soak@latest"]))
    calls: list[Callable[[], object]] = [
        lambda: model.neighbors(a),
        lambda: model.analogy(a, b, c),
        lambda: model.vectors(a),
        lambda: model.contexts(a),
        lambda: model.neighbors(f"{a}x"),  # an unknown key
    ]
    random.choice(calls)()


def train(client: Client) -> None:
    """A new corpus, a new live version, and the old versions deleted."""
    tokens = random.sample(_WORDS * 25, 25 * len(_WORDS))
    lines = (tokens[start : start + 20] for start in range(0, len(tokens), 20))
    corpus = client.upload(lines, "soak.jsonl", replace=True)
    client.train("soak", corpus, dim=64, epochs=2, threads=1, promote=True).prune(keep=5)


def move_alias(client: Client) -> None:
    (model,) = client.models()
    client.model(f"soak@{random.choice(model.versions)}").promote("canary")


def _usage(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 2**20:.0f} | {process.num_fds()}"


if __name__ == "__main__":
    main()

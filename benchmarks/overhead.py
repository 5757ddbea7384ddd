"""What the service adds around the work: `python -m benchmarks.overhead`."""

import random
import secrets
import time
from statistics import median

from benchmarks.load import requests_per_second
from benchmarks.service import Service, running_service

_REPEATS = 9


def main() -> None:
    started = time.perf_counter()
    with running_service() as service:
        rows = {"`serve` on a new data folder, until /readyz answers": time.perf_counter() - started}
        words = [f"w{number}" for number in range(100)]
        service.train("tiny", "\n".join(" ".join(random.choices(words, k=12)) for _ in range(3000)))  # warms the child
        for measure, name in (
            (tiny_job, "a tiny train job, from submission to its first answer"),
            (around_the_job, "of which outside reading, training and indexing"),
        ):
            rows[name] = median(measure(service) for _ in range(_REPEATS))
        rows["cancel, until the job's process is gone"] = cancel(service)
        without_key, with_key = query_rates(service)
    print("| | seconds |\n|---|---|")
    for name, seconds in rows.items():
        print(f"| {name} | {seconds:.3f} |")
    print(f"\nQueries a second on the tiny model: {without_key:,.0f} without a key, {with_key:,.0f} with one.")


def tiny_job(service: Service) -> float:
    started = time.perf_counter()
    job = service.api.submit(
        "train", {"model": "tiny", "datasets": ["tiny.txt"], "params": {"epochs": 1}, "align": False}
    )
    service.api.model(str(service.api.wait(job).ref)).neighbors("w1")
    return time.perf_counter() - started


def around_the_job(service: Service) -> float:
    return tiny_job(service) - sum(service.api.model("tiny@latest").info().timings.values())


def cancel(service: Service) -> float:
    job = service.submit("train", model="endless", datasets=["tiny.txt"], params={"epochs": 10_000, "sample": 0})
    service.wait(job, seconds=0.6)
    process, started = service.job_process(), time.perf_counter()
    service.api.cancel(job)
    process.wait()
    return time.perf_counter() - started


def query_rates(service: Service) -> tuple[float, float]:
    """The best of five turns each, on two servers over one data folder. A key shows most on a quick query."""
    paths = [f"/v1/models/tiny/neighbors?key=w{number}" for number in range(100)]
    with running_service("--no-worker", data_dir=service.data_dir, admin_key=secrets.token_hex()) as guarded:
        key = guarded.api.create_key("benchmark").key
        turns = [
            (requests_per_second(service.url, paths, 1), requests_per_second(guarded.url, paths, 1, key))
            for _ in range(5)
        ]
    return max(turn[0] for turn in turns), max(turn[1] for turn in turns)


if __name__ == "__main__":
    main()

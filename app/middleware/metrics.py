"""Prometheus metrics. `serve` has every process count into shared files, so that any of them reports the total."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil
from prometheus_client import CollectorRegistry, Gauge, Histogram, Metric, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import select

from core.errors import Unavailable
from store.database import Database, Now
from store.jobs import ACTIVE
from store.tables import jobs

LOADED_MODELS = Gauge("embedloom_loaded_models", "Versions open, over all processes", multiprocess_mode="livesum")
_LATENCY = Histogram(
    "embedloom_request_seconds",
    "Time to answer a request",
    ["method", "route", "status"],
    buckets=[0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30],
)


@cache
def latency(method: str, route: str, status: int) -> Histogram:
    return _LATENCY.labels(method, route, status)


class _Queue(Collector):
    """Read from the database when asked, so it covers workers on every host."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        query = select(jobs.c.status, Now() - jobs.c.created_at, jobs.c.progress).where(jobs.c.status.in_(ACTIVE))
        with suppress(Unavailable), self._database.connect() as connection:
            rows = connection.execute(query).all()
            ages = [age for status, age, _ in rows if status == "queued"]
            rates = [
                (progress or {}).get("tokens_per_second") or 0 for status, _, progress in rows if status == "running"
            ]
            yield GaugeMetricFamily("embedloom_jobs_queued", "Jobs that wait for a worker", len(ages))
            yield GaugeMetricFamily("embedloom_jobs_running", "Jobs in progress", len(rates))
            yield GaugeMetricFamily("embedloom_queue_age_seconds", "Of the oldest queued job", max(ages, default=0))
            yield GaugeMetricFamily("embedloom_tokens_per_second", "Summed over running jobs", sum(rates))


def exposition(database: Database) -> bytes:
    for file in Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]).glob("gauge_livesum_*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Queue(database))
    return generate_latest(registry)

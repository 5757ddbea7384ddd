"""What a running job is given: `worker.jobs.<kind>.run(request, job)` returns its result."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from sqlalchemy import Connection

from core.errors import Unavailable
from core.evaluation.tasks import Score
from core.progress import Progress, Report
from core.source import Source
from core.version import DatasetUse, Version
from store import aliases, checkpoints, datasets, jobs, registry, seals
from store.leases import Lease
from store.requests.base import JobRequest
from store.store import Store
from store.versions import Published, open_published

T = TypeVar("T")

log = logging.getLogger(__name__)


class WaitingForChildren(BaseException):
    """Unwinds a job that has handed work to its children."""


class Job:
    def __init__(self, store: Store, record: jobs.JobRecord, report: Report, held: ExitStack) -> None:
        self.id = record.id
        self.settings = store.settings
        self.scratch = held.enter_context(store.cache.scratch())
        """An empty folder, removed when this attempt ends."""
        self.result: dict[str, Any] = {}
        """Goes into the job's result. Publishing ends the job, so what belongs there must be put here before."""
        self.lease = Lease(record.id, record.attempt)
        self.ended = False
        self._store, self._record, self._report, self._held = store, record, report, held
        self._progress = record.progress

    def report(self, progress: Progress) -> None:
        if not progress.losses and self._progress and self._progress.losses:  # the curve outlasts the training stage
            progress = progress.model_copy(update={"losses": self._progress.losses})
        self._progress = progress
        self._report(progress)

    def source(self, name: str) -> Source:
        """One of the request's `dataset_names()`, as it was at submission."""
        return self._open(self._record.pins.datasets[name])

    def source_of(self, use: DatasetUse) -> Source | None:
        """A dataset that some version was trained on, if those bytes are still there. It is pinned from now on."""

        def pin(connection: Connection) -> datasets.Dataset | None:
            dataset = self._record.pins.add_content(connection, use.sha256)
            self.lease.update(connection, pins=self._record.pins)
            return dataset

        dataset = self.write(pin)
        return self._open(replace(dataset, name=use.name)) if dataset else None

    def version(self, ref: str) -> Published:
        """One of the request's `refs()`, as it was at submission."""
        return self._retry_during_outage(lambda: open_published(self._store, self._record.pins.versions[ref]))

    def live(self, model: str) -> Published | None:
        """The model's live version as of now. It is pinned from now on, or it might be deleted while it is read."""

        def pin(connection: Connection) -> registry.VersionRef | None:
            if aliases.target(connection, model, registry.LIVE) is None:
                return None
            live = registry.resolve(connection, model)
            self._record.pins.versions[str(live)] = live
            self.lease.update(connection, pins=self._record.pins)
            return live

        live = self.write(pin)
        return self.version(str(live)) if live else None

    def scores(self, version: Published) -> list[Score]:
        return self._read(lambda connection: registry.read_scores(connection, version.model, version.number))

    def add_scores(self, version: Published, scores: Sequence[Score]) -> None:
        self.write(lambda connection: registry.add_scores(connection, version.model, version.number, scores))

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder of this host's cache, kept while the job runs. If missing or damaged, `build` fills a stand-in."""

        def build_and_seal(folder: Path) -> None:
            build(folder)
            seals.seal(folder)

        return self._held.enter_context(self._store.cache.checked(name, build_and_seal, seals.verify))

    def save_checkpoint(self, folder: Path) -> None:
        """Store a flat folder in place of the last one. Its files may be deleted afterwards, but not written to."""
        blob = self._retry_during_outage(lambda: checkpoints.save(self._store, folder, self.id))
        replaced = self._read(lambda connection: jobs.get(connection, self.id)).checkpoint
        self.write(lambda connection: self.lease.update(connection, checkpoint=blob))
        if replaced:
            self._retry_during_outage(lambda: self._store.blobs.delete(replaced))

    def load_checkpoint(self, job_id: str | None = None) -> Path | None:
        """The last folder, if it is whole, that this job saved or that one of its children did. Read-only."""
        blob = self._read(lambda connection: jobs.get(connection, job_id or self.id)).checkpoint
        if blob is None:
            return None
        return self._retry_during_outage(lambda: self._held.enter_context(checkpoints.opened(self._store, blob)))

    def children(self) -> list[jobs.JobRecord]:
        """The jobs that this one has spawned, in order. All have ended."""
        return self._read(lambda connection: jobs.children(connection, self.id))

    def siblings(self) -> list[jobs.JobRecord]:
        """The children of this job's parent, itself among them."""
        return self._read(lambda connection: jobs.children(connection, self._record.parent_id or ""))

    def spawn(self, requests: Sequence[JobRequest]) -> NoReturn:
        """Queue children, which share this job's pins, and free the worker. Once they end, `run` is called afresh."""

        def hand_over(connection: Connection) -> None:
            for request in requests:
                jobs.enqueue(connection, request, self._record.pins, parent_id=self.id)
            self.lease.sleep(connection, progress=self._progress)

        self.write(hand_over)
        raise WaitingForChildren

    def publish(
        self,
        model: str,
        version: Version,
        scores: Sequence[Score],
        conclude: Callable[[int | None, bool], dict[str, Any]],
    ) -> dict[str, Any]:
        """Store a version, then number it and end the job in one transaction. Returns the job's result.

        `conclude` is called inside that transaction with the number that is live then, and whether this is the
        model's only version. What it returns joins the result; if that has `"live": True`, the version becomes live.
        """
        self.report(Progress(stage="publishing"))
        blob = self._retry_during_outage(lambda: self._store.put("versions", version.folder, self.id))

        def commit(connection: Connection) -> dict[str, Any]:
            first = not registry.read_models(connection, model)
            outcome = conclude(aliases.target(connection, model, registry.LIVE), first)
            number = registry.add_version(connection, model, version, blob, scores, self.id)
            if outcome["live"]:
                aliases.move(connection, model, registry.LIVE, number, "job")
            return self._succeed(connection, {"model": model, "version": number} | outcome)

        result = self.write(commit)
        self.ended = True
        return result

    def finish(self, result: dict[str, Any]) -> None:
        if not self.ended:
            self.write(lambda connection: self._succeed(connection, result))

    def write(self, change: Callable[[Connection], T]) -> T:
        """Run a transaction that commits only if the job is still ours."""

        def fenced() -> T:
            with self._store.database.write() as connection:
                self.lease.check(connection)
                return change(connection)

        return self._retry_during_outage(fenced)

    def _open(self, dataset: datasets.Dataset) -> Source:
        return self._retry_during_outage(lambda: self._held.enter_context(datasets.opened(self._store, dataset)))

    def _succeed(self, connection: Connection, result: dict[str, Any]) -> dict[str, Any]:
        result = self.result | result
        done = Progress(stage="done", percent=100, losses=self._progress.losses if self._progress else [])
        self.lease.succeed(connection, result, progress=done)
        return result

    def _read(self, query: Callable[[Connection], T]) -> T:
        def connected() -> T:
            with self._store.database.connect() as connection:
                return query(connection)

        return self._retry_during_outage(connected)

    def _retry_during_outage(self, step: Callable[[], T]) -> T:
        """Wait out an outage, rather than lose the work done so far."""
        deadline = time.monotonic() + self.settings.outage_seconds
        while True:
            try:
                return step()
            except Unavailable as error:
                if error.code not in ("database_unavailable", "storage_unavailable") or time.monotonic() > deadline:
                    raise
                log.warning(error.message)
                time.sleep(1)

"""The datasets and versions that a job reads. Each is pinned first, so that it cannot be deleted meanwhile."""

from dataclasses import replace

from sqlalchemy import Connection

from core.evaluation.tasks import Score
from core.source import Source
from core.version import DatasetUse
from store import aliases, datasets, registry
from store.versions import Published, open_published
from worker.attempt import Attempt


class JobInputs:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._pins = attempt.record.pins

    def resolve_refs(self) -> None:
        """Pin what the request's refs stand for now, if it asks for that. Later attempts and trials get the same."""

        def pin(connection: Connection) -> None:
            self._pins.versions = {ref: registry.resolve(connection, ref) for ref in self._pins.versions}
            self._pins.provisional = False
            self._attempt.lease.update(connection, pins=self._pins)

        if self._pins.provisional:
            self._attempt.write(pin)

    def source(self, name: str) -> Source:
        """One of the request's `dataset_names()`, as it was at submission."""
        return self._open(self._pins.datasets[name])

    def uploaded_at(self, name: str) -> float:
        return self._pins.datasets[name].created_at

    def source_of(self, use: DatasetUse) -> Source | None:
        """A dataset that some version was trained on, if those bytes are still there."""

        def pin(connection: Connection) -> datasets.Dataset | None:
            dataset = self._pins.add_content(connection, use.sha256)
            self._attempt.lease.update(connection, pins=self._pins)
            return dataset

        dataset = self._attempt.write(pin)
        return self._open(replace(dataset, name=use.name)) if dataset else None

    def version(self, ref: str) -> Published:
        """One of the request's `refs()`, or what `pin_live` returned."""
        return self._attempt.retry_during_outage(lambda: open_published(self._attempt.store, self._pins.versions[ref]))

    def pin_live(self, model: str) -> registry.VersionRef | None:
        """The model's live version as of now."""

        def pin(connection: Connection) -> registry.VersionRef | None:
            if aliases.target(connection, model, registry.LIVE) is None:
                return None
            live = registry.resolve(connection, model)
            self._pins.versions[str(live)] = live
            self._attempt.lease.update(connection, pins=self._pins)
            return live

        return self._attempt.write(pin)

    def scores(self, version: Published) -> list[Score]:
        return self._attempt.read(lambda connection: registry.read_scores(connection, version.model, version.number))

    def _open(self, dataset: datasets.Dataset) -> Source:
        return self._attempt.hold(lambda: datasets.opened(self._attempt.store, dataset))

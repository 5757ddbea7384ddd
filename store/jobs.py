"""Jobs as their owners see them: submitted, listed and cancelled. store.leases is the workers' side."""

import json
import secrets
from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError
from sqlalchemy import ColumnElement, Connection, Text, cast, func, insert, select, update

from core.errors import Conflict, Invalid, NotFound, TooLarge
from core.progress import Progress
from store import aliases, datasets, registry
from store.database import Now
from store.datasets import Dataset
from store.requests.base import JobRequest
from store.requests.senses import corpus_deleted
from store.requests.sweep import SweepRequest
from store.store import Store
from store.tables import jobs

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")

_MOST_BODY_BYTES = 8 * 2**20  # a job shows its request in every reply
_PAGE_BYTES = 4 * 2**20
_VALUES_PER_STATEMENT = 10_000  # SQLite binds at most 32,766 values, and PostgreSQL 65,535


class Pins(BaseModel):
    """What the names in a job's request stand for. None of it can be deleted until the job ends."""

    datasets: dict[str, Dataset]
    versions: dict[str, registry.VersionRef]
    provisional: bool = False
    """Whether `versions` are to be resolved once more, when the job starts."""
    target_model: str | None = None
    """The model that the job adds a version to."""
    live_at_submission: int | None = None
    """The number of that model's live version."""

    def add_content(self, connection: Connection, sha256: str) -> Dataset | None:
        """Pin these bytes, under whatever name they are still to be had."""
        dataset = next((pinned for pinned in self.datasets.values() if pinned.sha256 == sha256), None)
        if dataset is None and (dataset := datasets.with_content(connection, sha256)):
            self.datasets[f"sha256/{sha256}"] = dataset  # no dataset's name has a slash
        return dataset


class JobRecord(BaseModel):
    """A row of the table `jobs`."""

    position: int
    id: str
    kind: str
    status: Status
    request: dict[str, Any]
    pins: Pins
    parent_id: str | None
    attempt: int
    crashes: int
    checkpoint: str | None
    progress: Progress | None
    result: dict[str, Any] | None
    error: dict[str, Any] | None
    created_at: float
    started_at: float | None
    finished_at: float | None

    @property
    def ended(self) -> bool:
        return self.status not in ACTIVE


def submit(store: Store, request: JobRequest, idempotency_key: str | None = None) -> JobRecord:
    request.check(store.settings)
    body = _body(request)
    with store.database.write() as connection:
        if idempotency_key is not None and (earlier := where(connection, jobs.c.idempotency_key == idempotency_key)):
            if (earlier[0].kind, earlier[0].request) != (request.kind, body):
                message = "This Idempotency-Key was used for a different request. Use a new key for a new job."
                raise Conflict("idempotency_key_reused", message, job=earlier[0].id)
            return earlier[0]
        limit = store.settings.max_queued_jobs
        queued = select(func.count()).where(jobs.c.status == "queued", jobs.c.parent_id.is_(None))
        if connection.execute(queued).scalar_one() >= limit:
            message = f"The queue is full at {limit} jobs. Wait, cancel some, or raise EMBEDLOOM_MAX_QUEUED_JOBS."
            raise TooLarge("queue_full", message, limit=limit)
        return get(connection, enqueue(connection, request, _pin(connection, request), idempotency_key=idempotency_key))


def _pin(connection: Connection, request: JobRequest) -> Pins:
    hashes, model = request.dataset_hashes(), request.target_model()
    pins = Pins(
        datasets={name: datasets.get(connection, name, hashes.get(name)) for name in request.dataset_names()},
        versions={ref: registry.resolve(connection, ref) for ref in request.refs()},
        provisional=request.resolves_refs_at_start and bool(request.refs()),
        target_model=model,
        live_at_submission=aliases.target(connection, model, registry.LIVE) if model else None,
    )
    for ref in request.corpus_refs():
        manifest = registry.stored_manifest(connection, pins.versions[ref])
        for use in manifest.datasets if manifest.reader else []:
            if pins.add_content(connection, use.sha256) is None:
                raise corpus_deleted(ref, use.name)
    return pins


def enqueue(connection: Connection, request: JobRequest, pins: Pins, **columns: str | None) -> str:
    job_id = secrets.token_hex(8)
    row = {"id": job_id, "kind": request.kind, "status": "queued", "request": _body(request), "pins": pins}
    connection.execute(insert(jobs).values(**row, **columns, attempt=0, crashes=0, created_at=Now()))
    return job_id


def _body(request: JobRequest) -> dict[str, Any]:
    try:
        text = request.model_dump_json(by_alias=True, exclude_unset=True)
    except PydanticSerializationError:
        raise Invalid("invalid_request", "The body has half of a surrogate pair. Send valid Unicode.") from None
    if len(text.encode()) > _MOST_BODY_BYTES:
        message = f"A job's body is limited to {_MOST_BODY_BYTES >> 20} MiB. Name fewer keys, datasets or settings."
        raise TooLarge("job_too_large", message, limit=_MOST_BODY_BYTES)
    return dict(json.loads(text))


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    """Oldest first."""
    query = select(jobs).where(*conditions).order_by(jobs.c.position)
    return [JobRecord(**row) for row in connection.execute(query).mappings()]


def get(connection: Connection, job_id: str) -> JobRecord:
    if job_id.isprintable() and (found := where(connection, jobs.c.id == job_id)):
        return found[0]
    raise NotFound("unknown_job", f"There is no job {job_id!r}. GET /v1/jobs lists those that exist.", job=job_id)


def active_pins(connection: Connection) -> dict[str, Pins]:
    """By the id of each queued or running job. Their requests, which may be large, are not read."""
    rows = connection.execute(select(jobs.c.id, jobs.c.pins).where(jobs.c.status.in_(ACTIVE)))
    return {job_id: Pins.model_validate(pins) for job_id, pins in rows}


def page(connection: Connection, *conditions: ColumnElement[bool], limit: int) -> tuple[list[JobRecord], bool]:
    """The newest `limit` jobs, or fewer if they are large, and whether there are more."""
    size = func.length(cast(jobs.c.request, Text)) + func.coalesce(func.length(cast(jobs.c.result, Text)), 0)
    newest = select(jobs.c.position, size).where(*conditions).order_by(jobs.c.position.desc()).limit(limit + 1)
    positions: list[int] = []
    total, more = 0, False
    with connection.execute(newest) as rows:
        for position, length in rows:
            total += length
            if more := len(positions) == limit or (bool(positions) and total > _PAGE_BYTES):
                break
            positions.append(position)
    return where(connection, jobs.c.position.in_(positions))[::-1], more


def children(connection: Connection, job_id: str) -> list[JobRecord]:
    return where(connection, jobs.c.parent_id == job_id)


def children_of_active(connection: Connection) -> set[str]:
    """The ids of the jobs whose parent has not ended."""
    parent = jobs.alias("parent")
    query = select(jobs.c.id).join(parent, parent.c.id == jobs.c.parent_id).where(parent.c.status.in_(ACTIVE))
    return set(connection.scalars(query))


def count_trials(connection: Connection, sweep_id: str) -> None:
    """Bring up to date the progress of a sweep, which sleeps while its trials run."""
    search = SweepRequest.model_validate(get(connection, sweep_id).request).search
    statuses = connection.scalars(select(jobs.c.status).filter_by(parent_id=sweep_id)).all()
    ended, planned = sum(status not in ACTIVE for status in statuses), search.trials if search else len(statuses)
    asleep = update(jobs).filter_by(id=sweep_id, status="running", lease_expires_at=None)
    connection.execute(asleep.values(progress=Progress(stage="trials", percent=100 * ended / planned)))


def ended_among(connection: Connection, ids: Collection[str]) -> set[str]:
    return found_in(connection, jobs.c.id, ids, jobs.c.status.not_in(ACTIVE))


def found_in(
    connection: Connection, column: ColumnElement[str], values: Collection[str], *conditions: ColumnElement[bool]
) -> set[str]:
    """Those of `values`, however many, that `column` holds in a row that meets the conditions."""
    listed, found = list(values), set[str]()
    for start in range(0, len(listed), _VALUES_PER_STATEMENT):
        among = column.in_(listed[start : start + _VALUES_PER_STATEMENT])
        found.update(connection.scalars(select(column).where(among, *conditions)))
    return found


def cancel(connection: Connection, job_id: str) -> JobRecord:
    """End a job and its children. From here on nothing of theirs is published, and their workers stop them."""
    get(connection, job_id)
    family = (jobs.c.id == job_id) | (jobs.c.parent_id == job_id)
    connection.execute(
        update(jobs).where(family, jobs.c.status.in_(ACTIVE)).values(status="cancelled", finished_at=Now())
    )
    job = get(connection, job_id)
    if job.status != "cancelled":
        raise Conflict("job_ended", f"The job has already {job.status}: there is nothing to cancel.", status=job.status)
    return job

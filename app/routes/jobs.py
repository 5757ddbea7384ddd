"""Everything slow: submitted, watched and cancelled."""

import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, field_validator

from app.errors import Error, documented
from app.middleware.access import without_quoted_data
from app.routes.dependencies import STRICT_QUERY, StoreDep
from app.routes.pages import Limit, NumberCursor, Page
from core.errors import Conflict, NotFound, TooLarge, Unavailable
from core.progress import Progress
from store import jobs, tables
from store.requests.base import JobRequest
from store.requests.kinds import SUBMITTABLE

router = APIRouter(tags=["jobs"], dependencies=STRICT_QUERY)

JobPath = Annotated[str, Path(examples=["3f9c1a7be2d04c55"])]
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="Sent again, it returns the job that it first made")
]
_EVENT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Job(BaseModel, from_attributes=True):
    id: str = Field(examples=["3f9c1a7be2d04c55"])
    kind: str = Field(examples=["train"])
    status: jobs.Status
    progress: Progress | None = Field(examples=[{"stage": "done", "percent": 100, "losses": [2.4, 2.1]}])
    result: dict[str, Any] | None = Field(examples=[{"model": "wiki", "version": 1, "live": True}])
    error: Error | None = Field(examples=[None])
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    request: dict[str, Any] = Field(examples=[{"model": "wiki", "datasets": ["wiki.txt.gz"]}])
    parent_id: str | None = Field(examples=[None])
    attempt: int = Field(description="How many times a worker has taken it up", examples=[1])

    @field_validator("error", mode="before")
    @classmethod
    def _error_as_the_caller_may_see_it(cls, error: Any) -> Any:
        return without_quoted_data(error) if isinstance(error, dict) else error

    @field_validator("result")
    @classmethod
    def _result_as_the_caller_may_see_it(cls, result: dict[str, Any] | None) -> dict[str, Any] | None:
        def screened(row: dict[str, Any]) -> dict[str, Any]:
            return row | {"error": without_quoted_data(row["error"])} if row["error"] else row

        with_errors = {"trials", "evaluation_errors"}.intersection(result or ())
        return result and result | {name: list(map(screened, result[name])) for name in with_errors}


def _add_submit_route(request_type: type[JobRequest]) -> None:
    kind = request_type.kind

    def submit(body: JobRequest, response: Response, store: StoreDep, idempotency_key: IdempotencyKey = None) -> Job:
        job = jobs.submit(store, body, idempotency_key)
        log.info("Job submitted", extra={"fields": {"job_id": job.id, "kind": kind}})
        response.headers["location"] = f"/v1/jobs/{job.id}"
        return Job.model_validate(job)

    submit.__annotations__["body"] = request_type
    router.post(
        f"/v1/jobs/{kind}",
        name=f"submit_{kind}_job",
        description="Queue the job, with the datasets that it names as they are now.",
        status_code=202,
        responses=documented(NotFound, Conflict, TooLarge),
    )(submit)


for _request_type in SUBMITTABLE:
    _add_submit_route(_request_type)


@router.post("/v1/jobs/{kind}", include_in_schema=False)
async def submit_unknown_kind(kind: str) -> None:
    kinds = ", ".join(request_type.kind for request_type in SUBMITTABLE)
    raise NotFound("unknown_job_kind", f"There is no kind of job {kind!r}. Choose from {kinds}.")


@router.get("/v1/jobs")
def list_jobs(
    store: StoreDep,
    status: jobs.Status | None = None,
    kind: Annotated[str | None, Query(pattern="^[a-z]+$", examples=["train"])] = None,
    parent_id: Annotated[str | None, Query(pattern="^[0-9a-f]+$", description="Only this sweep's trials")] = None,
    cursor: NumberCursor = None,
    limit: Limit = 100,
) -> Page[Job]:
    """Newest first. A page of large jobs ends early."""
    wanted = {"status": status, "kind": kind, "parent_id": parent_id}
    conditions = [tables.jobs.c[column] == value for column, value in wanted.items() if value is not None]
    if cursor is not None:
        conditions.append(tables.jobs.c.position < cursor)
    with store.database.connect() as connection:
        found, more = jobs.page(connection, *conditions, limit=limit)
    return Page(data=[Job.model_validate(job) for job in found], next=str(found[-1].position) if more else None)


async def _current(id: JobPath, request: Request) -> jobs.JobRecord:
    def read() -> jobs.JobRecord:
        with request.app.state.store.database.connect() as connection:
            return jobs.get(connection, id)

    job = await run_in_threadpool(read)
    if job.status == "succeeded":  # whoever hears of a new version may ask for it at once
        await request.app.state.registry_cache.refresh()
        if isinstance(model := (job.result or {}).get("model"), str):
            await request.app.state.handover.settle(model)
    return job


CurrentJob = Annotated[jobs.JobRecord, Depends(_current)]


@router.get("/v1/jobs/{id}", responses=documented(NotFound))
async def get_job(
    job: CurrentJob,
    request: Request,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for its end", examples=[30])] = 0,
) -> Job:
    """With `wait`, the reply comes as soon as the job ends, or else when the time is up."""
    if wait and not job.ended:
        await request.app.state.job_waiters.until_ended(job.id, wait)
        job = await _current(job.id, request)
    return Job.model_validate(job)


@router.get("/v1/jobs/{id}/events", response_class=EventSourceResponse, responses=documented(NotFound))
async def follow_job(job: CurrentJob, request: Request) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: the job as it is now, again at every change, and last of all as it ended."""
    yield ServerSentEvent(data=Job.model_validate(job))
    waiters = request.app.state.job_waiters
    while not job.ended and not waiters.closed:
        await waiters.until_ended(job.id, _EVENT_SECONDS)
        with suppress(Unavailable):
            before, job = job, await _current(job.id, request)
            if job != before:
                yield ServerSentEvent(data=Job.model_validate(job))


@router.post("/v1/jobs/{id}/cancel", responses=documented(NotFound, Conflict))
def cancel_job(id: JobPath, store: StoreDep) -> Job:
    """From this reply on, the job publishes nothing. Cancelling a sweep cancels its trials."""
    with store.database.write() as connection:
        return Job.model_validate(jobs.cancel(connection, id))

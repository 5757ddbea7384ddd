"""What a job returns, and `commit`, the one place where that is stored and the job ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from core.evaluation.tasks import Score
from core.progress import Progress
from core.version import Version
from store import aliases, jobs, registry
from store.requests.base import JobRequest
from store.versions import Published
from worker.context import Job
from worker.promotion import Promotion

Result = dict[str, Any]
"""What users see as the job's `result`."""


@dataclass(frozen=True)
class Finished:
    """A result, and nothing else to store."""

    result: Result


@dataclass(frozen=True)
class NewScores:
    """Scores for a version that exists."""

    result: Result
    version: Published
    scores: Sequence[Score]


@dataclass(frozen=True)
class NewVersion:
    """A version written in the job's scratch folder. `commit` adds its number to the result, and whether it is live."""

    result: Result
    model: str
    version: Version
    scores: Sequence[Score]
    promotion: Promotion


@dataclass(frozen=True)
class NewChildren:
    """Jobs to queue, which share this job's pins. It sleeps until they have ended, and is then run afresh."""

    requests: Sequence[JobRequest]


Outcome = Finished | NewScores | NewVersion | NewChildren


def commit(job: Job, outcome: Outcome) -> None:
    """Store the outcome and release the job in one transaction, so that both happen once or neither does."""
    attempt, blob = job.attempt, ""
    if isinstance(outcome, NewVersion):  # too slow for a transaction; until a row names it, a blob is invisible
        job.report(Progress(stage="publishing"))
        folder = outcome.version.folder
        blob = attempt.retry_during_outage(lambda: attempt.store.put("versions", folder, job.id))

    def transaction(connection: Connection) -> None:
        if isinstance(outcome, NewChildren):
            for request in outcome.requests:
                jobs.enqueue(connection, request, attempt.record.pins, parent_id=job.id)
            attempt.lease.sleep(connection, progress=job.progress)
            return
        result = outcome.result
        if isinstance(outcome, NewScores):
            registry.add_scores(connection, outcome.version.model, outcome.version.number, outcome.scores)
        elif isinstance(outcome, NewVersion):
            result = result | _add_version(connection, outcome, blob, job.id)
        done = Progress(stage="done", percent=100, losses=job.progress.losses if job.progress else [])
        attempt.lease.succeed(connection, result, progress=done)

    attempt.write(transaction)


def _add_version(connection: Connection, new: NewVersion, blob: str, job_id: str) -> Result:
    is_first = not registry.read_models(connection, new.model)
    decision = new.promotion.decide(aliases.target(connection, new.model, registry.LIVE), is_first)
    number = registry.add_version(connection, new.model, new.version, blob, new.scores, job_id)
    if decision["live"]:
        aliases.move(connection, new.model, registry.LIVE, number, "job")
    return {"model": new.model, "version": number} | decision

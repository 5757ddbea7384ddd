"""The queue as workers see it. A claim is a lease, and every write under it is fenced by its attempt number."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, case, exists, select, update

from core.errors import EmbedloomError
from core.progress import Progress
from store.database import Database, Now
from store.jobs import ACTIVE, JobRecord
from store.tables import jobs

_waiting, _child = jobs.alias("waiting"), jobs.alias("child")

# Queued, or its worker is gone, or it went to sleep and its children have ended.
_NEXT = (
    select(_waiting.c.position)
    .where(_waiting.c.status.in_(ACTIVE))
    .where(_waiting.c.lease_expires_at.is_(None) | (_waiting.c.lease_expires_at < Now()))
    .where(~exists().where(_child.c.parent_id == _waiting.c.id, _child.c.status.in_(ACTIVE)))
    .order_by(_waiting.c.position)
    .limit(1)
)


class LeaseLost(BaseException):
    """The job was cancelled or is another worker's now. No Exception, so that no job's own handler swallows it."""


def claim(database: Database, seconds: float, take_over: bool = True) -> JobRecord | None:
    """Without `take_over`, a job stays with its worker though the lease has run out."""
    wanted = _NEXT if take_over else _NEXT.where(_waiting.c.lease_expires_at.is_(None))
    with database.connect() as connection:
        if connection.scalar(wanted) is None:  # an idle worker only reads
            return None
        claimed = (
            update(jobs)
            .where(jobs.c.position == wanted.with_for_update(skip_locked=True).scalar_subquery())
            .values(
                status="running",
                attempt=jobs.c.attempt + 1,
                crashes=jobs.c.crashes + case((jobs.c.lease_expires_at.is_(None), 0), else_=1),
                lease_expires_at=Now() + seconds,
                started_at=case((jobs.c.started_at.is_(None), Now()), else_=jobs.c.started_at),
            )
        )
        rows = connection.execute(claimed.returning(jobs)).mappings().all()
    return JobRecord(**rows[0]) if rows else None


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int

    def update(self, connection: Connection, **values: Any) -> None:
        """Change the job's row or raise LeaseLost, which undoes the transaction that this is part of."""
        held = update(jobs).filter_by(id=self.job_id, attempt=self.attempt, status="running")
        if not connection.execute(held.where(jobs.c.lease_expires_at.is_not(None)).values(**values)).rowcount:
            raise LeaseLost

    def renew(self, connection: Connection, seconds: float, progress: Progress | None) -> None:
        self.update(connection, lease_expires_at=Now() + seconds, **({"progress": progress} if progress else {}))

    def check(self, connection: Connection) -> None:
        self.update(connection, attempt=self.attempt)

    def succeed(self, connection: Connection, result: dict[str, Any], **values: Any) -> None:
        self.update(connection, status="succeeded", result=result, finished_at=Now(), **values)

    def fail(self, connection: Connection, error: EmbedloomError) -> None:
        self.update(connection, status="failed", error=error.as_json(), finished_at=Now())

    def hand_back(self, connection: Connection) -> None:
        """Return the job to the queue. This does not count against its attempts."""
        self.update(connection, status="queued", lease_expires_at=None)

    def expire(self, connection: Connection) -> None:
        """Return the job to the queue after a crash, which does count."""
        self.update(connection, status="queued", lease_expires_at=0)

    def sleep(self, connection: Connection, **values: Any) -> None:
        """Free the worker. The job is claimed again when its children have ended."""
        self.update(connection, lease_expires_at=None, **values)

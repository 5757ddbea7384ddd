"""Submitting a job, and waiting for its end."""

import json
import secrets
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedloom.display import plain
from embedloom.errors import Invalid, JobWarning, Unavailable
from embedloom.progress import Bar, progress_bar
from embedloom.replies import Dataset, Job
from embedloom.uploads import upload_all
from embedloom.wire import Json

if TYPE_CHECKING:
    from embedloom.connection import Connection

_WATCHED_POLL_SECONDS, _UNWATCHED_POLL_SECONDS = 0.25, 30
_OUTAGE_SECONDS = 120  # a job outlives a restart of the server, so whoever waits for it should too


async def submit(connection: "Connection", kind: str, body: Json, idempotency_key: str | None = None) -> Job:
    """Queue a job. Each `Dataset` in its body is sent as its name, and pinned to its bytes by hash."""
    hashes: dict[str, str] = dict(body.get("sha256") or {})

    def by_name(value: Any) -> Any:
        if isinstance(value, Dataset):
            if hashes.setdefault(value.name, value.sha256) != value.sha256:
                raise Invalid("invalid_request", f"The job has two different files named {value.name!r}. Rename one.")
            return value.name
        if isinstance(value, Mapping):
            return {name: by_name(inner) for name, inner in value.items()}
        return [by_name(inner) for inner in value] if isinstance(value, list | tuple) else value

    request = by_name(body) | ({"sha256": hashes} if hashes else {})
    key = idempotency_key or secrets.token_hex(16)
    return Job(await connection.send("POST", "jobs", kind, body=request, idempotency_key=key))


async def wait(connection: "Connection", job: Job, timeout: float | None, progress: bool | None) -> Job:
    """The job as it ended, whether well or not."""
    started = heard_at = time.monotonic()
    with progress_bar(progress, f"Job {job.id}") as bar:
        longest = _WATCHED_POLL_SECONDS if bar.is_shown else _UNWATCHED_POLL_SECONDS
        longest = min(longest, (connection.timeout or longest * 2) / 2)
        _show(job, bar)
        while not job.finished_at:
            seconds = longest if timeout is None else min(longest, started + timeout - time.monotonic())
            if seconds <= 0:
                raise TimeoutError(f"Job {job.id} is still {job.status} after {timeout} s. It has not been stopped.")
            try:
                job = Job(await connection.get("jobs", job.id, query={"wait": seconds}))
                heard_at = time.monotonic()
                _show(job, bar)
            except Unavailable:
                if time.monotonic() - heard_at > _OUTAGE_SECONDS:
                    raise
                bar.update("waiting for the server")
                await connection.sleep(1)
    return job


def _show(job: Job, bar: Bar) -> None:
    if job.status != "running" or not (progress := job.progress):
        bar.update(job.status, float(job.status == "succeeded") if job.finished_at else None)
        return
    details = []
    if progress.stage == "training" and progress.losses:
        details.append(f"loss {progress.losses[-1]:.4g}")
    if progress.tokens_per_second:
        details.append(f"{progress.tokens_per_second / 1e6:.2f}M tokens/s")
    if seconds := round(progress.seconds_left or 0):
        details.append(f"{timedelta(seconds=seconds)} left")
    bar.update(progress.stage, progress.percent / 100 or None, ", ".join(details))


async def run(connection: "Connection", kind: str, body: Json, replace: bool, progress: bool | None) -> Job:
    """Upload a job's sources, submit it and wait. It must succeed, and pass its gate."""
    job = await submit(connection, kind, await upload_all(connection, body, replace, progress))
    try:
        job = await wait(connection, job, None, progress)
    except BaseException as error:  # Ctrl-C, a cancelled task, or a server that stays away
        error.add_note(f"The job has not been stopped: client.wait({job.id!r}) or client.cancel({job.id!r}).")
        raise
    warn([*job.warnings, *job.unscored])
    job.raise_for_outcome()
    return job


def warn(messages: Iterable[str]) -> None:
    """Issue each as a `JobWarning`, at the caller's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(plain(message), JobWarning, stacklevel=level)


async def watch(connection: "Connection", job_id: str, on_change: Callable[[Job], object]) -> Job:
    """Call `on_change` with each of the job's server-sent events. Returns the last."""
    latest: Job | None = None

    @contextmanager
    def receiver(headers: Mapping[str, str]) -> Iterator[Callable[[bytes], None]]:
        pending = b""

        def take(block: bytes) -> None:
            nonlocal latest, pending
            *lines, pending = (pending + block).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    on_change(latest := Job(json.loads(line.removeprefix(b"data:"))))

        yield take

    await connection.download("jobs", job_id, "events", receiver=receiver)
    if latest is None or not latest.finished_at:
        raise Unavailable("connection_broken", f"The events of job {job_id} stopped before it ended. Watch it again.")
    return latest

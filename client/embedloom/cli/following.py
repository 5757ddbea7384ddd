"""Watching a job until it ends."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from embedloom.cli.terminal import bars, command, note, plain

if TYPE_CHECKING:
    from embedloom.cli.api import Api

_POLL_SECONDS = 0.25


def follow(api: "Api", job: dict[str, Any]) -> dict[str, Any]:
    """The job as it ended. Each stage gets a bar, or in a log a line."""
    stage = task = None
    try:
        with bars() as progress:
            while not job["finished_at"]:
                now = (job["status"] == "running" and job["progress"]) or {"stage": job["status"]}
                if task is None or now["stage"] != stage:
                    if task is not None:
                        progress.update(task, total=100, completed=100)
                    stage = now["stage"]
                    task = progress.add_task(plain(stage), total=None, detail="")
                    if progress.disable:
                        note(f"Job {job['id']}: {stage}")
                percent = now.get("percent")
                progress.update(task, total=100 if percent else None, completed=percent, detail=_detail(now))
                job = api.call("GET", "jobs", job["id"], params={"wait": _POLL_SECONDS})
            if task is not None and job["status"] == "succeeded":
                progress.update(task, total=100, completed=100)
    finally:
        if not job["finished_at"]:  # Ctrl-C, or the server has gone
            note("The job has not been stopped.")
            note(f"  Follow it:  {command('jobs', job['id'], '--wait')}")
            note(f"  Cancel it:  {command('jobs', job['id'], '--cancel')}")
    return job


def _detail(progress: dict[str, Any]) -> str:
    parts = []
    if progress["stage"] == "training" and (losses := progress["losses"]):
        parts.append(f"loss {losses[-1]:.4g}")
    if speed := progress.get("tokens_per_second"):
        parts.append(f"{speed / 1e6:.2f}M tokens/s")
    if seconds := round(progress.get("seconds_left") or 0):
        parts.append(f"{timedelta(seconds=seconds)} left")
    return ", ".join(parts)

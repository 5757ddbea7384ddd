"""`jobs`: listed, shown, followed and cancelled."""

from typing import Annotated, Any

from typer import Argument, Option

from embedloom.cli.following import follow
from embedloom.cli.options import AsJson, query
from embedloom.cli.outcomes import report
from embedloom.cli.session import mistake, session
from embedloom.cli.terminal import moment, note, print_json, table


def jobs(
    id: Annotated[str | None, Argument(metavar="ID")] = None,
    wait: Annotated[bool, Option("--wait", help="Follow this job, and exit with its outcome.")] = False,
    cancel: Annotated[bool, Option("--cancel", help="Cancel this job.")] = False,
    status: Annotated[str | None, Option(help="List only these, such as running or failed.")] = None,
    kind: Annotated[str | None, Option(help="List only these, such as train.")] = None,
    limit: Annotated[int | None, Option(help="List at most so many.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or show, follow or cancel one."""
    with session(as_json) as api:
        if id is None:
            if wait or cancel:
                raise mistake("Name the job by its id, which `embedloom jobs` lists.")
            page = api.call("GET", "jobs", params=query({"status": status, "kind": kind, "limit": limit}, None))
            (print_json if as_json else _show_jobs)(page)
            return
        job = api.call("POST", "jobs", id, "cancel") if cancel else api.call("GET", "jobs", id)
        if wait:
            report(api, follow(api, job), as_json)
        else:
            (print_json if as_json else _show_job)(job)


def _show_jobs(page: dict[str, Any]) -> None:
    if not page["data"]:
        note("There are no such jobs.")
        return
    rows = [[job["id"], job["kind"], job["status"], moment(job["created_at"]), _gist(job)] for job in page["data"]]
    table([["id", "kind", "status", "created", "detail"], *rows])
    if page["next"]:
        note("There are older jobs too. Raise --limit to see them.")


def _show_job(job: dict[str, Any]) -> None:
    table(
        [
            *([field, job[field]] for field in ("id", "kind", "status", "request")),
            *([event, moment(job[f"{event}_at"])] for event in ("created", "started", "finished")),
            ["detail", _gist(job)],
        ]
    )


def _gist(job: dict[str, Any]) -> str | None:
    result = job["result"] or {}
    if job["error"]:
        return str(job["error"]["message"])
    if "version" in result:
        failed = "gate" in result and not result["gate"]["passed"]
        return f"{result['model']}@{result['version']}{', which failed its gate' if failed else ''}"
    if job["status"] == "running" and job["progress"]:
        return f"{job['progress']['stage']} {job['progress']['percent']:.0f}%"
    return None

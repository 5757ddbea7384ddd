"""`jobs`: listed, shown, followed and cancelled."""

from typing import Annotated

from typer import Argument, Option

from embedloom.cli.options import AsJson
from embedloom.cli.outcomes import follow, report, show_warnings
from embedloom.cli.session import mistake, session
from embedloom.cli.terminal import note, print_json, print_listing, table
from embedloom.display import moment
from embedloom.replies import Job, Listing


def jobs(
    id: Annotated[str | None, Argument(metavar="ID")] = None,
    wait: Annotated[bool, Option("--wait", help="Follow this job, and exit with its outcome.")] = False,
    cancel: Annotated[bool, Option("--cancel", help="Cancel this job.")] = False,
    status: Annotated[str | None, Option(help="List only these, such as running or failed.")] = None,
    kind: Annotated[str | None, Option(help="List only these, such as train.")] = None,
    limit: Annotated[int, Option(help="List at most so many.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or show, follow or cancel one."""
    with session(as_json) as client:
        if id is None:
            if wait or cancel:
                raise mistake("Name the job by its id, which `embedloom jobs` lists.")
            (print_listing if as_json else _show_jobs)(client.jobs(status=status, kind=kind, limit=limit))
            return
        job = client.cancel(id) if cancel else client.job(id)
        if wait:
            report(client, follow(client, job), as_json)
        elif as_json:
            print_json(job.json)
        else:
            table(job.summary().items())
            show_warnings(job.warnings)


def _show_jobs(jobs: Listing[Job]) -> None:
    if not jobs:
        note("There are no such jobs.")
        return
    rows = [[job.id, job.kind, job.status, moment(job.json["created_at"]), job.gist()] for job in jobs]
    table([["id", "kind", "status", "created", "detail"], *rows])
    if jobs.next:
        note("There are older jobs too. Raise --limit to see them.")

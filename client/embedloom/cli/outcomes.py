"""Following a job to its end, and saying how it ended: in words, and as an exit code."""

from collections.abc import Iterable
from contextlib import suppress

import typer

from embedloom import Client, EmbedloomError, Model
from embedloom.cli.session import Exit, explained
from embedloom.cli.terminal import command, note, print_json, say, table
from embedloom.display import shown
from embedloom.replies import Job, score_rows
from embedloom.wire import Json

_KEYS_CONSIDERED = 100
_LONGEST_SUGGESTED = 30


def follow(client: Client, job: Job) -> Job:
    try:
        return client.wait(job)
    except BaseException:  # Ctrl-C, or the server has gone
        note("The job has not been stopped.")
        note(f"  Follow it:  {command('jobs', job.id, '--wait')}")
        note(f"  Cancel it:  {command('jobs', job.id, '--cancel')}")
        raise


def report(client: Client, job: Job, as_json: bool) -> None:
    result = job.result or {}
    if as_json:
        print_json(job.json)
    elif not job.finished_at:
        say(f"Job {job.id} is {job.status}. Follow it:  {command('jobs', job.id, '--wait')}")
    elif job.ref and "live" in result:
        _show_new_version(client.model(job.ref), result)
    elif "scores" in result:
        table(score_rows(result["scores"]))
    show_warnings(job.warnings)

    if job.status in ("failed", "cancelled"):
        note(f"Error: {explained(job.error, job.kind)}" if job.error else f"Job {job.id} was cancelled.")
        raise typer.Exit(Exit.FAILED)
    for reason in job.unscored:
        note(f"Error: {reason}")
    if job.failed_checks is not None:
        note("The version failed its gate:")
        for check in job.failed_checks:
            note(f"  {check}")
        raise typer.Exit(Exit.GATE)
    if job.unscored:
        raise typer.Exit(Exit.FAILED)


def show_warnings(messages: Iterable[str]) -> None:
    for message in messages:
        note(f"Warning: {message}")


def _show_new_version(model: Model, result: Json) -> None:
    size = f" It has {result['size']:,} keys." if "size" in result else ""
    say(f"{model.ref} is {'live' if result['live'] else 'ready, but not live'}.{size}")
    if tally := {name: count for name, count in result.get("tally", {}).items() if count}:
        say(shown(tally))
    if result.get("scores"):
        say()
        table(score_rows(result["scores"]))
    say()
    with suppress(EmbedloomError):  # the version may have been deleted since, and the job's outcome stands
        if words := _query_to_try(model):
            say(f"Try:      {command(*words)}")
    if not result["live"] and "gate" not in result:
        say(f"Promote:  {command('promote', model.ref)}")


def _query_to_try(model: Model) -> list[str] | None:
    version = model.info()
    is_two_tower = (version.params or {}).get("algorithm") == "two-tower"
    title = [word for name in (version.catalog or {}).get("attributes", [])[:1] for word in ("--include", name)]
    if is_two_tower and not (version.reader or {}).get("events"):
        return ["search", model.ref, *title, "some words"]
    if (key := _key_to_try(model)) is None:
        return None
    return [
        "recommend" if is_two_tower else "neighbors",
        model.ref,
        *title,
        *(["--"] if key.startswith("-") else []),
        key,
    ]


def _key_to_try(model: Model) -> str | None:
    """The longest of the commonest keys is well trained, and seldom a word like `the`."""
    keys = (entry.key for entry in model.vocabulary(limit=_KEYS_CONSIDERED))
    typable = (key for key in keys if key.isprintable() and len(key) <= _LONGEST_SUGGESTED)
    return max(typable, key=lambda key: (key.isalpha(), len(key)), default=None)

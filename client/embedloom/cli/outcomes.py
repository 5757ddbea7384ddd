"""How a job ended: in words, and as an exit code."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import typer

from embedloom.cli.session import Exit, Failure, explained
from embedloom.cli.terminal import command, note, print_json, say, shown, table

if TYPE_CHECKING:
    from embedloom.cli.api import Api

_LONGEST_SUGGESTED = 30


def report(api: "Api", job: dict[str, Any], as_json: bool) -> None:
    result = job["result"] or {}
    if as_json:
        print_json(job)
    elif not job["finished_at"]:
        say(f"Job {job['id']} is {job['status']}. Follow it:  {command('jobs', job['id'], '--wait')}")
    elif "live" in result:
        _show_new_version(api, result)
    elif "scores" in result:
        show_scores(result["scores"])

    if job["status"] in ("failed", "cancelled"):
        note(f"Error: {explained(job['error'])}" if job["error"] else f"Job {job['id']} was cancelled.")
        raise typer.Exit(Exit.FAILED)
    unscored = result.get("evaluation_errors", [])
    for task in unscored:
        note(f"Error: no {task['kind']} score on {task['dataset']}: {task['error']['message']}")
    if (gate := result.get("gate")) and not gate["passed"]:
        note("The version failed its gate:")
        for check in gate["checks"]:
            if not check["passed"]:
                note(f"  {check['message']}")
        raise typer.Exit(Exit.GATE)
    if unscored:
        raise typer.Exit(Exit.FAILED)


def show_scores(scores: list[dict[str, Any]]) -> None:
    fields = ("kind", "dataset", "score", "coverage", "score_on_all")
    rows = [[*(score[field] for field in fields), _baselines(score)] for score in scores]
    lines: list[list[Any]] = [[*fields, "baselines"], *rows]
    table(lines if any(row[-1] for row in rows) else [line[:-1] for line in lines])


def _baselines(score: dict[str, Any]) -> dict[str, Any]:
    """Of a baseline's figures, the first is the one to set beside the score."""
    baselines = score.get("baselines") or {}
    return {name: next(iter(found.values())) if isinstance(found, dict) else found for name, found in baselines.items()}


def _show_new_version(api: "Api", result: dict[str, Any]) -> None:
    ref = f"{result['model']}@{result['version']}"
    size = f" It has {result['size']:,} keys." if "size" in result else ""
    say(f"{ref} is {'live' if result['live'] else 'ready, but not live'}.{size}")
    if tally := {name: count for name, count in result.get("tally", {}).items() if count}:
        say(shown(tally))
    if result.get("scores"):
        say()
        show_scores(result["scores"])
    say()
    with suppress(Failure):  # the version may have been deleted since, and the job's outcome stands
        if key := _key_to_try(api, ref):
            say(f"Try:      {command('neighbors', ref, *(['--'] if key.startswith('-') else []), key)}")
    if not result["live"] and "gate" not in result:
        say(f"Promote:  {command('promote', ref)}")


def _key_to_try(api: "Api", ref: str) -> str | None:
    """The longest of the commonest keys is well trained, and seldom a word like `the`."""
    keys: list[str] = [entry["key"] for entry in api.call("GET", "models", ref, "vocabulary")["data"]]
    typable = (key for key in keys if key.isprintable() and len(key) <= _LONGEST_SUGGESTED)
    return max(typable, key=lambda key: (key.isalpha(), len(key)), default=None)

"""The commands that call a running server, as --help groups them."""

from collections.abc import Callable

from typer import Typer

from embedloom.cli import exporting, jobs, keys, models, queries, submitting

_MANAGE = "Manage a server"
_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Make and score models": [submitting.train, submitting.import_, exporting.export, submitting.evaluate],
    "Query": [queries.neighbors, queries.contexts, queries.analogy, queries.similarity],
    _MANAGE: [models.models, models.promote, jobs.jobs],
}


def register(cli: Typer) -> None:
    cli.info.epilog = "To reach a server, set EMBEDLOOM_URL (by default http://localhost:8000) and EMBEDLOOM_API_KEY."
    for group, commands in _GROUPS.items():
        for command in commands:
            cli.command(command.__name__.rstrip("_"), rich_help_panel=group)(command)
    cli.add_typer(keys.keys, name="keys", rich_help_panel=_MANAGE)

"""`models` and `promote`."""

from typing import Annotated

from typer import Argument, Option

from embedloom.cli.options import AsJson
from embedloom.cli.outcomes import show_warnings
from embedloom.cli.session import mistake, session
from embedloom.cli.terminal import note, print_json, print_listing, say, table
from embedloom.display import moment, shown
from embedloom.replies import Listing, ModelSummary, Version, score_rows


def models(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="A model, or a version such as wiki@3 or wiki@live.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, list one's versions, or show one version."""
    with session(as_json) as client:
        if name is None:
            (print_listing if as_json else _show_models)(client.models())
        elif "@" not in name:
            (print_listing if as_json else _show_versions)(client.model(name).versions())
        elif as_json:
            print_json(client.model(name).info().json)
        else:
            _show_version(client.model(name).info())


def promote(
    ref: Annotated[str, Argument(metavar="REF", help="Such as wiki@3 or wiki@latest; with --rollback, wiki.")],
    alias: Annotated[str, Option(help="The alias to move.")] = "live",
    rollback: Annotated[bool, Option("--rollback", help="Undo the alias's last move.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a version live, or go back to the one before."""
    with session(as_json) as client:
        model = client.model(ref)
        if rollback == ("@" in ref):
            raise mistake(f"Name a version, as in {model.name}@latest, or else the model alone with --rollback.")
        move = model.rollback(alias) if rollback else model.promote(alias)
        if as_json:
            print_json(move.json)
        else:
            before = f" It was {model.name}@{move.previous}." if move.previous else ""
            say(f"{alias} is now {model.name}@{move.version}.{before}")
        show_warnings(loss.message for loss in move.lost or ())


def _show_models(models: Listing[ModelSummary]) -> None:
    if not models:
        note("There are no models yet. Make one:  embedloom train FILE --model NAME")
        return
    rows = [[model.name, model.latest, len(model.versions), model.aliases] for model in models]
    table([["model", "latest", "versions", "aliases"], *rows])


def _show_versions(versions: Listing[Version]) -> None:
    fields = ("version", "aliases", "origin", "size", "dim")
    rows = [
        [
            *(version.json[field] for field in fields),
            moment(version.json["created_at"]),
            [f"{score.kind} {score.dataset} {shown(score.score)}" for score in version.scores],
        ]
        for version in versions
    ]
    table([[*fields, "created", "scores"], *rows])


def _show_version(version: Version) -> None:
    table(version.summary().items())
    if version.scores:
        say()
        table(score_rows(version.json["scores"]))

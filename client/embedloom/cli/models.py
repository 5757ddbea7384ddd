"""`models` and `promote`."""

from typing import Annotated, Any

from typer import Argument, Option

from embedloom.cli.options import AsJson
from embedloom.cli.outcomes import show_scores
from embedloom.cli.session import mistake, session
from embedloom.cli.terminal import moment, note, print_json, say, shown, table


def models(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="A model, or a version such as wiki@3 or wiki@live.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, list one's versions, or show one version."""
    with session(as_json) as api:
        if name is None:
            reply, show = api.whole_list("models"), _show_models
        elif "@" in name:
            reply, show = api.call("GET", "models", name), _show_version
        else:
            reply, show = api.whole_list("models", name, "versions"), _show_versions
        (print_json if as_json else show)(reply)


def promote(
    ref: Annotated[str, Argument(metavar="REF", help="Such as wiki@3 or wiki@latest; with --rollback, wiki.")],
    alias: Annotated[str, Option(help="The alias to move.")] = "live",
    rollback: Annotated[bool, Option("--rollback", help="Undo the alias's last move.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a version live, or go back to the one before."""
    with session(as_json) as api:
        name, at, _ = ref.partition("@")
        if rollback == bool(at):
            raise mistake(f"Name a version, as in {name}@latest, or else the model alone with --rollback.")
        if rollback:
            moved = api.call("POST", "models", name, "aliases", alias, "rollback")
        else:
            version = api.call("GET", "models", ref)["version"]
            moved = api.call("PUT", "models", name, "aliases", alias, json={"version": version})
        if as_json:
            print_json(moved)
        else:
            before = f" It was {name}@{moved['previous']}." if moved["previous"] else ""
            say(f"{alias} is now {name}@{moved['version']}.{before}")


def _show_models(reply: dict[str, Any]) -> None:
    if not reply["data"]:
        note("There are no models yet. Make one:  embedloom train FILE --model NAME")
        return
    rows = [[model["name"], model["latest"], len(model["versions"]), model["aliases"]] for model in reply["data"]]
    table([["model", "latest", "versions", "aliases"], *rows])


def _show_versions(reply: dict[str, Any]) -> None:
    fields = ("version", "aliases", "origin", "size", "dim")
    rows = [
        [
            *(version[field] for field in fields),
            moment(version["created_at"]),
            [f"{score['kind']} {score['dataset']} {shown(score['score'])}" for score in version["scores"]],
        ]
        for version in reply["data"]
    ]
    table([[*fields, "created", "scores"], *rows])


def _show_version(reply: dict[str, Any]) -> None:
    fields = ("model", "version", "aliases", "origin", "parent", "size", "dim", "params", "reader", "tally", "losses")
    table(
        [
            *([field, reply[field]] for field in fields),
            ["datasets", [dataset["name"] for dataset in reply["datasets"]]],
            ["index", reply["index"]],
            ["created", moment(reply["created_at"])],
        ]
    )
    if reply["scores"]:
        say()
        show_scores(reply["scores"])

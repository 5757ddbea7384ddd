"""`keys`: API keys listed, made, revoked and reinstated."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from embedloom.cli.options import AsJson
from embedloom.cli.session import session
from embedloom.cli.terminal import note, print_json, print_listing, say, table
from embedloom.display import moment
from embedloom.options import Scope
from embedloom.replies import ApiKey, Listing

keys = Typer(help="List, create and revoke API keys. Needs an admin key.")


@keys.callback(invoke_without_command=True)
def _list_by_default(context: Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_(as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}


@keys.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the keys, revoked ones too. This is the default."""
    with session(as_json) as client:
        (print_listing if as_json else _show_keys)(client.keys())


def _show_keys(keys: Listing[ApiKey]) -> None:
    events = ("created", "suspended", "revoked")
    rows = [
        [key.id, key.scope, key.models, *(moment(key.json.get(f"{event}_at")) for event in events), key.name]
        for key in keys
    ]
    table([["id", "scope", "models", *events, "name"], *rows])


@keys.command()
def create(
    name: Annotated[str, Argument(help="Who or what will use it.")],
    scope: Annotated[
        Scope | None, Option(help="query, for a front end, allows nothing but queries.", show_default="read")
    ] = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="With the query scope: only this model. Repeatable.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    with session(as_json) as client:
        key = client.create_key(name, scope=scope, models=models)
        if as_json:
            print_json(key.json)
        else:
            note(f"The key {key.id} has the {key.scope} scope. Keep it now: it is not shown again.")
            say(key.key)


@keys.command()
def revoke(id: Annotated[str, Argument(help="As `embedloom keys` lists it.")], as_json: AsJson = False) -> None:
    """Refuse a key from now on."""
    with session(as_json) as client:
        client.revoke_key(id)
        if as_json:
            print_json({"id": id, "revoked": True})
        else:
            say(f"The key {id} is revoked.")


@keys.command()
def reinstate(
    ids: Annotated[list[str], Argument(metavar="ID", help="As `embedloom keys` lists them.")], as_json: AsJson = False
) -> None:
    """Accept again keys that a backup or a restore suspended."""
    with session(as_json) as client:
        (print_listing if as_json else _show_keys)(Listing(map(client.reinstate_key, ids)))

"""`keys`: API keys listed, made and revoked."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from embedloom.cli.options import AsJson, body
from embedloom.cli.session import session
from embedloom.cli.terminal import moment, note, print_json, say, table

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
    with session(as_json) as api:
        reply = api.whole_list("keys")
        if as_json:
            print_json(reply)
            return
        rows = [
            [key["id"], key["scope"], moment(key["created_at"]), moment(key["revoked_at"]), key["name"]]
            for key in reply["data"]
        ]
        table([["id", "scope", "created", "revoked", "name"], *rows])


@keys.command()
def create(
    name: Annotated[str, Argument(help="Who or what will use it.")],
    scope: Annotated[str | None, Option(help="read, write or admin.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    with session(as_json) as api:
        key = api.call("POST", "keys", json=body({"name": name, "scope": scope}, None))
        if as_json:
            print_json(key)
        else:
            note(f"The key {key['id']} has the {key['scope']} scope. Keep it now: it is not shown again.")
            say(key["key"])


@keys.command()
def revoke(id: Annotated[str, Argument(help="As `embedloom keys` lists it.")], as_json: AsJson = False) -> None:
    """Refuse a key from now on."""
    with session(as_json) as api:
        api.call("DELETE", "keys", id)
        if as_json:
            print_json({"id": id, "revoked": True})
        else:
            say(f"The key {id} is revoked.")

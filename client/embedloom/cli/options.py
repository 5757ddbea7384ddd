"""Options that several commands take, and how they become a request. The server alone judges their values."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from embedloom.cli.session import mistake
from embedloom.wire import given

Ref = Annotated[str, typer.Argument(metavar="REF", help="wiki (the live version), wiki@3, wiki@latest or wiki@ALIAS.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply, for scripts.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Any other field of the API's call. Repeatable."),
]


def split(setting: str, shape: str = "FIELD=VALUE") -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not (name and equals):
        raise mistake(f"{setting!r} is not of the form {shape}.")
    return name, value


def typed(value: str) -> Any:
    """As JSON if it is JSON, or else as text."""
    try:
        parsed = json.loads(value)
        json.dumps(parsed, allow_nan=False)
    except ValueError:
        return value
    return parsed


def query(options: Mapping[str, Any], settings: Iterable[str] | None) -> dict[str, Any]:
    """A query's fields, as text. One that is set several times is a list. An option that is None was not given."""
    fields: dict[str, list[str]] = {}
    for name, value in map(split, settings or ()):
        fields.setdefault(name, []).append(value)
    return given(**options) | {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def body(options: Mapping[str, Any], settings: Iterable[str] | None, depth: int = -1) -> dict[str, Any]:
    """Nested JSON, from fields named like `params.dim`. An option that is None was not given."""
    fields = [*given(**options).items(), *((name, typed(value)) for name, value in map(split, settings or ()))]
    root: dict[str, Any] = {}
    for name, value in fields:
        *parents, leaf = name.split(".", depth)
        node = root
        for parent in parents:
            if not isinstance(node.get(parent), dict):  # `true` gives way to settings of its own
                node[parent] = {}
            node = node[parent]
        node[leaf] = value
    return root

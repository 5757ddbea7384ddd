"""`export` and `recommendations`: a version, or its answers, as a file."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from embedloom.cli.options import AsJson, Ref, Settings, body, query, typed
from embedloom.cli.queries import Include, K, Where
from embedloom.cli.session import session
from embedloom.cli.submitting import Replace
from embedloom.cli.terminal import print_json, say
from embedloom.replies import Export


def export(
    ref: Ref,
    format: Annotated[str, Option(help="Such as word2vec-binary, text, parquet, npz, bundle, solr or neighbors.")],
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="- is standard output. By default, as wiki-3.bin.")
    ] = None,
    limit: Annotated[int | None, Option(help="Only this many of the most frequent keys.")] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Download a version."""
    with session(as_json, log_stages=False) as client:
        to = sys.stdout.buffer if output == Path("-") else output
        saved = client.model(ref).export(**query({"format": format, "to": to, "limit": limit}, settings))
        _report(saved, as_json)


def recommendations(
    ref: Ref,
    log: Annotated[
        str | None, Argument(metavar="LOG", help="Events, for recommendations by group. Without it, they are by key.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="A .csv or .parquet file. - is standard output.")
    ] = None,
    group: Annotated[str | None, Option(help="The log's column to group by, if not that of training.")] = None,
    query_: Annotated[
        str | None, Option("--query", help="history or basket for groups; basket or neighbors for keys.")
    ] = None,
    repeat: Annotated[bool | None, Option("--repeat", help="Allow what a group has already.")] = None,
    k: K = None,
    where: Where = None,
    include: Include = None,
    settings: Settings = None,
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Download recommendations for every key, or for every group of a log."""
    with session(as_json, log_stages=False) as client:
        to = sys.stdout.buffer if output == Path("-") else output
        options = {"group": group, "query": query_, "repeat": repeat, "k": k, "include": include or None}
        fields = body(options | {"where": where and typed(where)}, settings)
        _report(client.model(ref).export_recommendations(to, log, replace=replace, **fields), as_json)


def _report(saved: Export, as_json: bool) -> None:
    if saved.file and as_json:
        print_json(saved.json)
    elif saved.file:
        say(f"Saved {saved.model}@{saved.version} as {saved.file} ({saved.size:,} bytes).")

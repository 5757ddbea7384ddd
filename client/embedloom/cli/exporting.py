"""`export`: a version as a file."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from embedloom.cli.options import AsJson, Ref, Settings, query
from embedloom.cli.session import session
from embedloom.cli.terminal import print_json, say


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
        if saved.file and as_json:
            print_json(saved.json)
        elif saved.file:
            say(f"Saved {saved.model}@{saved.version} as {saved.file} ({saved.size:,} bytes).")

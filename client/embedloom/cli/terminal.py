"""What the client commands print. All of it may hold other people's text, which must stay text."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from embedloom.display import plain, shown
from embedloom.replies import Listing


def say(line: str = "") -> None:
    print(plain(line))


def note(line: str) -> None:
    """Beside the answer, so that a pipe does not get it."""
    sys.stdout.flush()
    print(plain(line), file=sys.stderr)


def print_json(reply: object) -> None:
    print(json.dumps(reply, indent=2))


def print_listing(listing: Listing[Any]) -> None:
    print_json({"data": [entry.json for entry in listing], "next": listing.next})


def command(*words: str) -> str:
    """A command that can be pasted into a shell."""
    return shlex.join(["embedloom", *words])


def table(rows: Iterable[Sequence[Any]]) -> None:
    """Aligned, and never wrapped or cut: ids are there to be copied."""
    from rich.cells import cell_len

    lines = [[plain(shown(value)) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for *cells, last in lines:
        print(
            *(cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=False)), last, sep="  "
        )

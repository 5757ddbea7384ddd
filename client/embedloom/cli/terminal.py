"""What the client commands print. All of it may hold other people's text, which must stay text."""

import json
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.progress import Progress

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian words and of emoji


def plain(text: str) -> str:
    """With whatever could steer a terminal written as an escape, such as \\x1b."""
    return "".join(char if char.isprintable() or char in _JOINERS else repr(char)[1:-1] for char in text)


def say(line: str = "") -> None:
    print(plain(line))


def note(line: str) -> None:
    """Beside the answer, so that a pipe does not get it."""
    sys.stdout.flush()
    print(plain(line), file=sys.stderr)


def print_json(reply: object) -> None:
    print(json.dumps(reply, indent=2))


def command(*words: str) -> str:
    """A command that can be pasted into a shell."""
    return shlex.join(["embedloom", *words])


def shown(value: object) -> str:
    match value:
        case None | "" | [] | Mapping() if not value:
            return "-"
        case bool():
            return json.dumps(value)
        case float():
            return f"{value:.4g}"
        case Mapping():
            return " ".join(f"{name}={_nested(inner)}" for name, inner in value.items() if inner is not None)
        case list():
            return ", ".join(map(shown, value))
    return str(value)


def _nested(value: object) -> str:
    return f"({shown(value)})" if isinstance(value, Mapping | list) else shown(value)


def table(rows: Iterable[Sequence[Any]]) -> None:
    """Aligned, and never wrapped or cut: ids are there to be copied."""
    from rich.cells import cell_len

    lines = [[plain(shown(value)) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for *cells, last in lines:
        print(
            *(cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=False)), last, sep="  "
        )


def moment(timestamp: str | None) -> str | None:
    return timestamp and f"{timestamp[:10]} {timestamp[11:19]} UTC"


def bars() -> "Progress":
    """Each task needs the field `detail`. They are drawn on standard error, and only if that is a terminal."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

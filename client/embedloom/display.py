"""Values as text and as a notebook's tables. All of it may hold other people's text, which must stay text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian words and of emoji
_CELL = 'style="text-align: left"'
# Without these classes, Jupyter would set whatever stands between two dollar signs as mathematics.
_TABLE = 'class="tex2jax_ignore mathjax_ignore"'


def plain(text: str) -> str:
    """The text, with whatever could steer a terminal written as an escape, such as \\x1b."""
    return "".join(char if char.isprintable() or char in _JOINERS else repr(char)[1:-1] for char in text)


def shown(value: object) -> str:
    """Any JSON value, briefly and on one line."""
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


def moment(timestamp: str | None) -> str | None:
    return timestamp and f"{timestamp[:10]} {timestamp[11:19]} UTC"


def html_fields(fields: Mapping[str, Any]) -> str:
    """A table with a row for each field."""
    return _html_table(_html_cells("th", [name]) + _html_cells("td", [value]) for name, value in fields.items())


def html_rows(rows: Sequence[Sequence[Any]]) -> str:
    """A table whose first row is its header."""
    return _html_table(_html_cells("td" if number else "th", row) for number, row in enumerate(rows))


def _html_table(rows: Iterable[str]) -> str:
    return f"<table {_TABLE}>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _html_cells(tag: str, values: Iterable[Any]) -> str:
    return "".join(f"<{tag} {_CELL}>{escape(plain(shown(value)))}</{tag}>" for value in values)

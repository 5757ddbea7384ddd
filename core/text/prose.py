"""Whether a file that is about to be read as plain text is something else: JSON Lines, a table, or vectors."""

import csv
import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from core.errors import Invalid
from core.source import Source
from core.text.reader import Reader

_LINES = 100
_FEWEST_ROWS = 3
_MOST = 0.9  # of the lines
_DELIMITERS = ("::", "\t", ";", "|", ",")
_DECIMAL = re.compile(r"-?\d*\.\d+([eE][+-]?\d+)?")
_NAME = re.compile(r"([A-Za-z_][\w.:-]*( [\w.()-]+){0,2})?", re.ASCII)
_OR_TEXT = 'To train on it as it is, set the reader\'s `table` to "text".'


def check_is_prose(source: Source, sample: str, reader: Reader) -> None:
    """sample: the file's first whole lines. Lines of ids with spaces between them count as prose."""
    lines = [stripped for line in sample.split("\n", _LINES)[:_LINES] if (stripped := line.strip())]
    if fields := _as_json_lines(lines):
        seems, advice = "JSON Lines", 'Set the reader\'s `table` to "jsonl", and its `column` or `events`.'
    elif _are_vectors(lines):
        seems, advice = "vectors", "Import it with POST /v1/jobs/import."
    elif fields := _as_table(lines, reader):
        seems = f"a table with {fields['delimiter']!r} between its cells"
        advice = (
            f'Set the reader\'s `table` to "csv", `delimiter` to {json.dumps(fields["delimiter"])}, `header` to '
            f"{json.dumps(fields['header'])}, and its `column` or `events`, by name or by position from 1."
        )
    else:
        return
    message = f"{source.name} seems to be {seems}, not prose. {advice} {_OR_TEXT}"
    raise Invalid("not_prose", message, dataset=source.name, reader=fields or {})


def _as_json_lines(lines: list[str]) -> dict[str, Any] | None:
    records = 0
    for line in lines:
        if line.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                records += bool(json.loads(line))
    is_one_document = re.match(r'(\[\s*)?\{\s*"[^"]*"\s*:', "".join(lines[:3]))  # or a line longer than the sample
    return {"table": "jsonl"} if records > _MOST * len(lines) or is_one_document else None


def _are_vectors(lines: list[str]) -> bool:
    rows = [line.split()[1:] for line in lines[1:]]  # the first line may give the matrix's shape
    vectors = sum(len(row) > 1 and 2 * sum(map(bool, map(_DECIMAL.fullmatch, row))) > len(row) for row in rows)
    return len(rows) >= _FEWEST_ROWS - 1 and vectors > _MOST * len(rows)


def _as_table(lines: list[str], reader: Reader) -> dict[str, Any] | None:
    """Rows of one width, under a header or with short cells and a column of numbers or codes."""
    for delimiter in _DELIMITERS if len(lines) >= _FEWEST_ROWS else ():
        if delimiter not in lines[-1] + lines[0] or f"{delimiter} " in lines[0]:
            continue
        try:
            rows = list(csv.reader((line.replace(delimiter, "\x1f") + "\n" for line in lines), delimiter="\x1f"))
        except csv.Error:
            continue
        ((width, count),) = Counter(map(len, rows)).most_common(1)
        if width == 1 or count < max(_MOST * len(rows), _FEWEST_ROWS):
            continue
        top, *body = (row for row in rows if len(row) == width)
        columns = list(zip(*body, strict=True))
        has_header = all(map(_NAME.fullmatch, top)) and not any(map(tuple.__contains__, columns, top))
        has_header &= not all(re.search(r"\d", name) for name in top)
        has_codes = any(all(re.search(r"\d", cell) for cell in column) for column in columns)
        is_terse = sum(len(cell.split()) for row in body for cell in row) <= 3 * width * len(body)
        if delimiter == "\t" and reader.tokenizer == "whitespace":  # such as walks of one length
            return None
        if (has_header and (has_codes or len(body) >= 10)) or (has_codes and is_terse):
            return {"table": "csv", "delimiter": delimiter, "header": has_header}
    return None

"""Test sets as people save them: any common separator, with or without a title, a header and comments.

They are not read as tables: most have no header, and many have rows of different widths or stray quotes.
"""

import csv
import math
import re
from collections.abc import Callable, Iterator
from typing import TypeVar
from unicodedata import normalize

from core.errors import Invalid, TooLarge
from core.evaluation.base import Inputs
from core.text import streams

T = TypeVar("T")

_SEPARATORS = ("\t", ";", ",", "|", None)  # None is any white space
_MEMORY_PER_CHARACTER = 40  # bytes, once split into Python strings
_SAMPLE = 200
_PREAMBLE = 10  # rows of title and header
# Cells that no header has: a first row with one is data, and is not skipped.
_DAMAGED = re.compile(r"nan|n/?a|null|none|-?inf(inity)?|#[a-z/0]+[!?]?|[-?]|.{200,}", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def read_lines(name: str, inputs: Inputs) -> list[str]:
    """A test set is held in memory, so it has a far lower limit than a corpus."""
    limit = inputs.limits.max_job_memory // _MEMORY_PER_CHARACTER
    with streams.open_text(inputs.source(name), inputs.limits) as file:
        text = file.read(limit)
    if len(text) == limit:
        message = f"{name} is too large for a test set. Use a sample of it, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        raise TooLarge("test_set_too_large", message, dataset=name, limit=limit)
    return text.split("\n")


def split_rows(lines: list[str], separator: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and fields."""
    if separator in ("\t", None):  # here a quote is text, unless it encloses a whole field
        for number, line in enumerate(lines, 1):
            row = _trimmed(line.split(separator)) if separator else line.split()
            yield number, list(map(_unquoted, row)) if '"' in line else row
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, _trimmed(row)) for row in reader)
    except csv.Error:  # a quote that never closes: what follows is one row that nothing can parse
        yield reader.line_num, [""]


def separator_of(lines: list[str], fits: Callable[[list[str]], bool]) -> str | None:
    """The first separator that makes nearly as many of the first rows fit as any does: a title may fit by chance."""
    fitting = {mark: sum(fits(row) for _, row in split_rows(lines[:_SAMPLE], mark)) for mark in _SEPARATORS}
    return next(mark for mark, rows in fitting.items() if rows >= 0.7 * max(fitting.values()))


def read_records(name: str, inputs: Inputs, parse: Callable[[list[str]], T | None], expected: str) -> list[T]:
    """What `parse` makes of each row. Only a title, a header or a comment may be something else."""
    lines = read_lines(name, inputs)
    separator = separator_of(lines, lambda row: parse(row) is not None)
    records: list[T] = []
    preamble = 0
    for number, row in split_rows(lines, separator):
        if not row or row[0][:2] in ("#", "# "):
            continue
        if (record := parse(row)) is not None:
            records.append(record)
        elif not row[0].startswith("#"):
            preamble += 1
            if records or preamble > _PREAMBLE or any(map(_DAMAGED.fullmatch, row[1:])):
                raise bad_test_set(name, expected, number, lines[number - 1])
    if not records:
        raise bad_test_set(name, expected)
    return records


def rating(field: str) -> float | None:
    """A finite number, with a decimal point or comma."""
    try:
        value = float(normalize("NFKC", field).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 1e30 else None


def bad_test_set(name: str, expected: str, line: int | None = None, text: str = "") -> Invalid:
    found = f"Line {line} of {name}, {text[:80]!r}, is not" if line else f"No line of {name} is"
    message = f"{found} {expected}. Correct the file, or choose the `kind` of task that it is for."
    return Invalid("bad_test_set", message, dataset=name, line=line)


def _trimmed(row: list[str]) -> list[str]:
    """Without the spaces and the empty cells that a spreadsheet pads a row with."""
    fields = [field.strip() for field in row]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _unquoted(field: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(field)) else field

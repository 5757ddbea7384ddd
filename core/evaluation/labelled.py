"""Files of texts with their labels."""

from collections import Counter
from collections.abc import Collection
from itertools import takewhile

from core.errors import Invalid
from core.evaluation.base import Inputs
from core.evaluation.testsets import bad_test_set, read_lines, separator_of, split_rows
from core.text.streams import extension
from core.text.tables import is_table, open_table

Labelled = tuple[str, str]
"""A label and a text."""
Rows = list[tuple[int, list[str]]]

_LONGEST_NAME = 3  # words, of a column
_FASTTEXT = "__label__"
_PREAMBLE = 10  # rows that may come before a header


def read_labelled(name: str, inputs: Inputs, columns: tuple[str, str], labels: Collection[str] = ()) -> list[Labelled]:
    """Two columns in either order, a table whose header names them, or fastText's `__label__x text` lines.

    `labels` are those known from another file.
    """
    if is_table(name) and extension(name) not in (".csv", ".tsv"):
        cells = open_table(inputs.source(name), inputs.limits).rows(columns)
        return [(str(label), str(text or "")) for label, text in cells if label is not None]
    lines = read_lines(name, inputs)
    if next(filter(str.strip, lines), "").startswith(_FASTTEXT):
        lines = ["\t".join(line.replace("\t", " ").split(maxsplit=1)) for line in lines]
    wanted = [column.casefold() for column in columns]

    def fits(row: list[str]) -> int:
        return len(lines) if set(wanted) <= set(map(str.casefold, row)) else len(row) == 2

    rows = [(number, row) for number, row in split_rows(lines, separator_of(lines, fits)) if row]
    for place, (_, row) in enumerate(rows[:_PREAMBLE]):
        if set(wanted) <= set(header := [field.casefold() for field in row]):
            rows, width, (label, text) = rows[place + 1 :], len(row), map(header.index, wanted)
            break
    else:
        rows, label = _without_header(name, rows, labels)
        width, text = 2, 1 - label
    for number, row in rows:
        if len(row) > width or len(row) <= label or not row[label]:
            raise bad_test_set(name, "a label and a text", number, lines[number - 1])
    return [(row[label], row[text] if text < len(row) else "") for _, row in rows]


def _without_header(name: str, rows: Rows, labels: Collection[str]) -> tuple[Rows, int]:
    """The rows of data, and which of the two columns holds the labels: the one that repeats itself more."""
    pairs = [row for _, row in rows if len(row) == 2]
    if 2 * len(pairs) <= len(rows):
        message = (
            f"{name} is not two columns, a label and a text. "
            "For a wider table, set `label_column` and `text_column` to names in its header."
        )
        raise Invalid("bad_test_set", message, dataset=name)
    values = [Counter([*column, *labels]) for column in zip(*pairs, strict=True)]
    label = int(len(values[1]) < len(values[0]))

    def is_heading(row: list[str]) -> bool:
        return len(row) != 2 or (values[label][row[label]] == 1 and len(row[1 - label].split()) <= _LONGEST_NAME)

    return rows[len(list(takewhile(is_heading, (row for _, row in rows[:_PREAMBLE])))) :], label

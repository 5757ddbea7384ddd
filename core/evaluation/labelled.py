"""Files of texts with their labels."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from core.errors import Invalid
from core.evaluation.base import Inputs
from core.evaluation.testsets import bad_test_set, read_lines, separator_of, split_rows
from core.text.delimited import loosely
from core.text.tables import is_table, open_table

Labelled = tuple[str, str]
"""A label and a text."""
Rows = list[tuple[int, list[str]]]

_LONGEST_NAME = 3  # words, of a column
_FASTTEXT = "__label__"
_PREAMBLE = 10  # rows of title and header


def read_labelled(name: str, inputs: Inputs, columns: tuple[str, str], labels: Collection[str] = ()) -> list[Labelled]:
    """A table that has these `columns`, any two columns in either order, or fastText's `__label__x text` lines.

    `labels` are those known from another file. Their case means nothing, and a row with no text is no example.
    """
    table = open_table(inputs.source(name), inputs.limits, wanted=columns) if is_table(name) else None
    if table and (
        table.dialect["format"] not in ("csv", "tsv") or {*map(loosely, columns)} <= {*map(loosely, table.columns)}
    ):
        cells = table.rows(columns)
    else:
        cells = _two_columns(name, read_lines(name, inputs), labels)
    examples = (
        (str(label).strip().casefold(), str(text).strip()) for label, text in cells if text and label is not None
    )
    return [example for example in examples if all(example)]


def _two_columns(name: str, lines: list[str], labels: Collection[str]) -> Iterator[Sequence[str]]:
    if next(filter(str.strip, lines), "").startswith(_FASTTEXT):
        lines = ["\t".join(line.replace("\t", " ").split(maxsplit=1)) for line in lines]
    separator = separator_of(lines, lambda row: len(row) == 2)
    rows, label = _without_header(name, [(number, row) for number, row in split_rows(lines, separator) if row], labels)
    used = {row[label] for _, row in rows if len(row) == 2}
    for number, row in rows:
        if len(row) == 2:
            yield row[label], row[1 - label]
        elif len(row) > 2 or row[0] not in used:
            raise bad_test_set(name, "a label and a text", number, lines[number - 1])


def _without_header(name: str, rows: Rows, labels: Collection[str]) -> tuple[Rows, int]:
    """The rows of data, and which of the two columns holds the labels: the one that repeats itself more."""
    pairs = [row for _, row in rows if len(row) == 2]
    if 2 * len(pairs) <= len(rows):
        message = (
            f"{name} is not two columns, a label and a text. "
            "For a wider .csv or .tsv table, set `label_column` and `text_column` to names in its header."
        )
        raise Invalid("bad_test_set", message, dataset=name)
    values = [Counter([*map(str.casefold, column), *labels]) for column in zip(*pairs, strict=True)]
    label = int(len(values[1]) < len(values[0]))

    def is_heading(row: list[str]) -> bool:
        return len(row) != 2 or (
            values[label][row[label].casefold()] == 1 and len(row[1 - label].split()) <= _LONGEST_NAME
        )

    return rows[len(list(takewhile(is_heading, (row for _, row in rows[:_PREAMBLE])))) :], label

"""What a reader makes of the head of a dataset. Plain Python, so that the API can run it."""

from collections import Counter
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import Any

from pydantic import BaseModel

from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.text.blocks import Block, Text, check_column, read_blocks, table_of, token_too_long
from core.text.events import read_events
from core.text.reader import Reader
from core.text.streams import naming_bad_text
from core.text.tables import is_table
from core.text.tokenizer import check_script, spaced

_SAMPLE_CHARACTERS = 1 << 17
_LINES = 20
_TOKENS_OF_A_LINE = 200
_KEYS = 30


class KeyCount(BaseModel):
    key: str
    count: int


class Preview(BaseModel):
    columns: list[str] | None = None
    """Of a table."""
    dialect: dict[str, Any] = {"format": "text"}
    """`format`, and for CSV and TSV the `separator`, `header_row` and quoting that were found."""
    lines: list[list[str]] = []
    """The first lines as tokens, before any phrases are joined. Long lines are cut short."""
    frequent: list[KeyCount] = []
    """The most frequent keys of the head."""
    tokens: int = 0
    """How many tokens the head has."""
    hint: str | None = None
    """What the reader still lacks, if a job would refuse it."""


def preview(source: Source, reader: Reader, limits: Limits) -> Preview:
    check_column([source], reader)
    found = Preview()
    if is_table(source.name):
        table = table_of(source, reader, limits)
        found = Preview(columns=table.columns, dialect=table.dialect)
    try:
        lines = _head(source, reader, limits)
    except Invalid as error:
        if error.code != "column_needed":  # the first look at a table is how one finds its columns
            raise
        return found.model_copy(update={"hint": error.message})
    counts = Counter(chain.from_iterable(lines))
    if long := next((key for key in counts if len(key.encode()) > limits.max_token_bytes), None):
        raise token_too_long(long, limits)
    found.lines = [line[:_TOKENS_OF_A_LINE] for line in lines if line][:_LINES]
    found.frequent = [KeyCount(key=key, count=count) for key, count in counts.most_common(_KEYS)]
    found.tokens = counts.total()
    return found


def _head(source: Source, reader: Reader, limits: Limits) -> list[list[str]]:
    if reader.events:
        sorted_head = read_events([source], reader, limits, Counter(), head=True)
        return [line for block in sorted_head for line in _lines(block, reader, limits)]
    with closing(read_blocks(source, reader, limits, Counter())) as blocks:
        head = list(islice(blocks, 2))
    if len(head) == 2 and isinstance(head[0], Text) and isinstance(head[1], Text):
        head[0] = head[0]._replace(utf8=head[0].utf8 + head[1].utf8)  # a last line without its end comes apart
    return _lines(head[0], reader, limits) if head else []


def _lines(block: Block, reader: Reader, limits: Limits) -> list[list[str]]:
    if not isinstance(block, Text):
        tokens = block.tokens.to_pylist()
        return [tokens[start:stop] for start, stop in pairwise([0, *block.breaks.tolist(), len(tokens)])]
    with naming_bad_text(block.source, limits, reader.encoding):
        text = block.utf8.decode()
    if len(text) > _SAMPLE_CHARACTERS:
        text = text[:_SAMPLE_CHARACTERS].rpartition(" ")[0] or text[:_SAMPLE_CHARACTERS]
    lines = [line.split() for line in spaced(text, reader.tokenizer).split("\n")]
    if reader.tokenizer == "words":
        check_script(list(chain.from_iterable(lines)))
    return lines

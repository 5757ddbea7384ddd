"""Datasets as a stream of blocks, whatever their kind: text still to be tokenised, or tokens as they were given."""

from collections import Counter
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.arrays import Longs
from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.text import streams
from core.text.reader import Reader
from core.text.streams import Advance
from core.text.tables import Table, is_table, open_table

if TYPE_CHECKING:
    import pyarrow as pa


class Text(NamedTuple):
    source: Source
    utf8: bytes
    """A last line that has no "\\n" goes on in the next block."""


class Items(NamedTuple):
    """Tokens that stay exactly as written."""

    tokens: "pa.Array"
    breaks: Longs
    """For each line that ends in this block, how many of the block's tokens precede its end."""


Block = Text | Items


def check_column(sources: Sequence[Source], reader: Reader) -> None:
    if reader.column is not None and not any(is_table(source.name) for source in sources):
        message = (
            f"`column` is set, but {sources[0].name} is plain text. Leave `column` out, or upload the table "
            "under a name that ends in .csv, .tsv, .jsonl or .parquet."
        )
        raise Invalid("not_a_table", message, dataset=sources[0].name)


def table_of(source: Source, reader: Reader, limits: Limits) -> Table:
    events = reader.events
    named = (events.item, events.group, events.time) if events else (reader.column,)
    return open_table(source, limits, reader.encoding, [name for name in named if name is not None])


def read_blocks(
    source: Source, reader: Reader, limits: Limits, tally: Counter[str], advance: Advance | None = None
) -> Generator[Block, None, None]:
    """Each row of a table, or each line of a text, is one line."""
    if not is_table(source.name):
        for number, block in enumerate(streams.blocks(source, limits, reader.encoding, advance)):
            if number == 0:
                _check_is_text(source, block[:4096])
            yield Text(source, block)
        return
    table = table_of(source, reader, limits)
    if reader.column is None and len(table.columns) != 1:
        message = f"{source.name} is a table. Set the reader's `column`, or its `events`, from {table.choices}."
        raise Invalid("column_needed", message, dataset=source.name, columns=table.columns)
    count_titles(table, tally)
    for (cells,) in table.batches([table.columns[0] if reader.column is None else reader.column], advance):
        yield _from_cells(source, cells, tally)


def count_titles(table: Table, tally: Counter[str]) -> None:
    if above := table.dialect.get("header_row", 1) - 1:
        tally["rows_above_header"] += above


def token_too_long(token: str, limits: Limits) -> TooLarge:
    message = (
        f"The token that begins {token[:40]!r} is longer than the limit of {limits.max_token_bytes:,} bytes. "
        "Remove it, or raise EMBEDLOOM_MAX_TOKEN_BYTES."
    )
    return TooLarge("token_too_long", message, limit=limits.max_token_bytes)


def share(block: Block, index: int, count: int) -> Block:
    """One of `count` slices of about equal size. Only a line that is longer than the block is cut."""
    if isinstance(block, Text):
        text = block.utf8
        cut = b"\n" if b"\n" in text else b" "
        start, stop = (n and (text.find(cut, len(text) * n // count) + 1 or len(text)) for n in (index, index + 1))
        text = text[start:stop]
        return Text(block.source, text + b"\n" if text and not text.endswith(b"\n") else text)
    ends = block.breaks if len(block.tokens) in block.breaks[-1:] else np.append(block.breaks, len(block.tokens))
    first, last = len(ends) * index // count, len(ends) * (index + 1) // count
    bounds = np.concatenate([[0], ends])
    return Items(block.tokens[bounds[first] : bounds[last]], ends[first:last] - bounds[first])


def _check_is_text(source: Source, head: bytes) -> None:
    if head.count(0) > len(head) // 10:
        message = (
            f"Line 1 of {source.name} is full of zero bytes. If it is text, set the reader's `encoding`, "
            "probably to utf-16. If it is an archive, upload the files inside it."
        )
        raise Invalid("wrong_encoding", message, dataset=source.name, line=1)


def _from_cells(source: Source, cells: "pa.Array", tally: Counter[str]) -> Block:
    import pyarrow as pa
    import pyarrow.compute as pc

    if not pa.types.is_list(cells.type):
        lines = pc.replace_substring(cells.fill_null(""), "\n", " ")
        return Text(source, b"\n".join([*lines.cast(pa.binary()).to_pylist(), b""]))
    tokens = cells.flatten()
    ends = np.cumsum(pc.list_value_length(cells).fill_null(0).to_numpy())
    filled = pc.not_equal(pc.utf8_trim_whitespace(tokens), "").fill_null(False).to_numpy(zero_copy_only=False)
    if blank := len(filled) - int(filled.sum()):
        tally["tokens_empty"] += blank
    return Items(tokens.filter(filled), np.concatenate([[0], np.cumsum(filled)])[ends])

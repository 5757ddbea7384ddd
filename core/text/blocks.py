"""Files as a stream of blocks, whatever their kind: text still to be tokenised, or tokens as they were given."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.arrays import Longs
from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.tables import cells, streams
from core.tables.opening import is_table, open_table
from core.tables.streams import Advance, Page
from core.tables.table import Table
from core.text.account import Account
from core.text.markup import looks_like_html
from core.text.prose import check_is_prose
from core.text.reader import Reader

if TYPE_CHECKING:
    import pyarrow as pa

BLOCK_BYTES = 1 << 21
_LARGEST_BLOCK = 4  # times BLOCK_BYTES
_SAMPLE_BYTES = 1 << 18
_CUTS = [cut.encode() for cut in "\n \t\u3000。，,"]  # best first
_JOINED_IDS = r"^[^\s,;|]+([,;|] ?[^\s,;|]+)*$"


class TextBlock(NamedTuple):
    source: Source
    utf8: bytes
    """A last line that has no "\\n" goes on in the next block."""
    line: int
    """The line of the file that it begins in."""

    def decode(self) -> str:
        return streams.decode(self.source, Page(self.line, self.utf8))


class Items(NamedTuple):
    """Tokens that stay exactly as written."""

    tokens: "pa.Array"
    breaks: Longs
    """For each line that ends in this block, how many of the block's tokens precede its end."""


Block = TextBlock | Items


def read_blocks(
    files: Sequence[Source],
    reader: Reader,
    limits: Limits,
    account: Account,
    advance: Advance | None = None,
    head: bool = False,
) -> Generator[Block, None, None]:
    """Each row of a table, or each line of a text, is one line. With `head`, only the first blocks will be taken."""
    rows: Counter[str] = Counter()  # of tables: in plain text, empty lines are no loss
    all_tables = are_all_tables(files, reader)
    for file in files:
        if all_tables or (reader.table is None and is_table(file.name)):
            blocks = _table_blocks(
                open_table(file, limits, reader, reader.columns, head), reader, account, rows, advance
            )
        else:
            blocks = _text_blocks(file, reader, limits, account, advance)
        for number, block in enumerate(blocks):
            if number == 0 and isinstance(block, TextBlock) and not (reader.markup or "markup" in account.suggested):
                _notice_markup(block, account)
            yield block
    account.notice_dropped(rows)


def are_all_tables(files: Sequence[Source], reader: Reader) -> bool:
    """Whether the reader says so, whatever their names. Where some names are of tables, the others are of text."""
    if reader.table or reader.events:
        return reader.table != "text"
    describes_table = any(field is not None for field in (reader.column, reader.delimiter, reader.header))
    return describes_table and not any(is_table(file.name) for file in files)


def token_too_long(token: str, limits: Limits) -> TooLarge:
    message = (
        f"The token that begins {token[:40]!r} is longer than the limit of {limits.max_token_bytes:,} bytes. "
        "Remove it, or raise EMBEDLOOM_MAX_TOKEN_BYTES."
    )
    return TooLarge("token_too_long", message, limit=limits.max_token_bytes)


def share(block: Block, index: int, count: int) -> Block:
    """One of `count` slices of about equal size. Only a line that is longer than the block is cut."""
    if isinstance(block, TextBlock):
        text = block.utf8
        cut = b"\n" if b"\n" in text else b" "
        start, stop = (n and (text.find(cut, len(text) * n // count) + 1 or len(text)) for n in (index, index + 1))
        text, line = text[start:stop], block.line + text.count(b"\n", 0, start)
        return TextBlock(block.source, text + b"\n" if text and not text.endswith(b"\n") else text, line)
    ends = block.breaks if len(block.tokens) in block.breaks[-1:] else np.append(block.breaks, len(block.tokens))
    first, last = len(ends) * index // count, len(ends) * (index + 1) // count
    bounds = np.concatenate([[0], ends])
    return Items(block.tokens[bounds[first] : bounds[last]], ends[first:last] - bounds[first])


def _notice_markup(block: TextBlock, account: Account) -> None:
    if looks_like_html(block.utf8[:_SAMPLE_BYTES].decode(errors="replace")):
        message = 'The text seems to hold HTML, whose tags and entities become keys. Set "markup": "html" to drop them.'
        account.notice(message, markup="html")


def _text_blocks(
    file: Source, reader: Reader, limits: Limits, account: Account, advance: Advance | None
) -> Iterator[TextBlock]:
    """UTF-8 that is not yet checked."""

    def size(read: int) -> int:  # small at first, so that a small file still occupies several threads
        return min(max(BLOCK_BYTES, read // 3), BLOCK_BYTES * _LARGEST_BLOCK)

    account.add_layout({"encoding": reader.encoding, "table": "text"})
    for number, page in enumerate(_recut(streams.chunks(file, limits, reader.encoding, size, advance))):
        if number == 0 and reader.table != "text":
            sample = page.utf8[:_SAMPLE_BYTES].decode(errors="replace")
            check_is_prose(file, sample.rpartition("\n")[0] or sample, reader)
        yield TextBlock(file, page.utf8, page.line)


def _recut(chunks: Iterable[Page]) -> Iterator[Page]:
    """Cut between lines or, in a very long line, between tokens."""
    rest = b""
    for line, text in chunks:
        end = next((at + len(cut) for cut in _CUTS if (at := text.rfind(cut)) >= 0), 0)
        if not end:  # nowhere good to cut: at least not inside a character
            end = next((at for at in reversed(range(len(text))[-4:]) if text[at] & 0xC0 != 0x80), len(text))
        if end:
            yield Page(line, b"".join([rest, memoryview(text)[:end]]))
        rest = text[end:] if end else rest + text


def _table_blocks(
    table: Table, reader: Reader, account: Account, rows: Counter[str], advance: Advance | None
) -> Iterator[Block]:
    import pyarrow as pa
    import pyarrow.compute as pc

    name = table.source.name
    if reader.column is None and len(table.columns) != 1:
        message = f"{name} is a table. Set the reader's `column`, or its `events`, from {table.choices}."
        raise Invalid("column_needed", message, dataset=name, columns=table.columns[:1000])
    column = 1 if reader.column is None else reader.column
    lists = None  # how the column writes lists as text: "" if it does not
    for lines, (array,) in table.batches([column], advance):
        if not pa.types.is_list(array.type):
            lists = _form_of_lists(array, reader) if lists is None else lists
            if lists == "bracketed":
                array = cells.as_lists(array, table.column(column), name)
            elif lists == "joined":
                array = pc.split_pattern_regex(cells.trimmed(array), r"[,;|\s] ?")
        rows["rows_read"] += len(array)
        if pa.types.is_list(array.type):
            items = _items(array, account)
            cells.check_ids(items.tokens, table.column(column), name)
            rows["rows_empty"] += int(np.sum(np.diff(items.breaks, prepend=0) == 0))
            yield items
        elif len(array):
            texts = pc.replace_substring(array.fill_null(""), "\n", " ").cast(pa.binary()).to_pylist()
            rows["rows_empty"] += texts.count(b"")
            yield TextBlock(table.source, b"\n".join([*texts, b""]), int(lines[0]))
    account.add_table(table, **({"lists": lists} if lists else {}))


def _form_of_lists(strings: "pa.Array", reader: Reader) -> str | None:
    """`bracketed` as in ['a', 'b'], `joined` as in a|b, "" for text, or None if all the cells are empty."""
    import pyarrow.compute as pc

    filled = cells.trimmed(strings)
    if not len(filled := filled.filter(pc.not_equal(filled, ""))[:200]):
        return None
    if cells.holds_lists(filled):
        return "bracketed"
    are_ids = reader.tokenizer == "whitespace" and not pc.match_substring_regex(filled, _JOINED_IDS).false_count
    return "joined" if are_ids and pc.match_substring_regex(filled, "[,;|]").true_count else ""


def _items(lists: "pa.Array", account: Account) -> Items:
    import pyarrow.compute as pc

    tokens = lists.flatten()
    ends = np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())
    filled = pc.not_equal(cells.trimmed(tokens), "").to_numpy(zero_copy_only=False)
    account.count("tokens_empty", len(filled) - filled.sum())
    return Items(tokens.filter(filled), np.concatenate([[0], np.cumsum(filled)])[ends])

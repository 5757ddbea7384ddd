"""What a reader makes of the head of a dataset. It needs no Numba."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from core.arrays import Ids
from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.tables.archives import Member
from core.tables.opening import is_table, open_table
from core.text.account import Account
from core.text.blocks import Block, TextBlock, are_all_tables, read_blocks, token_too_long
from core.text.files import corpus_files
from core.text.pairs import read_pairs
from core.text.reader import Reader
from core.text.sequences import Log
from core.text.tokenizer import tokenizer_for

if TYPE_CHECKING:
    import pyarrow as pa

_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_TOKENS = 1 << 16
_SAMPLE_FILES = 20
_LINES = 20
_TOKENS_OF_A_LINE = 200
_CHARACTERS_OF_A_TEXT = 1000
_KEYS = 30
_COLUMNS = 1000
# A first look at a file is how one finds these out, so they are answers and not errors.
_HINTS = {"column_needed", "sheet_needed", "not_prose", "ambiguous_header", "ambiguous_time"}


class KeyCount(BaseModel):
    key: str
    count: int


class Pair(BaseModel):
    text: str
    key: str


class Preview(BaseModel):
    files: list[str] | None = None
    """The first files of an archive, in the order that they are read."""
    columns: list[str] | None = None
    """Of a table; of an archive, those of its first file."""
    dialect: dict[str, Any] = {"format": "text"}
    """`format`, and for CSV and TSV the `separator`, `header_row` and quoting that were found."""
    reader: dict[str, Any] = {}
    """What was sniffed or is suggested, as fields that a reader may set."""
    lines: list[list[str]] = []
    """The first lines as tokens, before any phrases are joined. Long lines are cut short."""
    pairs: list[Pair] | None = None
    """With reader.pairs, the first ones. `lines` has their texts' tokens."""
    frequent: list[KeyCount] = []
    """The most frequent keys of the head."""
    tokens: int = 0
    """How many tokens the head has."""
    hint: str | None = None
    """What the reader still lacks, if a job would refuse it. Later rows may yet settle the order of a date."""
    notices: list[str] = []
    """What a job on the head alone would say in its result."""


def preview(source: Source, reader: Reader, limits: Limits) -> Preview:
    found, account = Preview(), Account()
    lines: list[list[str]] = []
    with _as_hint(found), corpus_files([source], reader, limits, head=True) as files:
        if files and isinstance(files[0], Member):
            found.files = [file.name.removeprefix(f"{source.name}/")[-200:] for file in files[:_SAMPLE_FILES]]
        is_named_a_table = reader.table is None and files and is_table(files[0].name)
        if files and (reader.pairs or are_all_tables(files, reader) or is_named_a_table):
            _describe_table(files[0], reader, limits, found)
        if reader.pairs:
            _describe_pairs(files[:1], reader, limits, found)
            return found
        if reader.events:
            lines = _sequences(files[:1], reader, limits, account, found)
        else:
            lines = _lines(files, reader, limits, account)
    counts = Counter(chain.from_iterable(lines))
    if long := next((key for key in counts if len(key.encode()) > limits.max_token_bytes), None):
        raise token_too_long(long, limits)
    found.lines = [line[:_TOKENS_OF_A_LINE] for line in lines if line][:_LINES]
    found.frequent = [KeyCount(key=key, count=count) for key, count in counts.most_common(_KEYS)]
    found.tokens, found.notices = counts.total(), account.notices
    found.reader |= account.suggested
    return found


@contextmanager
def _as_hint(found: Preview) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        if error.code not in _HINTS:
            raise
        found.hint = error.message
        found.reader |= error.details.get("reader", {})


def _describe_table(file: Source, reader: Reader, limits: Limits, found: Preview) -> None:
    table = open_table(file, limits, reader, reader.columns, head=True)
    layout = table.layout
    found.columns = [name[:200] for name in table.columns[:_COLUMNS]]
    found.reader = layout.model_dump(exclude_defaults=True)
    found.dialect = {"format": layout.table}
    if layout.delimiter is not None:
        found.dialect |= {"separator": layout.delimiter or None, "quoted": bool(layout.quote)}
    if layout.header is not None:
        found.dialect["header_row"] = layout.header or None


def _describe_pairs(files: Sequence[Source], reader: Reader, limits: Limits, found: Preview) -> None:
    log, tokenizer = read_pairs(files, reader, limits, account := Account(), head=True), tokenizer_for(reader)
    first = zip(log.text_of[:_LINES].tolist(), log.key_of[:_LINES].tolist(), strict=True)
    found.pairs = [Pair(text=log.texts[text][:_CHARACTERS_OF_A_TEXT], key=log.keys[key]) for text, key in first]
    found.lines = [tokenizer.tokens(pair.text)[:_TOKENS_OF_A_LINE] for pair in found.pairs]
    counts = Counter(log.key_of.tolist())
    found.frequent = [KeyCount(key=log.keys[key], count=count) for key, count in counts.most_common(_KEYS)]
    found.tokens, found.notices = sum(map(len, found.lines)), account.notices


def _lines(files: Sequence[Source], reader: Reader, limits: Limits, account: Account) -> list[list[str]]:
    """Of the first block of each file, until there are enough."""
    lines: list[list[str]] = []
    with closing(read_blocks(files[:_SAMPLE_FILES], reader, limits, account, head=True)) as blocks:
        for block in blocks:
            lines += _tokens(block, reader)
            is_whole = len(block.utf8 if isinstance(block, TextBlock) else block.tokens) < _SAMPLE_TOKENS
            if not is_whole or len(lines) >= 100 * _LINES or sum(map(len, lines)) >= _SAMPLE_TOKENS:
                break
    return lines


def _tokens(block: Block, reader: Reader) -> list[list[str]]:
    if not isinstance(block, TextBlock):
        tokens = block.tokens[:_SAMPLE_TOKENS].to_pylist()
        return [tokens[start:stop] for start, stop in pairwise([0, *block.breaks[:_SAMPLE_TOKENS].tolist()])]
    text, tokenizer = block.decode(), tokenizer_for(reader)
    if len(text) > _SAMPLE_CHARACTERS:
        text = text[:_SAMPLE_CHARACTERS].rpartition(" ")[0] or text[:_SAMPLE_CHARACTERS]
    lines = [line.split() for line in tokenizer.spaced(text).split("\n")]
    tokenizer.check_script(list(chain.from_iterable(lines)))
    return lines


def _sequences(
    files: Sequence[Source], reader: Reader, limits: Limits, account: Account, found: Preview
) -> list[list[str]]:
    items, groups = _Numbers(), _Numbers()
    with TemporaryDirectory() as scratch:
        log = Log(reader, limits, account, Path(scratch))
        log.read(files, items, groups, head=True)
        with _as_hint(found):
            log.settle()
        if account.layouts and (time_format := account.layouts[0].get("time_format")):
            found.reader["events"] = {"time_format": time_format}
        keys = list(items.of)
        lines: list[list[str]] = []
        for block in log.sorted():
            before, *begun = ([keys[item] for item in some] for some in np.split(block.items, block.starts))
            if before:
                lines[-1] += before
            lines += begun
    return lines


class _Numbers:
    def __init__(self) -> None:
        self.of: dict[str, int] = {}

    def __call__(self, strings: "pa.Array") -> Ids:
        return np.array([self.of.setdefault(string, len(self.of)) for string in strings.to_pylist()], np.int32)

"""Tables of pairs: a text, and the key that it led to. It needs no Numba."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from core.arrays import Ids
from core.errors import Invalid
from core.limits import Limits
from core.source import Source
from core.tables import cells
from core.tables.layout import MISSING
from core.tables.opening import open_table
from core.tables.streams import Advance
from core.tables.table import Table
from core.text.account import Account
from core.text.blocks import token_too_long
from core.text.reader import PairColumns, Reader

_NO_KEY = MISSING - {"NA", "None", "nil"}  # a search with no click; these three may be labels
_NO_TEXT = frozenset({"", "\\N", "NULL", "NaN", "(not set)"})
_MANY_LOST = 0.1
_HEAD_PAIRS = 2000


@dataclass(frozen=True, eq=False)
class PairLog:
    texts: list[str]
    keys: list[str]
    """The distinct ones, in order of first sight."""
    text_of: Ids
    key_of: Ids
    """For each pair, in the order of the files."""


def read_pairs(
    files: Sequence[Source],
    reader: Reader,
    limits: Limits,
    account: Account,
    advance: Advance | None = None,
    head: bool = False,
) -> PairLog:
    """A row whose key is a list gives a pair for each entry. Rows without a text or a key are counted and dropped."""
    assert reader.pairs is not None
    texts: dict[str, int] = {}
    keys: dict[str, int] = {}
    text_of, key_of = array("i"), array("i")
    for file in files:
        table = _open(file, reader, limits, head)
        for text, key in _pairs(table, reader.pairs, account, advance):
            text_of.append(texts.setdefault(text, len(texts)))
            key_of.append(keys.setdefault(key, len(keys)))
            if head and len(key_of) >= _HEAD_PAIRS:
                break
        account.add_table(table)
    if long := next((key for key in keys if len(key.encode()) > limits.max_token_bytes), None):
        raise token_too_long(long, limits)
    rows, without_key, without_text = (
        account.tally[f"rows_{name}"] for name in ("read", "without_key", "without_text")
    )
    if without_key + without_text > _MANY_LOST * rows:
        account.notice(
            f"Of {rows:,} rows, {without_key:,} have no key and {without_text:,} no text. They were dropped."
        )
    return PairLog(list(texts), list(keys), np.array(text_of, np.int32), np.array(key_of, np.int32))


def _open(file: Source, reader: Reader, limits: Limits, head: bool) -> Table:
    """Two columns of text show no header. But a first row whose key comes again, with another text, is a pair."""
    try:
        return open_table(file, limits, reader, reader.columns, head)
    except Invalid as error:
        if error.code != "ambiguous_header" or reader.header is not None:
            raise
        table = open_table(file, limits, reader.model_copy(update={"header": False}), reader.columns, head)
        (text, key), *later = (row for _, row in islice(table.rows(reader.columns), _HEAD_PAIRS))
        if not any(other_key == key and other_text != text for other_text, other_key in later):
            raise
        return table


def _pairs(table: Table, columns: PairColumns, account: Account, advance: Advance | None) -> Iterator[tuple[str, str]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    header, are_floats = (table.column(columns.text), table.column(columns.key)), None
    for _, (texts, keys) in table.batches([columns.text, columns.key], advance):
        if pa.types.is_list(texts.type):
            texts = pc.binary_join(texts, " ")
        if not pa.types.is_list(keys.type) and cells.holds_lists(keys):
            keys = cells.as_lists(keys, header[1], table.source.name)
        if pa.types.is_list(keys.type):  # an empty list is a row without a key
            keys = pc.if_else(pc.greater(pc.list_value_length(keys).fill_null(0), 0), keys, pa.scalar([""], keys.type))
            texts, keys = texts.take(pc.list_parent_indices(keys)), keys.flatten()
        texts, keys = cells.trimmed(texts), cells.trimmed(keys)
        no_text, no_key = cells.is_in(texts, _NO_TEXT), cells.is_in(keys, _NO_KEY)
        reasons = {"rows_empty": no_text & no_key, "rows_without_key": no_key, "rows_without_text": no_text}
        if table.layout.header and not table.typed:
            text_name, key_name = (frozenset({name, f"\ufeff{name}"}) for name in header)
            reasons["rows_repeating_header"] = cells.is_in(texts, text_name) & cells.is_in(keys, key_name)
        kept = np.ones(len(keys), np.bool_)
        account.count("rows_read", len(kept))
        for reason, dropped in reasons.items():
            account.count(reason, np.count_nonzero(kept & dropped))
            kept &= ~dropped
        if kept.any():
            cells.check_ids(keys := keys.filter(kept), header[1], table.source.name)
            are_floats = cells.are_whole_floats(keys) if are_floats is None else are_floats
            keys = cells.without_point_zero(keys) if are_floats else keys
            yield from zip(texts.filter(kept).to_pylist(), keys.to_pylist(), strict=True)

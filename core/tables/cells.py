"""Cells as text, and what that text may stand for: an id, a number, a list, or nothing."""

import ast
import json
import re
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles
from core.errors import Invalid
from core.tables.layout import MISSING

if TYPE_CHECKING:
    import pyarrow as pa

# R writes the id 100000 as 1e+05, which has lost nothing.
_ROUNDED = r"^\s*\d(?:[.,]\d+E\+\d+|(?:[.,]\d+)?[eE]\+(?:1[1-9]|[2-9]\d))\s*$"
_ENTRY = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d[\d.]*|None|null)"""
_LIST = re.compile(rf"\[\s*(?:{_ENTRY}\s*(?:,\s*{_ENTRY}\s*)*)?\]")
_BARE_LIST = re.compile(r"""[\[{][^'"\[\]{}]*[\]}]""")  # as PostgreSQL, Spark and DuckDB write them


def spell(value: Any) -> str:
    """A typed value as its owner would write it: 17.0 is "17". A float too large to be exact is like "1.7E+17"."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if abs(value) >= 2**53:
            return f"{value:.16E}"
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, Decimal):
        return f"{value.to_integral_value():f}" if value == value.to_integral_value() else f"{value:f}"
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            if value.decode().isprintable():
                return value.decode()
        return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")  # a spreadsheet stores a day as its midnight
    return "" if value is None else str(value)


def as_strings(array: "pa.Array") -> "pa.Array":
    """As `spell` does, quickly for the common types."""
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = array.type
    if pa.types.is_dictionary(kind):
        return as_strings(array.dictionary_decode())
    if pa.types.is_floating(kind):
        numbers = array.cast(pa.float64()).to_numpy(zero_copy_only=False)
        exact = 2.0 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1)
        whole = (np.abs(numbers) < exact) & (numbers == np.floor(numbers))
        strings = pa.array(np.where(whole, numbers, 0).astype(np.int64), mask=~whole).cast(pa.string())
        if (fractions := (np.abs(numbers) < exact) & ~whole).any():
            strings = pc.if_else(fractions, array.cast(pa.string()), strings)
        if (large := np.abs(numbers) >= exact).any():
            strings = pc.replace_with_mask(strings, large, pa.array([f"{number:.16E}" for number in numbers[large]]))
        return strings
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp(kind.unit)).cast(pa.string())  # in UTC
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.string())  # older writers store all text so
    elif not (
        pa.types.is_decimal(kind) or pa.types.is_fixed_size_binary(kind) or isinstance(kind, pa.BaseExtensionType)
    ):
        return array.cast(pa.string())
    return pa.array(list(map(spell, array.to_pylist())), pa.string())


def is_list(kind: "pa.DataType") -> bool:
    import pyarrow as pa

    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not pa.types.is_map(kind)


def trimmed(cells: "pa.Array") -> "pa.Array":
    """Without nulls, and without spaces around a cell."""
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(cells.fill_null(""))


def is_in(cells: "pa.Array", markers: frozenset[str]) -> NDArray[np.bool_]:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.is_in(cells, pa.array(markers)).to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def as_numbers(cells: "pa.Array") -> Doubles:
    """Of trimmed cells: NaN for what is not a number. A decimal comma counts, except in 1,234, which may be either."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.replace_substring_regex(cells, r"^([+-]?(?:0|\d{4,})),(\d+)$", r"\1.\2")
        cells = pc.replace_substring_regex(cells, r"^([+-]?\d+),(\d\d?|\d{4,})$", r"\1.\2")
        is_number = pc.match_substring_regex(cells, r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$")
        numbers = pc.if_else(is_number, cells, None).cast(pa.float64())
    found = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(found), found, np.nan)


def are_whole_floats(cells: "pa.Array") -> bool:
    """Whether all are like 17850.0, as a data frame writes a column of whole numbers that has gaps."""
    import pyarrow.compute as pc

    return not pc.match_substring_regex(cells, r"^-?\d+\.0$").false_count


def without_point_zero(cells: "pa.Array") -> "pa.Array":
    import pyarrow.compute as pc

    return pc.if_else(pc.ends_with(cells, ".0"), pc.utf8_slice_codeunits(cells, 0, -2), cells)


def check_ids(cells: "pa.Array", column: str, dataset: str) -> None:
    """Refuse ids that have lost their last digits, since different ids then look the same."""
    import pyarrow.compute as pc

    if b"+" not in bytes(cells.buffers()[2] or b""):  # far quicker than the pattern
        return
    if len(rounded := cells.filter(pc.match_substring_regex(cells, _ROUNDED))):
        message = (
            f"Column {column!r} of {dataset} has ids such as {rounded[0].as_py()[:40]!r}, which a spreadsheet or a "
            "floating-point type has rounded. Export the data again from its source, with that column as text."
        )
        raise Invalid("rounded_ids", message, dataset=dataset, column=column)


def holds_lists(cells: "pa.Array") -> bool:
    """Whether these strings are lists that a program has written out, such as ['a', 'b'] or {a,b}."""
    sample = [cell for cell in trimmed(cells[:50]).to_pylist() if cell not in MISSING]
    enclosed = all(cell[0] + cell[-1] in ("[]", "{}") for cell in sample)
    return enclosed and any(re.match(r"""\[\s*[\d{\[]|[\[{]\s*(['"]|[^\s,]+,)""", cell) for cell in sample)


def as_lists(cells: "pa.Array", column: str, dataset: str) -> "pa.Array":
    import pyarrow as pa

    def entries(cell: str) -> list[str]:
        if cell in MISSING:
            return []
        if _BARE_LIST.fullmatch(cell):
            return [entry.strip() for entry in cell[1:-1].split("," if "," in cell else None)]
        if _LIST.fullmatch(cell):
            with suppress(ValueError):
                return list(map(spell, json.loads(cell)))
            with suppress(ValueError, SyntaxError):
                return list(map(spell, ast.literal_eval(cell)))
        message = (
            f"Column {column!r} of {dataset} holds lists saved as text, and {cell[:80]!r} cannot be read as one. "
            'Write each as JSON, such as ["a", "b"], or save the table as JSON Lines or Parquet.'
        )
        raise Invalid("wrong_column_type", message, dataset=dataset, column=column)

    lists = [[entry.encode(errors="replace") for entry in entries(cell)] for cell in trimmed(cells).to_pylist()]
    return pa.array(lists, pa.list_(pa.string()))

"""The type of an attribute whose cells are all text, as those of CSV files and spreadsheets are."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np

from core.errors import Invalid
from core.tables.cells import as_lists, as_numbers, holds_lists, is_in
from core.tables.layout import MISSING
from core.tables.table import Table
from core.text.dates import Order, read_dates

Kind = Literal["boolean", "number", "text", "date", "list", "as stored"]

_TRUE, _FALSE = frozenset({"true", "yes"}), frozenset({"false", "no"})
_MISSING = frozenset(marker.lower() for marker in MISSING | {"-"})  # except in text, where only "" is
_CODE = r"^(0\d+|\d{16,})$"  # 007 and a long barcode would not survive as numbers
_AMOUNT = r"^[-+−(]?[$€£¥]?\s?-?\d+([.,'’\s\x{a0}\x{202f}]\d{3})*([.,]\d+)?[\s\x{a0}]?[$€£¥%)]?$"
_THOUSANDS_POINT = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
# Dates as spreadsheets write them, which would not compare rightly as text. ISO 8601 does, and stays as it is.
_DATE = (
    r"^(\d\d?[./-]\d\d?[./-](19|20)\d\d|\d\d?/\d\d?/\d\d|(19|20)\d\d[./]\d\d?[./]\d\d?"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -](19|20)?\d\d|[A-Za-z]{3,9} \d\d?,? (19|20)\d\d)( \d\d?:\d\d(:\d\d)?( ?[AP]M)?)?$"
)


class CellTypes:
    """What the cells of one column could be. Once all are noted, it has a `kind` and gives their `values`."""

    def __init__(self, name: str, table: Table, as_text: bool) -> None:
        self._name, self._dataset, self._as_text = name, table.source.name, as_text
        self._has_decimal_commas = table.layout.delimiter == ";"  # such files come from where 1.234 may be 1234
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}
        self._date_orders: list[Order] = ["day first", "month first"]  # those that fit every date so far

    def note(self, keys: Any, cells: Any) -> None:
        """Count some trimmed cells, each as the first type that fits it."""
        import pyarrow.compute as pc

        def having(pattern: str) -> Any:
            return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)

        if self._as_text:
            return
        lower = pc.ascii_lower(cells)
        left, is_number = ~is_in(lower, _MISSING), np.abs(as_numbers(cells)) < 2**53
        if is_list := left.any() and holds_lists(cells.filter(left)):
            as_lists(cells, self._name, self._dataset)  # or it raises
        tests: dict[str, Callable[[], Any]] = {
            "list": lambda: is_list,
            "boolean": lambda: is_in(lower, _TRUE | _FALSE),
            "code": lambda: having(_CODE),
            "thousands": lambda: self._has_decimal_commas and having(_THOUSANDS_POINT),
            "comma": lambda: is_number & having(","),
            "point": lambda: is_number & having(r"\."),
            "whole": lambda: is_number,
            "amount": lambda: having(_AMOUNT),
            "date": lambda: having(_DATE),
            "text": lambda: True,
        }
        for name, test in tests.items():
            if left.any() and (found := left & test()).any():
                self._counts[name] += int(found.sum())
                self._examples.setdefault(name, (keys[at := int(found.argmax())].as_py(), cells[at].as_py()))
                left &= ~found
                if name == "date" and self._date_orders:
                    self._note_dates(keys.filter(found), cells.filter(found))

    def _note_dates(self, keys: Any, dates: Any) -> None:
        readings = read_dates(dates, self._date_orders)
        self._date_orders = [order for order in self._date_orders if not np.isnan(readings[order]).any()]
        if len(self._date_orders) == 2 and (differ := np.not_equal(*readings.values())).any():
            self._examples.setdefault("either order", (keys[at := int(differ.argmax())].as_py(), dates[at].as_py()))

    @cached_property
    def kind(self) -> Kind:
        counts, seen = self._counts, self._counts.keys()
        if self._as_text or counts["code"]:
            return "text"
        if seen in ({"boolean"}, {"list"}):
            return "list" if counts["list"] else "boolean"
        if seen <= {"whole", "point"} or seen <= {"whole", "comma"}:
            return "number"
        if seen == {"date"} and self._date_orders:
            if len(self._date_orders) == 2 and "either order" in self._examples:
                raise self._refusal("dates that show which is the month, such as 2024-01-31", "either order")
            return "date"
        numeric = sum(counts[name] for name in ("whole", "point", "comma", "thousands", "amount"))
        if 2 * max(numeric, counts["boolean"]) < counts.total():
            return "text"
        # Read as text, such a column would silently fail every filter that was meant for it.
        if numeric > counts["boolean"]:
            wanted, odd = (
                "plain numbers, such as 1234.5",
                ["amount", "thousands", "text", "date", "list", "boolean", "comma"],
            )
        else:
            wanted, odd = "true or false", [name for name in seen if name != "boolean"]
        raise self._refusal(wanted, next(name for name in odd if name in seen))

    def _refusal(self, wanted: str, example: str) -> Invalid:
        key, cell = self._examples[example]
        message = (
            f"The column {self._name!r} of {self._dataset} seems meant to hold {wanted}, but the key {key[:100]!r} "
            f"has {cell[:100]!r}. Correct it, or put the column in `text_columns`."
        )
        return Invalid("ambiguous_column", message, dataset=self._dataset, column=self._name)

    def values(self, cells: Any) -> list[Any]:
        """Of trimmed cells, with None for a missing one."""
        import pyarrow.compute as pc

        if self.kind == "text":
            return [cell or None for cell in cells.to_pylist()]
        lower = pc.ascii_lower(cells)
        missing = is_in(lower, _MISSING)
        if self.kind == "number":
            values = [int(number) if number.is_integer() else number for number in as_numbers(cells).tolist()]
        elif self.kind == "date":
            (seconds,) = read_dates(pc.if_else(missing, "", cells), self._date_orders[:1]).values()
            moments = np.datetime_as_string(np.nan_to_num(seconds).astype("datetime64[s]")).tolist()
            values = [moment.removesuffix("T00:00:00") for moment in moments]
        elif self.kind == "boolean":
            values = is_in(lower, _TRUE).tolist()
        else:
            values = as_lists(cells, self._name, self._dataset).to_pylist()
        for at in np.flatnonzero(missing).tolist():
            values[at] = None
        return values

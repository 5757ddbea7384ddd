"""A table with a row for each key, read as attributes. CSV has no types, so each column's is found from its cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from core.errors import Invalid
from core.limits import Limits
from core.search.attributes import AttributeKey, Value
from core.source import Source
from core.text.tables import open_table

Kind = Literal["boolean", "number", "text", "as stored"]

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_MISSING = {"", "null", "none", "nan", "na", "n/a", "#n/a", "-", "\\n"}  # except in text, where only "" is
# No leading zero, and at most 15 digits: 007 and a barcode are labels.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)(e-[0-9]{1,2}|e\+?(0?[0-9]|1[0-4]))?")
_DECIMAL_COMMA = re.compile(r"[+-]?([1-9][0-9]{0,14},([0-9]{1,2}|[0-9]{4,})|0,[0-9]+)")  # 1,234 might be either
_THOUSANDS_POINT = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_AMOUNT = re.compile(r"[-+−(]?[$€£¥]?\s?-?[0-9]+([.,'’\s][0-9]{3})*([.,][0-9]+)?\s?[$€£¥%)]?")

_KEY: TypeAdapter[str] = TypeAdapter(AttributeKey)
_VALUES: TypeAdapter[Any] = TypeAdapter(dict[str, Value | None])


class AttributeFile:
    """Reads the whole table once to check it, so that `entries` never fails half way."""

    def __init__(
        self,
        source: Source,
        limits: Limits,
        encoding: str = "utf-8",
        key: str | None = None,
        columns: Sequence[str] | None = None,
        text_columns: Sequence[str] = (),
    ) -> None:
        self._table = table = open_table(source, limits, encoding, [*([key] if key else []), *(columns or [])])
        self._key = table.column(key) if key else next(iter(table.columns), "")
        others = [column for column in table.columns if column and column != self._key]
        # As the caller spelt them, which is how `where` will.
        self._columns = {name: table.column(name) for name in columns or others}
        if not self._columns:
            message = f"{source.name} has no column beside its keys, {self._key!r}. Add one for each attribute."
            raise Invalid("no_attributes", message, dataset=source.name)
        self.rows = self.rows_without_key = 0
        self.kinds: dict[str, Kind] = dict.fromkeys(self._columns, "as stored")
        if table.dialect["format"] in ("csv", "tsv"):
            self.kinds = self._find_kinds({table.column(name) for name in text_columns})
        for _ in self.entries():
            pass

    def entries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each key with its attributes, which are None where the cell is empty."""
        self.rows = self.rows_without_key = 0
        for key, *cells in self._table.rows([self._key, *self._columns.values()]):
            if key is None or not str(key).strip():
                self.rows_without_key += any(cell is not None and str(cell).strip() for cell in cells)
                continue
            self.rows += 1
            fields = {name: _value(cell, kind) for (name, kind), cell in zip(self.kinds.items(), cells, strict=True)}
            try:
                yield _KEY.validate_python(str(key) if type(key) is int else key), _VALUES.validate_python(fields)
            except ValidationError as error:
                name = (error.errors()[0]["loc"] or [self._key])[0]
                message = (
                    f"In {self._table.source.name}, the key {str(key)[:100]!r} has a value in {name!r} that cannot be "
                    "used. A key is text or a whole number. An attribute is a boolean, a number, text of up to 1,024 "
                    "characters, or a list of those. Correct it, or name the wanted `columns`."
                )
                raise Invalid("invalid_attribute", message, dataset=self._table.source.name, column=name) from error

    def _find_kinds(self, text_columns: set[str]) -> dict[str, Kind]:
        shapes: list[Counter[str]] = [Counter() for _ in self._columns]
        examples: list[dict[str, tuple[str, str]]] = [{} for _ in self._columns]
        for key, *cells in self._table.rows([self._key, *self._columns.values()]):
            for cell, seen, first in zip(cells, shapes, examples, strict=True) if key else ():
                if shape := _shape(cell, self._table.dialect["separator"]):
                    seen[shape] += 1
                    first.setdefault(shape, (key, cell))
        return {
            name: "text" if column in text_columns else self._kind(name, seen, first)
            for (name, column), seen, first in zip(self._columns.items(), shapes, examples, strict=True)
        }

    def _kind(self, name: str, seen: Counter[str], examples: dict[str, tuple[str, str]]) -> Kind:
        if seen.keys() == {"boolean"}:
            return "boolean"
        if seen.keys() <= {"whole", "point"} or seen.keys() <= {"whole", "comma"}:
            return "number"
        numeric = seen["whole"] + seen["point"] + seen["comma"] + seen["amount"]
        if seen["label"] or max(numeric, seen["boolean"]) < 0.5 * seen.total():
            return "text"
        # Read as text, such a column would silently fail every filter that was meant for it.
        order = ["amount", "text", "boolean", "comma"] if numeric > seen["boolean"] else ["text", "whole", *examples]
        key, cell = next(examples[shape] for shape in order if shape in examples)
        wanted = "plain numbers, such as 1234.5" if numeric > seen["boolean"] else "true or false"
        message = (
            f"The column {name!r} of {self._table.source.name} seems meant to hold {wanted}, but the key "
            f"{key[:100]!r} has {cell[:100]!r}. Correct it, or put the column in `text_columns`."
        )
        raise Invalid("ambiguous_column", message, dataset=self._table.source.name, column=name)


def _shape(cell: str, separator: str) -> str | None:
    cell = cell.strip().lower()
    if cell in _MISSING:
        return None
    if cell in _BOOLEANS:
        return "boolean"
    if separator == ";" and _THOUSANDS_POINT.fullmatch(cell):  # such files often come from where 1.234 is 1234
        return "amount"
    if _NUMBER.fullmatch(cell):
        return "point" if "." in cell else "whole"
    if _DECIMAL_COMMA.fullmatch(cell):
        return "comma"
    return "label" if cell.isdigit() else "amount" if _AMOUNT.fullmatch(cell) else "text"


def _value(cell: Any, kind: Kind) -> Any:
    if kind == "as stored":
        if isinstance(cell, date | time):
            return cell.isoformat()
        return None if cell != cell else float(cell) if isinstance(cell, Decimal) else cell  # NaN is missing
    cell = cell.strip()
    if kind == "text":
        return cell or None
    if (cell := cell.lower()) in _MISSING:
        return None
    if kind == "boolean":
        return _BOOLEANS[cell]
    return int(number) if (number := float(cell.replace(",", "."))).is_integer() else number

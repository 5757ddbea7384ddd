"""Attributes of keys, as columns that a `where` filter is evaluated on."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, StrictBool, model_validator

from core.arrays import Doubles, Ids
from core.errors import Invalid
from core.schema import Schema
from core.search.scan import Mask

Text = Annotated[str, Field(max_length=1024)]
AttributeKey = Annotated[str, Field(max_length=600, pattern=r"^[^\x00]*$")]  # what PostgreSQL can index
# Beyond this, doubles no longer tell whole numbers apart.
Number = (
    Annotated[int, Field(strict=True, ge=-(2**53), le=2**53)]
    | Annotated[float, Field(strict=True, ge=-(2.0**53), le=2.0**53)]
)
Scalar = StrictBool | Number | Text
Value = Scalar | Annotated[list[Scalar], Field(max_length=1000)]
"""A list, such as tags, meets a condition if any of its entries does."""

_ISO_DATE = re.compile(r"\d{4}-\d\d")
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


class Condition(Schema):
    """All that is given must hold. Text compares letter by letter, which suits ISO dates."""

    one_of: list[Scalar] | None = Field(None, alias="in", max_length=100_000)
    gt: Number | Text | None = None
    gte: Number | Text | None = None
    lt: Number | Text | None = None
    lte: Number | Text | None = None

    @property
    def bounds(self) -> dict[str, Any]:
        return {name: bound for name in _COMPARISONS if (bound := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.one_of is None and not self.bounds:
            raise ValueError("give a value, or one of in, gt, gte, lt and lte")
        return self


Where = Annotated[dict[Text, Condition | Scalar], Field(max_length=100)]


def _kind(value: object) -> str:
    return "true or false" if isinstance(value, bool) else "text" if isinstance(value, str) else "numbers"


@dataclass(frozen=True, eq=False)
class _Column:
    """An entry for each value that one attribute has of one kind. A row has as many as its list is long."""

    rows: Ids = field(default_factory=lambda: np.empty(0, np.int32))
    values: Doubles = field(default_factory=lambda: np.empty(0))
    """A number, 0 or 1 for false or true, or a text's code."""
    codes: dict[str, int] = field(default_factory=dict)

    def updated(self, changed: Mask, rows: list[int], values: list[Any]) -> "_Column":
        kept, codes = ~changed[self.rows], self.codes
        if values and isinstance(values[0], str):
            codes = dict(codes)
            values = [codes.setdefault(text, len(codes)) for text in values]
        return _Column(
            np.append(self.rows[kept], np.array(rows, np.int32)), np.append(self.values[kept], values), codes
        )

    def rows_with(self, one_of: list[Any] | None, bounds: dict[str, Any]) -> Ids:
        met = np.ones(len(self.rows), bool)
        if one_of is not None:
            met &= np.isin(self.values, [self.codes.get(value, -1) for value in one_of] if self.codes else one_of)
        for name, bound in bounds.items():
            compare = _COMPARISONS[name]
            if self.codes:
                self._check_dates(bound)
                met &= np.array([compare(text, bound) for text in self.codes])[self.values.astype(np.int64)]
            else:
                met &= compare(self.values, bound)
        return self.rows[met]

    def _check_dates(self, bound: str) -> None:
        """A date in another spelling would compare wrongly, and silently."""
        for text, code in self.codes.items() if _ISO_DATE.match(bound) else ():
            if not _ISO_DATE.match(text) and code in self.values:
                message = (
                    f"`where` compares the date {bound!r} with {text!r}. Set the attribute as dates like 2024-01-31."
                )
                raise Invalid("wrong_attribute_type", message, value=text)


@dataclass(frozen=True, eq=False)
class Attributes:
    """Never changed, so that queries on other threads need no lock."""

    size: int
    columns: dict[str, dict[str, _Column]] = field(default_factory=dict)
    """By attribute, then by the kind of value."""

    def updated(self, changes: Iterable[tuple[int, Mapping[str, Any]]]) -> "Attributes":
        """With all the attributes of these distinct rows replaced."""
        changed = np.zeros(self.size, bool)
        entries: dict[tuple[str, str], tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        for row, fields in changes:
            changed[row] = True
            for name, given in fields.items():
                for value in given if isinstance(given, list) else [given]:
                    rows, values = entries[name, _kind(value)]
                    rows.append(row)
                    values.append(value)
        columns: dict[str, dict[str, _Column]] = {}
        for name, kind in {(name, kind) for name, kinds in self.columns.items() for kind in kinds} | set(entries):
            column = self.columns.get(name, {}).get(kind, _Column()).updated(changed, *entries[name, kind])
            if len(column.rows):
                columns.setdefault(name, {})[kind] = column
        return Attributes(self.size, columns)

    def matching(self, where: Where) -> Mask:
        """The rows that meet every condition. A key that lacks the attribute does not."""
        allowed = np.ones(self.size, bool)
        for name, condition in where.items():
            one_of, bounds = (
                (condition.one_of, condition.bounds) if isinstance(condition, Condition) else ([condition], {})
            )
            kinds = self.columns.get(name, {})
            asked = {_kind(value) for value in [*(one_of or []), *bounds.values()]}
            if kinds and asked and not asked & kinds.keys():
                message = (
                    f"The attribute {name!r} holds {' and '.join(sorted(kinds))}, and `where` compares it with "
                    f"{' and '.join(sorted(asked))}. Use the attribute's own type."
                )
                raise Invalid("wrong_attribute_type", message, attribute=name)
            met = np.zeros(self.size, bool)
            for kind, column in kinds.items():
                if all(_kind(bound) == kind for bound in bounds.values()):
                    met[column.rows_with(one_of and [value for value in one_of if _kind(value) == kind], bounds)] = True
            allowed &= met
        return allowed

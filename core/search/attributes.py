"""Attributes of keys, held as columns, and the language of `where` that filters on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, islice
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, StrictBool, model_validator

from core.arrays import Bytes, Ids
from core.errors import Invalid
from core.schema import Schema

LONGEST_TEXT = 1024
LONGEST_KEY = 600  # what PostgreSQL can index
MOST_ATTRIBUTES = 1000

AttributeText = Annotated[str, Field(max_length=LONGEST_TEXT)]
AttributeKey = Annotated[str, Field(max_length=LONGEST_KEY, pattern=r"^[^\x00]*$")]
# Beyond this, doubles no longer tell whole numbers apart.
Number = (
    Annotated[int, Field(strict=True, ge=-(2**53), le=2**53)]
    | Annotated[float, Field(strict=True, ge=-(2.0**53), le=2.0**53)]
)
Scalar = StrictBool | Number | AttributeText
Value = Scalar | Annotated[list[Scalar], Field(max_length=1000, fail_fast=True)]
"""A list, such as tags, meets a condition if any of its entries does."""
Choices = Annotated[list[Scalar], Field(max_length=100_000, fail_fast=True)]
Page = tuple[Ids, list[dict[str, Any]]]
"""Some rows, and the attributes of each."""

_COMPARISONS = {"gt": "greater", "gte": "greater_equal", "lt": "less", "lte": "less_equal"}  # as Arrow names them
_ISO_DATE = r"^\d{4}-\d\d"
_PAGE_ROWS = 4096  # turned into columns at a time: a few milliseconds with the GIL
_REMEMBERED_FILTERS = 256
_LONGEST_REMEMBERED = 4096  # characters

_BOOLEANS, _NUMBERS, _TEXT, _EMPTY_LIST = "true or false", "numbers", "text", "empty lists"
_KINDS = {bool: _BOOLEANS, int: _NUMBERS, float: _NUMBERS, str: _TEXT}
_ARROW_TYPES = {_BOOLEANS: "bool", _NUMBERS: "float64", _TEXT: "large_string", _EMPTY_LIST: "bool"}
_TYPES = [bool, int, float, str, list, type(None)]
_TYPE_NUMBERS = {type_: number for number, type_ in enumerate(_TYPES)}


class Condition(Schema):
    """All that is given must hold. Text compares letter by letter, which suits ISO dates."""

    model_config = ConfigDict(serialize_by_alias=True)

    one_of: Choices | None = Field(None, alias="in")
    other_than: Scalar | None = Field(None, alias="not")
    """Met by a key that lacks the attribute too, and by a list none of whose entries is this."""
    not_in: Choices | None = None
    """As `not`, for each of these."""
    gt: Number | AttributeText | None = None
    gte: Number | AttributeText | None = None
    lt: Number | AttributeText | None = None
    lte: Number | AttributeText | None = None

    @property
    def bounds(self) -> dict[str, Any]:
        return {name: bound for name in _COMPARISONS if (bound := getattr(self, name)) is not None}

    @property
    def excluded(self) -> list[Any]:
        return [*(self.not_in or []), *([] if self.other_than is None else [self.other_than])]

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if all(value is None for _, value in self):
            raise ValueError("give a value, or one of in, not, not_in, gt, gte, lt and lte")
        return self


Where = Annotated[dict[AttributeText, Condition | Scalar], Field(max_length=100, fail_fast=True)]


@dataclass(frozen=True, eq=False)
class _Column:
    """An entry for each value that one attribute has of one kind. A row has as many as its list is long."""

    rows: Ids
    places: NDArray[np.int16]
    """Each entry's place in its list, or -1 for a value that is not in one."""
    values: Any
    """An Arrow array."""

    @classmethod
    def joined(cls, parts: Sequence["_Column"]) -> "_Column":
        """In order of row, which the other methods rely on."""
        import pyarrow as pa

        rows, places = np.concatenate([part.rows for part in parts]), np.concatenate([part.places for part in parts])
        whole = cls(rows, places, pa.concat_arrays([part.values for part in parts]))
        return whole.take(np.argsort(rows, kind="stable"))

    def take(self, entries: NDArray[Any]) -> "_Column":
        return _Column(self.rows[entries], self.places[entries], self.values.take(entries))

    def entries_of(self, rows: Ids) -> NDArray[np.intp]:
        starts, stops = np.searchsorted(self.rows, rows), np.searchsorted(self.rows, rows, "right")
        sizes = stops - starts
        return np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())

    def replaced(self, rows: Ids, new: "_Column | None") -> "_Column":
        """With `new` in place of these rows' entries. Most changes touch few attributes, and copy no other."""
        old = self.take(entries := self.entries_of(rows))
        if new is None and not len(entries):
            return self
        if new and old.values == new.values and (old.rows == new.rows).all() and (old.places == new.places).all():
            return self
        kept = self.take(np.delete(np.arange(len(self.rows)), entries))
        return _Column.joined([kept, new]) if new else kept

    def rows_with(self, one_of: list[Any] | None, bounds: dict[str, Any]) -> Ids:
        import pyarrow as pa
        import pyarrow.compute as pc

        values, codes = self._distinct
        tests = [pc.call_function(_COMPARISONS[name], [values, bound]) for name, bound in bounds.items()]
        if one_of is not None:
            tests.append(pc.is_in(values, pa.array(one_of, values.type)))
        met = np.logical_and.reduce([test.to_numpy(zero_copy_only=False) for test in tests])
        return self.rows.compress(met if codes is None else met.take(codes))

    def check_dates(self, bound: str) -> None:
        """A date in another spelling would compare wrongly, and silently."""
        import pyarrow.compute as pc

        if pc.match_substring_regex(bound, _ISO_DATE).as_py() and (text := self._first_non_date) is not None:
            message = f"`where` compares the date {bound!r} with {text!r}. Set the attribute as dates like 2024-01-31."
            raise Invalid("wrong_attribute_type", message, value=text)

    @cached_property
    def _distinct(self) -> tuple[Any, Ids | None]:
        """Texts repeat and are slow to compare, so each is tested once: the distinct ones, and each entry's code."""
        if self.values.type != _ARROW_TYPES[_TEXT]:
            return self.values, None
        coded = self.values.dictionary_encode()
        return coded.dictionary, coded.indices.to_numpy()

    @cached_property
    def _first_non_date(self) -> str | None:
        import pyarrow.compute as pc

        texts = self._distinct[0]
        others = texts.filter(pc.invert(pc.match_substring_regex(texts, _ISO_DATE)))
        return others[0].as_py() if len(others) else None


@dataclass(frozen=True, eq=False)
class Attributes:
    """The attributes of a version's rows. Never changed, so that queries on other threads need no lock."""

    size: int
    columns: dict[str, dict[str, _Column]] = field(default_factory=dict)
    """By attribute, then by the kind of value."""

    def updated(self, changes: Iterable[tuple[int, dict[str, Any]]]) -> "Attributes":
        """With all the attributes of these distinct rows replaced."""
        unread = iter(changes)
        pages = iter(lambda: dict(islice(unread, _PAGE_ROWS)), {})
        return self.updated_by_page((np.fromiter(page, np.int32), list(page.values())) for page in pages)

    def updated_by_page(self, pages: Iterable[Page]) -> "Attributes":
        """As `updated`, without a step of Python for each row."""
        changed = np.zeros(self.size, bool)
        parts: defaultdict[tuple[str, str], list[_Column]] = defaultdict(list)
        for rows, records in pages:
            changed[rows] = True
            for name, kind, part in _as_columns(rows, records):
                parts[name, kind].append(part)
        rows = np.flatnonzero(changed).astype(np.int32)
        before = {(name, kind): column for name, kinds in self.columns.items() for kind, column in kinds.items()}
        new = {label: _Column.joined(parts.pop(label)) for label in list(parts)}
        after = new | {label: column.replaced(rows, new.get(label)) for label, column in before.items()}
        columns: dict[str, dict[str, _Column]] = {}
        for (name, kind), column in after.items():
            if len(column.rows):
                columns.setdefault(name, {})[kind] = column
        return Attributes(self.size, columns)

    def prepare(self) -> None:
        """Do now what the first `where` on each attribute would wait for."""
        for kinds in self.columns.values():
            for column in kinds.values():
                column.rows_with([], {})

    def of_rows(self, rows: Sequence[int], names: Iterable[str]) -> list[dict[str, Any]]:
        """For each row, those of the named attributes that it has."""
        distinct = np.unique(np.asarray(rows, np.int32))
        by_name = {name: self._values(name, distinct) for name in names}
        return [{name: values[row] for name, values in by_name.items() if row in values} for row in rows]

    def _values(self, name: str, rows: Ids) -> dict[int, Any]:
        entries: dict[int, list[tuple[int, Any]]] = defaultdict(list)
        for kind, column in self.columns.get(name, {}).items():
            part = column.take(column.entries_of(rows))
            for row, place, value in zip(part.rows.tolist(), part.places.tolist(), part.values.tolist(), strict=True):
                whole = kind == _NUMBERS and value.is_integer()
                entries[row].append((place, [] if kind == _EMPTY_LIST else int(value) if whole else value))
        return {
            row: listed[0][1] if listed[0][0] < 0 else [value for _, value in sorted(listed)]
            for row, listed in entries.items()
        }

    def matching(self, where: Where) -> NDArray[np.bool_]:
        """The rows that meet every condition. One that lacks the attribute meets only `not` and `not_in`."""
        remembered, asked = self._matched, repr(where)
        if (bits := remembered.get(asked)) is None:
            bits = np.packbits(self._match(where))
            if len(remembered) >= _REMEMBERED_FILTERS:
                remembered.clear()
            if len(asked) <= _LONGEST_REMEMBERED:
                remembered[asked] = bits
        return np.unpackbits(bits, count=self.size).view(bool)

    def remembers(self, where: Where) -> bool:
        """Whether `matching` has its answer at hand."""
        return repr(where) in self._matched

    @cached_property
    def _matched(self) -> dict[str, Bytes]:
        """A site asks a few filters again and again. For each, a bit a row."""
        return {}

    def _match(self, where: Where) -> NDArray[np.bool_]:
        allowed = np.ones(self.size, bool)
        for name, given in where.items():
            condition = given if isinstance(given, Condition) else Condition.model_validate({"in": [given]})
            if condition.one_of is not None or condition.bounds:
                allowed &= self._having(name, condition.one_of, condition.bounds)
            if condition.excluded:
                allowed &= ~self._having(name, condition.excluded, {})
        return allowed

    def _having(self, name: str, one_of: list[Any] | None, bounds: dict[str, Any]) -> NDArray[np.bool_]:
        """The rows with a value that is one of these, and within the bounds."""
        columns = {kind: column for kind, column in self.columns.get(name, {}).items() if kind != _EMPTY_LIST}
        asked = {_KINDS[type(value)] for value in [*(one_of or []), *bounds.values()]}
        if columns and asked and not asked & columns.keys():
            message = (
                f"The attribute {name!r} holds {' and '.join(sorted(columns))}, and `where` compares it with "
                f"{' and '.join(sorted(asked))}. Use the attribute's own type."
            )
            raise Invalid("wrong_attribute_type", message, attribute=name)
        met = np.zeros(self.size, bool)
        for kind, column in columns.items():
            if all(_KINDS[type(bound)] == kind for bound in bounds.values()):
                for bound in bounds.values() if kind == _TEXT else ():
                    column.check_dates(bound)
                met[column.rows_with(one_of and [one for one in one_of if _KINDS[type(one)] == kind], bounds)] = True
        return met


def _as_columns(rows: Ids, records: list[dict[str, Any]]) -> Iterator[tuple[str, str, _Column]]:
    """Parts of columns, each with its attribute and kind. No Python runs for a single value."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    names = np.fromiter(map(numbers.__getitem__, chain.from_iterable(records)), np.int64)
    values = np.fromiter(chain.from_iterable(map(dict.values, records)), object, len(names))
    owners = rows.repeat(np.fromiter(map(len, records), np.int64))
    spelt = list(numbers)
    for number, kind, part in _by_kind(names, owners, np.full(len(names), -1, np.int16), values):
        yield spelt[number], kind, part


def _by_kind(
    names: NDArray[np.int64], rows: Ids, places: NDArray[np.int16], values: NDArray[np.object_]
) -> Iterator[tuple[int, str, _Column]]:
    """Group entries by their attribute's number and their type, opening any lists."""
    import pyarrow as pa

    groups = names * len(_TYPES) + np.fromiter(map(_TYPE_NUMBERS.__getitem__, map(type, values)), np.int64)
    order = np.argsort(groups, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
        name, type_ = names[group[0]], type(values[group[0]])
        if kind := _KINDS.get(type_):
            yield name, kind, _Column(rows[group], places[group], pa.array(values[group], _ARROW_TYPES[kind]))
        elif type_ is list:
            sizes = np.fromiter(map(len, values[group]), np.int64)
            if len(empty := group[sizes == 0]):
                yield name, _EMPTY_LIST, _Column(rows[empty], places[empty], pa.repeat(True, len(empty)))
            entries = np.fromiter(chain.from_iterable(values[group]), object)
            within = np.arange(len(entries)) - (np.cumsum(sizes) - sizes).repeat(sizes)
            yield from _by_kind(names[group].repeat(sizes), rows[group].repeat(sizes), within.astype(np.int16), entries)

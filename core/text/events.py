"""A table's rows as events: those that have an item, a group and all else that is asked for. The rest are counted."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Longs
from core.errors import Invalid
from core.search.attributes import Attributes, Condition
from core.tables import cells
from core.tables.layout import MISSING
from core.tables.streams import Advance
from core.tables.table import Batch, Table
from core.text.account import Account
from core.text.reader import Events
from core.text.times import Clock

if TYPE_CHECKING:
    import pyarrow as pa

Mask = NDArray[np.bool_]

_NO_ITEM = frozenset({"", "\\N"})  # NA may be a product's code
_BOOLEANS = {"true": True, "t": True, "yes": True, "1": True, "false": False, "f": False, "no": False, "0": False}


class EventBatch(NamedTuple):
    items: "pa.Array"
    groups: "pa.Array"
    times: Mapping[str, Doubles]
    """As the file's clock reads them. Empty without a column of times."""
    weights: Floats | None


def read_events(
    table: Table, events: Events, clock: Clock, account: Account, advance: Advance | None = None
) -> Iterator[EventBatch]:
    """In the file's order, at least one in a batch. Where the item is a list, each of its entries counts as a row."""
    roles, where = events.roles, events.where or {}
    names = [table.column(column) for column in events.columns]
    are_floats: dict[str, bool] = {}  # by role, as the first events show
    for batch in table.batches(events.columns, advance):
        lines, arrays = _one_item_a_row(batch, names, len(roles), table)
        texts = dict(zip(roles, map(cells.trimmed, arrays), strict=False))
        missing = {role: cells.is_in(text, _NO_ITEM if role == "item" else MISSING) for role, text in texts.items()}
        reasons = {"rows_empty": np.logical_and.reduce([cells.is_in(text, _NO_ITEM) for text in texts.values()])}
        if table.layout.header and not table.typed:
            reasons["rows_repeating_header"] = _equals(texts["item"], names[0]) & _equals(texts["group"], names[1])
        kept = ~np.logical_or.reduce(list(reasons.values()))
        for name, condition, array in zip(names[len(roles) :], where.values(), arrays[len(roles) :], strict=True):
            failing = ~_meeting(array, condition, kept, lines, name, table)
            reasons["rows_not_matching"] = reasons.get("rows_not_matching", False) | failing
        reasons |= {f"rows_without_{role}": missing[role] for role in roles}
        weights = None
        if "weight" in roles:
            weights = _numbers(texts["weight"], table)
            unreadable = ~(np.abs(weights) < 1e38) & ~np.logical_or.reduce(list(reasons.values()))
            _refuse_any(unreadable, texts["weight"], lines, names[len(roles) - 1], table, "a weight is a plain number")
            reasons["rows_without_weight"] = ~(weights > 1e-38)

        kept = np.ones(len(lines), np.bool_)
        for reason, dropped in reasons.items():
            account.count(reason, np.count_nonzero(kept & dropped))
            kept &= ~dropped
        account.count("rows_read", len(lines))
        if not kept.any():
            continue
        if not kept.all():
            texts = {role: text.filter(kept) for role, text in texts.items()}
        for role, name in zip(("item", "group"), names, strict=False):
            cells.check_ids(texts[role], name, table.source.name)
            if role not in are_floats:
                are_floats[role] = cells.are_whole_floats(texts[role])
            if are_floats[role]:
                texts[role] = cells.without_point_zero(texts[role])
        times = clock.read(texts["time"], lines[kept]) if "time" in roles else {}
        yield EventBatch(
            texts["item"], texts["group"], times, None if weights is None else weights[kept].astype(np.float32)
        )


def _one_item_a_row(batch: Batch, names: list[str], roles: int, table: Table) -> Batch:
    """The first `roles` columns must then hold one value a row. The others, of `where`, may keep lists such as tags."""
    import pyarrow as pa
    import pyarrow.compute as pc

    items = batch.cells[0]
    if not pa.types.is_list(items.type) and cells.holds_lists(items):
        items = cells.as_lists(items, names[0], table.source.name)
    arrays = [items, *batch.cells[1:]]
    lines = batch.lines
    if pa.types.is_list(items.type):
        lengths = pc.list_value_length(items).fill_null(0).to_numpy()
        rows = np.repeat(np.arange(len(items)), np.maximum(lengths, 1))  # an empty list is a row without an item
        has_entry = lengths[rows] > 0
        entries = pa.array(np.cumsum(has_entry) - 1, mask=~has_entry)
        parent, lines = names[0].rpartition(".")[0], lines[rows]
        for at, (name, array) in enumerate(zip(names, arrays, strict=True)):
            is_beside = pa.types.is_list(array.type) and (at < roles or (parent and name.startswith(f"{parent}.")))
            if is_beside and np.array_equal(pc.list_value_length(array).fill_null(0).to_numpy(), lengths):
                arrays[at] = array.flatten().take(entries)
            else:
                arrays[at] = array.take(rows)
    if lists := [name for name, array in zip(names[:roles], arrays, strict=False) if pa.types.is_list(array.type)]:
        message = f"Column {lists[0]!r} of {table.source.name} holds lists, but not with an entry for each item."
        raise Invalid("wrong_column_type", message, dataset=table.source.name)
    return Batch(lines, arrays)


def _meeting(array: "pa.Array", condition: Any, rows: Mask, lines: Longs, name: str, table: Table) -> Mask:
    """Which cells meet a condition of `where`, each read as the type that it is compared with. Only `rows` must be."""
    import pyarrow as pa

    if pa.types.is_list(array.type):
        values = (
            _typed(cells.trimmed(entries.values or pa.array([], pa.string())), condition, table) for entries in array
        )
        return _matching([[value for entry in entries for value in entry or ()] for entries in values], name, condition)
    coded = cells.trimmed(array).dictionary_encode()
    distinct, codes = _typed(coded.dictionary, condition, table), coded.indices.to_numpy()
    unreadable = np.array([value is None for value in distinct], np.bool_)[codes] & rows
    _refuse_any(unreadable, array, lines, name, table, "`where` compares it with a plain number, or with true or false")
    return _matching([value or [] for value in distinct], name, condition)[np.asarray(codes, np.intp)]


def _matching(values: list[list[Any]], name: str, condition: Any) -> Mask:
    attributes = Attributes(len(values)).updated((row, {name: value}) for row, value in enumerate(values))
    return attributes.matching({name: condition})


def _typed(texts: "pa.Array", condition: Any, table: Table) -> list[list[Any] | None]:
    """For each cell, its value in each type that the condition has. Empty if it is missing, None if it has none."""
    given = condition.model_dump(exclude_none=True).values() if isinstance(condition, Condition) else [condition]
    kinds = {type(operand) for entry in given for operand in (entry if isinstance(entry, list) else [entry])} or {str}
    typed: list[list[Any] | None] = []
    for text, number in zip(texts.to_pylist(), _numbers(texts, table).tolist(), strict=True):
        values: list[Any] = [text] if str in kinds and text else []
        values += [number] if kinds & {int, float} and number == number else []
        values += [_BOOLEANS[text.lower()]] if bool in kinds and text.lower() in _BOOLEANS else []
        typed.append(values if values or text in MISSING else None)
    return typed


def _numbers(texts: "pa.Array", table: Table) -> Doubles:
    """NaN for what is not surely a number. Files with semicolons often come from where 1.200 is 1200."""
    import pyarrow.compute as pc

    numbers = cells.as_numbers(texts)
    if table.layout.delimiter == ";":
        grouped = pc.match_substring_regex(texts, r"^[+-]?[1-9]\d?\d?\.\d{3}$")
        if grouped.true_count == pc.match_substring(texts, ".").true_count:
            numbers[grouped.to_numpy(zero_copy_only=False)] = np.nan
    return numbers


def _equals(texts: "pa.Array", text: str) -> Mask:
    return cells.is_in(texts, frozenset({text, f"\ufeff{text}"}))


def _refuse_any(wrong: Mask, texts: "pa.Array", lines: Longs, name: str, table: Table, rule: str) -> None:
    if wrong.any():
        line, cell = int(lines[at := int(wrong.argmax())]), texts[at].as_py()
        message = f"Line {line:,} of {table.source.name} has {cell[:60]!r} in {name!r}, but {rule}. Correct it."
        raise Invalid("wrong_column_type", message, dataset=table.source.name, line=line)

"""Vectors in a table: a column of keys, a column for each number or one of lists, and perhaps counts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.formats.archives import parsed_as
from core.formats.base import Import, Imported
from core.formats.rows import Rows
from core.tables.cells import as_numbers, as_strings, check_ids, is_list, trimmed
from core.tables.layout import Layout, loosely
from core.tables.opening import open_table
from core.tables.parquet_table import ParquetTable
from core.tables.table import Batch, Table

Content = Literal["text", "integers", "fractions", "lists", "other"]

_KEY_NAMES = ("key", "word", "token", "item", "id", "__index_level_0__")
_ID_NAME = re.compile(r"^(key|word|token|item|sku|indexlevel0)$|id$")
_BOOKKEEPING = {"", "unnamed:0", "index", "id", "count", "freq", "frequency", "rank"}
_LIST = r"^[\[{(][-+.,\deE\s]+[\]})]$"  # as JSON, NumPy, pgvector and PostgreSQL write one


class _Places(NamedTuple):
    """Columns, from 0."""

    key: int
    numbers: list[int]
    counts: int | None


def read(file: Import) -> Imported:
    table = _opened(file)
    rows, dim = Rows(replace(file, encoding="utf-8"), unit="row" if isinstance(table, ParquetTable) else "line"), None
    with parsed_as("a table of vectors", file):
        batches = _filled_batches(table)
        if (first := next(batches, None)) is None:
            return rows.finish()
        contents = [_content(cells) for cells in first.cells]
        places = _choose(file, table, contents)
        for lines, cells in chain([first], batches):
            keys = as_strings(cells[places.key]).fill_null("") if table.typed else trimmed(cells[places.key])
            check_ids(keys, table.columns[places.key], file.source.name)
            if contents[places.numbers[0]] == "lists":
                vectors = _from_lists(file, cells[places.numbers[0]], dim)
            else:
                file.check_dim(len(places.numbers))
                vectors = np.column_stack([_numbers(cells[at]) for at in places.numbers])
            counts = None if places.counts is None else np.nan_to_num(_numbers(cells[places.counts]))
            rows.add(keys.cast("binary").to_pylist(), vectors, counts, lines.tolist())
            dim = vectors.shape[1]
    if file.layout.key is None:
        rows.check_has_keys()
    used = {"key": places.key + 1, "columns": [at + 1 for at in places.numbers]}
    return replace(rows.finish(), layout=table.layout.model_dump(exclude_none=True) | used)


def _opened(file: Import) -> Table:
    """With a header only if the first row is no vector, which we can tell better than a sniffer."""
    layout: Layout = file.layout.model_copy(update={"encoding": file.encoding})
    names = [name for name in [file.layout.key, *(file.layout.columns or [])] if isinstance(name, str)]
    if layout.header is not None or names:
        return open_table(file.source, file.limits, layout, names)
    table = open_table(file.source, file.limits, layout.model_copy(update={"header": False}), [1, 2])
    for line, cells in () if table.typed else table.rows(range(1, len(table.columns) + 1)):
        if sum(bool(cell.strip()) for cell in cells) > max(1, len(cells) // 2 - 1):  # wider than a title
            if _is_header(cells):
                return open_table(file.source, file.limits, table.layout.model_copy(update={"header": line}))
            break
    return table


def _is_header(cells: Sequence[str]) -> bool:
    """Names, or the numbers 0, 1, 2 that pandas gives its columns."""
    import pyarrow as pa

    row = trimmed(pa.array(cells[1:], pa.string()))
    numbers = (found := _numbers(row))[~np.isnan(found)]
    if not len(numbers):
        return not any(re.match(_LIST, cell) for cell in row.to_pylist())
    counts_up = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all() and not {".", ","} & {*"".join(cells[1:])}
    return bool(counts_up) and (len(numbers) > 2 or cells[0].strip().lower() in ("", *_KEY_NAMES))


def _filled_batches(table: Table) -> Iterator[Batch]:
    """Of every column, without the empty rows."""
    import pyarrow.compute as pc

    positions = range(1, len(table.columns) + 1)
    if isinstance(table, ParquetTable):
        yield from table.typed_batches(positions)
        return
    for lines, cells in table.batches(positions):
        sizes = (array.value_lengths() if is_list(array.type) else pc.binary_length(trimmed(array)) for array in cells)
        if (filled := np.any([size.fill_null(0).to_numpy() for size in sizes], axis=0)).any():
            yield Batch(lines[filled], cells if filled.all() else [array.filter(filled) for array in cells])


def _content(cells: Any) -> Content:
    """What most of a column's first cells hold."""
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if is_list(kind):
        return "lists"
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return "integers" if pa.types.is_integer(kind) else "fractions"
    if pa.types.is_temporal(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind):
        return "other"
    sample = trimmed(as_strings(cells[:200]))
    if pc.mean(pc.match_substring_regex(sample, _LIST)).as_py() > 0.5:
        return "lists"
    numbers = _numbers(sample)
    if np.isnan(numbers).mean() > 0.5:
        return "text" if any(sample.to_pylist()) else "other"
    return "fractions" if (numbers % 1 > 0).any() else "integers"


def _choose(file: Import, table: Table, contents: list[Content]) -> _Places:
    names = table.columns

    def holding(*wanted: Content) -> list[int]:
        return [at for at, content in enumerate(contents) if content in wanted]

    def only(what: str, places: list[int], usual: Sequence[str]) -> int:
        found = [names[at] for at in places]
        return places[found.index(file.choose(what, found, usual))]

    count = next((at for at in holding("integers") if loosely(names[at]) == "count"), None)
    if file.layout.key is not None:
        key = table.place(file.layout.key)
    elif texts := holding("text"):  # numbers are keys only where no text is: a table of words often has an `id` too
        key = only("column of keys (or `key`, to name it)", texts, _KEY_NAMES)
    else:
        ids = [at for at in holding("integers", "fractions") if at != count]
        key = next((at for at in ids if _ID_NAME.search(loosely(names[at]))), ids[0] if ids else 0)
    if file.layout.columns:
        return _Places(key, list(map(table.place, file.layout.columns)), count)
    numbers = [at for at in holding("integers", "fractions") if at != key and loosely(names[at]) not in _BOOKKEEPING]
    if (lists := holding("lists")) or not numbers:
        return _Places(key, [only("column of lists of numbers", lists, ("vector", "embedding"))], count)
    # V1, V2, V3 are a vector, and a `price` beside them is not.
    stems = [re.sub(r"\d+", "", names[at]) for at in numbers]
    ((stem, times),) = Counter(stems).most_common(1)
    if times > 1:
        numbers = [at for at, one in zip(numbers, stems, strict=True) if one == stem]
        numbers.sort(key=lambda at: [int(digits[:9]) for digits in re.findall(r"\d+", names[at])])
    return _Places(key, numbers, count)


def _numbers(cells: Any) -> NDArray[Any]:
    """NaN for what is not one, so that the row is refused by name."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return as_numbers(pc.replace_substring(trimmed(cells), ",", "."))  # nobody writes thousands in a vector
    return np.asarray(cells.cast("float64", safe=False).to_numpy(zero_copy_only=False))


def _from_lists(file: Import, lists: Any, dim: int | None) -> NDArray[Any]:
    """(rows, dim). A list that is null, or of another length than most, comes out as NaN."""
    import pyarrow.compute as pc

    if not is_list(lists.type):
        lists = pc.split_pattern_regex(pc.utf8_trim(lists, "[]{}() \n"), r"[,\s]+")
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    dim = dim or int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    file.check_dim(dim)
    vectors = np.full((len(lengths), dim), np.nan)
    vectors[lengths == dim] = _numbers(lists.filter(lengths == dim).flatten()).reshape(-1, dim)
    return vectors

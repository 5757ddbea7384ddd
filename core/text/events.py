"""Tables of events to sequences of items: grouped, in order of time, and split at pauses. DuckDB sorts past memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.text.blocks import Items, count_titles, table_of
from core.text.reader import Events, Reader
from core.text.streams import Advance
from core.text.tables import Table
from core.text.times import Clock, read_clock

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

_SORT_MEMORY = 1 << 28  # for each thread; the rest spills to disk
_BLOCK_EVENTS = 1 << 18
_NO_DOWNLOADS: dict[str, Any] = {"autoinstall_known_extensions": False}
_SPOOLED = {"row": "int64", "item": "string", "owner": "string", "time": "string"}


def read_events(
    sources: Sequence[Source],
    reader: Reader,
    limits: Limits,
    tally: Counter[str],
    advance: Advance | None = None,
    *,
    scratch: Path | None = None,
    threads: int = 1,
    head: bool = False,
) -> Iterator[Items]:
    """Groups come in order of their first event, and may span datasets. Events at one time keep the files' order.

    `head` reads only the first rows of each dataset.
    """
    import duckdb

    events = reader.events
    assert events
    memory = min(_SORT_MEMORY * threads, limits.max_job_memory // 2)
    config: dict[str, Any] = {"threads": max(1, memory // _SORT_MEMORY), "memory_limit": f"{memory}B"} | _NO_DOWNLOADS
    try:
        with TemporaryDirectory(dir=scratch) as spill, duckdb.connect(config=config | {"temp_directory": spill}) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            clocks = []
            for number, source in enumerate(sources):
                table, path = table_of(source, reader, limits), Path(spill, f"events_{number}")
                count_titles(table, tally)
                _spool(islice(_whole_rows(table, events, tally, advance), 1 if head else None), path)
                db.read_parquet(str(path), hive_partitioning=False).create_view(path.name)
                clocks.append(read_clock(db, path.name, source.name, events, guess=head))
            yield from _sequences(db, events, clocks, tally, advance)
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        message = "Sorting the events ran out of memory or disk. Free disk space, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        raise TooLarge("out_of_memory", message, limit=limits.max_job_memory) from error


def _whole_rows(table: Table, events: Events, tally: Counter[str], advance: Advance | None) -> Iterator["pa.Table"]:
    """The number, item, group and time of each row that has them all. The others are counted."""
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = {"item": events.item, "group": events.group} | ({} if events.time is None else {"time": events.time})
    rows = 0
    for arrays in table.batches(list(columns.values()), advance):
        if lists := [column for column, cells in zip(columns.values(), arrays, strict=True) if cells.type != "string"]:
            message = f"Column {lists[0]!r} of {table.source.name} holds lists. Read it with `column`, not `events`."
            raise Invalid("wrong_column_type", message, dataset=table.source.name)
        trimmed = [pc.utf8_trim_whitespace(cells.fill_null("")) for cells in arrays]
        blank = np.array([pc.binary_length(cells).to_numpy() == 0 for cells in trimmed])
        kept = np.ones(len(arrays[0]), np.bool_)
        reasons = {"rows_empty": blank.all(0)} | {f"rows_without_{role}": blank[at] for at, role in enumerate(columns)}
        for reason, dropped in reasons.items():
            tally[reason] += int((kept & dropped).sum())
            kept &= ~dropped
        times = pa.nulls(len(kept), pa.string()) if events.time is None else trimmed[2]
        tally["rows_read"] += len(kept)
        yield pa.table([rows + 1 + np.arange(len(kept)), *arrays[:2], times], list(_SPOOLED)).filter(kept)
        rows += len(kept)


def _spool(batches: Iterable["pa.Table"], path: Path) -> None:
    """A file is written several times faster than a table is filled, and leaves the memory to the sort."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, pa.schema(_SPOOLED), use_dictionary=False, write_statistics=False) as file:
        for batch in batches:
            file.write_table(batch)


def _sequences(
    db: "DuckDBPyConnection", events: Events, clocks: list[Clock], tally: Counter[str], advance: Advance | None
) -> Iterator[Items]:
    import pyarrow as pa
    import pyarrow.compute as pc

    timed = " UNION ALL ".join(
        f"SELECT item, owner, {clock.sql} AS moment, {number} AS file, row, "
        f"moment <= {clock.bound(events.since, '-inf')} AS early, moment > {clock.bound(events.until, 'inf')} AS late "
        f"FROM events_{number}"
        for number, clock in enumerate(clocks)
    )
    db.execute(f"""
        CREATE TABLE owners AS
        SELECT owner, row_number() OVER (ORDER BY min(moment), owner) AS place FROM ({timed}) GROUP BY owner
    """)
    query = f"""
        SELECT item, place, moment, early, late FROM ({timed}) JOIN owners USING (owner)
        ORDER BY place, moment, file, row
    """
    gap = 60 * (events.gap_minutes or np.inf)
    last = None  # the event before this batch
    for batch in db.sql(query).to_arrow_reader(_BLOCK_EVENTS):
        for reason, column in (("rows_before_since", "early"), ("rows_after_until", "late")):
            if dropped := batch[column].true_count:
                tally[reason] += dropped
                batch = batch.filter(pc.invert(batch[column]))
        if advance:
            advance(0)
        if len(batch):
            chain = pa.concat_batches([batch[:1] if last is None else last, batch])
            moved = np.diff(chain["place"].to_numpy()) != 0
            yield Items(batch["item"], np.flatnonzero(moved | (np.diff(chain["moment"].to_numpy()) > gap)))
            last = batch[-1:]
    yield Items(pa.array([], pa.string()), np.zeros(int(last is not None), np.int64))

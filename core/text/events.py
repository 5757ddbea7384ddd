"""Tables of events to sequences of items: grouped, in order of time, and split at pauses. DuckDB sorts past memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.source import Source
from core.text.blocks import Items, count_titles, table_of
from core.text.reader import Events, Reader
from core.text.streams import Advance
from core.text.times import Clock, read_clock

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SORT_MEMORY = 1 << 28  # for each thread; the rest spills to disk
_BLOCK_EVENTS = 1 << 18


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

    assert reader.events
    with TemporaryDirectory(dir=scratch) as spill:
        memory = min(_SORT_MEMORY * threads, limits.max_job_memory // 2)
        config = {
            "threads": max(1, memory // _SORT_MEMORY),
            "memory_limit": f"{memory}B",
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=config) as db:  # type: ignore[arg-type]
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                clocks = [
                    _load(db, n, source, reader, limits, tally, advance, head) for n, source in enumerate(sources)
                ]
                yield from _sequences(db, reader.events, clocks, tally, advance)
        except duckdb.OutOfMemoryException as error:
            message = (
                "Sorting the events ran out of memory or disk. Free disk space, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("out_of_memory", message, limit=limits.max_job_memory) from error


def _load(
    db: "DuckDBPyConnection",
    number: int,
    source: Source,
    reader: Reader,
    limits: Limits,
    tally: Counter[str],
    advance: Advance | None,
    head: bool,
) -> Clock:
    """Fill the table events_NUMBER with the rows that have all their cells, and count the others."""
    import pyarrow as pa
    import pyarrow.compute as pc

    events = reader.events
    assert events
    table = table_of(source, reader, limits)
    count_titles(table, tally)
    columns = {"item": events.item, "group": events.group} | ({} if events.time is None else {"time": events.time})
    name = f"events_{number}"
    db.execute(f"CREATE TABLE {name} (row BIGINT, item TEXT, owner TEXT, time TEXT)")
    rows = 0
    for arrays in islice(table.batches(list(columns.values()), advance), 1 if head else None):
        if lists := [column for column, cells in zip(columns.values(), arrays, strict=True) if cells.type != "string"]:
            message = f"Column {lists[0]!r} of {source.name} holds lists. Read it with `column` instead of `events`."
            raise Invalid("wrong_column_type", message, dataset=source.name)
        trimmed = [pc.utf8_trim_whitespace(cells.fill_null("")) for cells in arrays]
        blank = np.array([pc.binary_length(cells).to_numpy() == 0 for cells in trimmed])
        kept = np.ones(len(arrays[0]), np.bool_)
        reasons = {"rows_empty": blank.all(0)} | {f"rows_without_{role}": blank[at] for at, role in enumerate(columns)}
        for reason, dropped in reasons.items():
            tally[reason] += int((kept & dropped).sum())
            kept &= ~dropped
        times = pa.nulls(len(kept), pa.string()) if events.time is None else trimmed[2]
        batch = pa.table([rows + 1 + np.arange(len(kept)), *arrays[:2], times], list("abcd"))
        db.from_arrow(batch.filter(kept)).insert_into(name)
        rows += len(kept)
    tally["rows_read"] += rows
    return read_clock(db, name, source.name, events, guess=head)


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
    query = f"""
        SELECT item, owner, moment, early, late
        FROM ({timed}) JOIN (SELECT owner, min(moment) AS began FROM ({timed}) GROUP BY owner) USING (owner)
        ORDER BY began, owner, moment, file, row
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
            moved = pc.not_equal(chain["owner"][1:], chain["owner"][:-1]).to_numpy(zero_copy_only=False)
            yield Items(batch["item"], np.flatnonzero(moved | (np.diff(chain["moment"].to_numpy()) > gap)))
            last = batch[-1:]
    yield Items(pa.array([], pa.string()), np.zeros(int(last is not None), np.int64))

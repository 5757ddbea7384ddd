"""Events to sequences: grouped, in order of time, and split at pauses. DuckDB sorts them, also past memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Ids, Longs
from core.errors import TooLarge
from core.limits import Limits
from core.source import Source
from core.tables import duck
from core.tables.opening import open_table
from core.tables.streams import Advance
from core.tables.table import Table
from core.text.account import Account
from core.text.events import read_events
from core.text.reader import Reader
from core.text.times import Clock

if TYPE_CHECKING:
    import pyarrow as pa

Numbering = Callable[["pa.Array"], Ids]
"""Gives each string a number, from 0 in order of first sight."""
Columns = dict[str, NDArray[Any]]

_SORT_MEMORY = 1 << 27  # for each thread; the rest spills to disk
_MOST_THREADS = 8
_BLOCK_EVENTS = 1 << 18


class Sorted(NamedTuple):
    """Some events, in the order of the corpus."""

    items: Ids
    groups: Ids
    times: Doubles | None
    weights: Floats | None
    starts: Longs
    """The events that begin a sequence."""


class _Spooled(NamedTuple):
    """A batch on disk."""

    clock: Clock
    size: int
    types: dict[str, np.dtype[Any]]


class Log:
    """The events of some files, as numbers on disk. Call `read`, `settle` and `sorted` in turn."""

    def __init__(self, reader: Reader, limits: Limits, account: Account, scratch: Path) -> None:
        assert reader.events
        self._reader, self._events, self._limits, self._account = reader, reader.events, limits, account
        self._scratch = scratch
        self._batches: list[_Spooled] = []
        self._tables: list[tuple[Table, Clock]] = []
        self._groups = 0

    def read(
        self,
        files: Sequence[Source],
        items: Numbering,
        groups: Numbering,
        advance: Advance | None = None,
        head: bool = False,
    ) -> None:
        """`head` reads only the first events of each file."""
        with (self._scratch / "events").open("wb") as spool:
            for file in files:
                table = open_table(file, self._limits, self._reader, self._events.columns, head)
                clock = Clock(file.name, self._events)
                self._tables.append((table, clock))
                for batch in islice(
                    read_events(table, self._events, clock, self._account, advance), 1 if head else None
                ):
                    columns: Columns = {"item": items(batch.items), "group": groups(batch.groups), **batch.times}
                    if batch.weights is not None:
                        columns["weight"] = batch.weights
                    for values in columns.values():
                        spool.write(values.data)
                    types = {name: values.dtype for name, values in columns.items()}
                    self._batches.append(_Spooled(clock, len(batch.items), types))
                    self._groups = max(self._groups, int(columns["group"].max()) + 1)

    def settle(self) -> None:
        """Choose how each file's times are read. A file that leaves the order of its dates open follows the others."""
        proven = {clock.proven_order for _, clock in self._tables}
        for table, clock in self._tables:
            try:
                clock.settle(proven)
            finally:
                self._account.add_table(table, **(clock.sniffed if self._events.time is not None else {}))

    def sorted(self, threads: int = 1, part: tuple[int, int] = (0, 1)) -> Iterator[Sorted]:
        """Groups come in order of their first event, and events at one time in the files' order.

        `part` (i, n) takes every n-th group, from the i-th.
        """
        by_place = self._order_groups()
        gap = 60 * (self._events.gap_minutes or np.inf)
        last_place, last_time = -1, 0.0
        for columns in self._sort(np.argsort(by_place).astype(np.int32), threads, part):
            places, times = columns["place"], columns.get("time")
            begins = np.diff(places, prepend=last_place) != 0
            if times is not None:
                begins |= np.diff(times, prepend=last_time) > gap
                last_time = times[-1]
            last_place = places[-1]
            yield Sorted(columns["item"], by_place[places], times, columns.get("weight"), np.flatnonzero(begins))

    def _order_groups(self) -> Ids:
        firsts, sizes = np.full(self._groups, np.inf), np.zeros(self._groups, np.int64)
        for columns in self._in_period(self._account):
            np.add.at(sizes, columns["group"], 1)
            if "time" in columns:
                np.minimum.at(firsts, columns["group"], columns["time"])
        self._account.notice_dropped(self._account.tally)
        self._account.notice_giant_group(sizes)
        return np.argsort(firsts, kind="stable").astype(np.int32)

    def _in_period(self, account: Account) -> Iterator[Columns]:
        """The events between `since` and `until`, with their times in seconds."""
        since, until = self._events.since, self._events.until
        with (self._scratch / "events").open("rb") as spool:
            for clock, size, types in self._batches:
                stored = {name: np.fromfile(spool, kind, size) for name, kind in types.items()}
                columns: Columns = {name: stored.pop(name) for name in ("item", "group", "weight") if name in stored}
                if stored:
                    columns["time"] = times = clock.seconds(stored)
                    early = times <= (clock.bound(since) if since else -np.inf)
                    late = ~early & (times > (clock.bound(until) if until else np.inf))
                    account.count("rows_before_since", np.count_nonzero(early))
                    account.count("rows_after_until", np.count_nonzero(late))
                    if (outside := early | late).any():
                        columns = {name: values[~outside] for name, values in columns.items()}
                yield columns

    def _sort(self, places: Ids, threads: int, part: tuple[int, int]) -> Iterator[Columns]:
        import duckdb
        import pyarrow as pa

        types = {
            "place": pa.int32(),
            "time": pa.float64(),
            "row": pa.int64(),
            "item": pa.int32(),
            "weight": pa.float32(),
        }
        schema = pa.schema(
            {name: kind for name, kind in types.items() if name in {"place", "row", *self._events.roles}}
        )

        def batches() -> Iterator[pa.RecordBatch]:
            rows = 0
            for columns in self._in_period(Account()):
                size = len(columns["item"])
                columns |= {"place": places[columns["group"]], "row": np.arange(rows, rows + size)}
                rows += size
                batch = pa.record_batch([columns[name] for name in schema.names], schema)
                yield batch.filter(columns["place"] % part[1] == part[0]) if part[1] > 1 else batch

        memory = min(_SORT_MEMORY * min(threads, _MOST_THREADS), self._limits.max_job_memory // 2)
        config = {"threads": max(1, memory // _SORT_MEMORY), "memory_limit": f"{memory}B"}
        keys = ", ".join(name for name in ("place", "time", "row") if name in schema.names)
        try:
            with duck.connect(**config, temp_directory=str(self._scratch / "sort")) as db:
                db.register("events", pa.RecordBatchReader.from_batches(schema, batches()).__arrow_c_stream__())
                for batch in db.sql(f"SELECT * EXCLUDE (row) FROM events ORDER BY {keys}").to_arrow_reader(
                    _BLOCK_EVENTS
                ):
                    if len(batch):
                        yield {name: batch[name].to_numpy() for name in batch.schema.names}
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            message = (
                "Sorting the events ran out of memory or disk. Free disk space, or raise EMBEDLOOM_MAX_JOB_MEMORY."
            )
            raise TooLarge("out_of_memory", message, limit=self._limits.max_job_memory) from error

"""How a column spells its times. One spelling must fit every row, and no second one may fit with another meaning."""

import re
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from core.errors import Invalid
from core.text.reader import Events, as_number

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# unit: (how many make a second, the number at the start of 1970, the numbers that look like it)
_UNITS = {
    "spreadsheet": (1 / 86400, 25569, (25569, 73050)),
    "seconds": (1, 0, (1e8, 1e10)),
    "milliseconds": (1e3, 0, (1e11, 1e13)),
    "microseconds": (1e6, 0, (1e14, 1e16)),
    "nanoseconds": (1e9, 0, (1e17, 1e19)),
}
_ISO = r"CASE WHEN regexp_matches(time, '^\d{4}[-/]') THEN epoch(try_cast(time AS TIMESTAMPTZ)) END"
_YEARS = ("%y", "%Y")  # in this order: %Y would take 24 for the year 24
_NAMED = [
    *(f"%d{s}{month}{s}{year}" for s in " -/" for month in ("%b", "%B") for year in _YEARS),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B") for comma in (",", "")),
    *("%a, %d %b %Y", "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%Y%m%d"),
]
_DATES = {
    "day first": _NAMED + [f"%d{s}%m{s}{year}" for s in "/-." for year in _YEARS],
    "month first": _NAMED + [f"%m{s}%d{s}{year}" for s in "/-" for year in _YEARS],
}
_HOURS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H%M%S"]
_CLOCKS = ["", *map("".join, product((" ", ", ", "T", ":", ""), _HOURS, ("", "%z", " %z", "Z", " UTC", " GMT")))]


class Clock(NamedTuple):
    sql: str
    """The column `time` in seconds since 1970; for numbers of no known unit, as it is."""
    unit: str | None = None

    def bound(self, time: str | None, default: str) -> str:
        """`since` or `until`, to be compared with `sql`."""
        number = f"{_quoted(default if time is None else repr(as_number(time)))}::DOUBLE"
        return _in_seconds(number, self.unit) if self.unit and time and _is_number(time) else number


def read_clock(db: "DuckDBPyConnection", table: str, dataset: str, events: Events, guess: bool) -> Clock:
    """With `guess`, for a table's head, take the first spelling that fits: the rest of the file may settle it."""
    import duckdb

    if events.time is None or not _first(db, f"SELECT 1 FROM {table}"):
        return Clock("0::DOUBLE")
    try:
        clocks = _candidates(db, table, dataset, events)
        misfits = {
            clock: _first(db, f"SELECT row, time FROM {table} WHERE NOT coalesce(isfinite({clock.sql}), false)")
            for clock in clocks
        }
    except (duckdb.InvalidInputException, duckdb.ParserException) as error:
        message = f"time_format {events.time_format!r} is neither a unit nor a pattern such as %d/%m/%Y %H:%M."
        raise Invalid("invalid_time_format", message) from error
    fitting = [clock for clock in clocks if misfits[clock] is None]
    if not fitting:
        row, time = max(filter(None, misfits.values()))
        message = (
            f"Row {row:,} below the header of {dataset} has the time {time[:60]!r}, which cannot be read like the "
            "others. Correct it, or set events.time_format to a pattern such as %d/%m/%Y %H:%M."
        )
        raise Invalid("unreadable_time", message, dataset=dataset, row=row)
    differ = f"SELECT row, time FROM {table} WHERE {fitting[0].sql} != {fitting[-1].sql}"
    if len(fitting) > 1 and not guess and (found := _first(db, differ)):
        message = (
            f"Row {found[0]:,} below the header of {dataset} has the time {found[1]!r}, and no row shows whether the "
            "day or the month comes first. Set events.time_format, such as %d/%m/%Y %H:%M or %m/%d/%Y %H:%M."
        )
        raise Invalid("ambiguous_time", message, dataset=dataset, row=found[0])
    if not guess and not events.time_format and (example := _could_be_year_first(db, table, fitting[0])):
        message = (
            f"The times of {dataset}, such as {example!r}, may have the year first or last. "
            "Set events.time_format, such as %y/%m/%d or %d/%m/%y."
        )
        raise Invalid("ambiguous_time", message, dataset=dataset)
    return fitting[0]


def _could_be_year_first(db: "DuckDBPyConnection", table: str, clock: Clock) -> str | None:
    """A time like 24/01/31, if the events lie closer together with the year first than as `clock` reads them."""
    sample = _first(db, f"SELECT time FROM {table}")
    if not (sample and re.match(r"\d\d([-/.])\d\d\1\d\d(?!\d)", sample[0])):
        return None
    days = "epoch(try_strptime(left(time, 8), ['%y/%m/%d', '%y-%m-%d', '%y.%m.%d']))"
    closer = f"count({days}) = count(*) AND max({days}) - min({days}) + 86400 < max({clock.sql}) - min({clock.sql})"
    return str(sample[0]) if _first(db, f"SELECT {closer} FROM {table}") == (True,) else None


def _candidates(db: "DuckDBPyConnection", table: str, dataset: str, events: Events) -> list[Clock]:
    number = "try_cast(replace(time, ',', '.') AS DOUBLE)"
    if (given := events.time_format) in _UNITS:
        return [Clock(_in_seconds(number, given), given)]
    bounds = [time for time in (events.since, events.until) if time]
    sample = _first(db, f"SELECT {number}, time FROM {table}")
    assert sample
    if not given and sample[0] is not None and not _is_compact_date(sample[1]):
        ((low, high),) = db.execute(f"SELECT min({number}), max({number}) FROM {table}").fetchall()
        unit = next((unit for unit, (_, _, (least, most)) in _UNITS.items() if least <= low and high < most), None)
        if unit is None and (events.gap_minutes or not all(map(_is_number, bounds))):
            message = (
                f"The times of {dataset} are numbers from {low:g} to {high:g}, which does not tell their unit. "
                f"Set events.time_format to one of {', '.join(_UNITS)}."
            )
            raise Invalid("ambiguous_time", message, dataset=dataset)
        return [Clock(_in_seconds(number, unit), unit) if unit else Clock(number)]
    if any(map(_is_number, bounds)):
        message = f"The times of {dataset} are dates. Give since and until as dates too, such as 2011-11-01."
        raise Invalid("ambiguous_time", message, dataset=dataset)
    if given:
        return [Clock(_parsed([given]))]
    # Trying a pattern is slow, so keep those that fit an example of some shape.
    shape = r"regexp_replace(time, '\d', '0', 'g')"
    others = f"SELECT DISTINCT time FROM {table} WHERE {_ISO} IS NULL"
    examples = db.execute(f"SELECT [min(time), max(time)] FROM ({others}) GROUP BY {shape} LIMIT 300").fetchall()
    if not examples:
        return [Clock(_ISO)]
    fits = "SELECT bool_or({} IS NOT NULL) FROM unnest(?) AS examples(time)"
    times = [[time for (pair,) in examples for time in pair]]

    characters = set("".join(times[0]))

    def fit(patterns: list[str]) -> bool:
        patterns = [pattern for pattern in patterns if set(re.sub("%.", "", pattern)) <= characters]
        return bool(patterns and db.execute(fits.format(_parsed(patterns)), times).fetchall()[0][0])

    clocks = []
    for dates in _DATES.values():
        dates = [date for date in dates if fit([date + clock for clock in _CLOCKS])]
        ends = [clock for clock in _CLOCKS if dates and fit([date + clock for date in dates])]
        patterns = list(map("".join, product(dates, ends)))
        clocks.append(Clock(f"coalesce({_ISO}, {_parsed(patterns)})" if patterns else _ISO))
    return list(dict.fromkeys(clocks))


def _parsed(patterns: list[str]) -> str:
    def first_of(some: list[str]) -> str:
        return f"epoch(try_strptime(time, [{', '.join(map(_quoted, some))}]))" if some else "NULL"

    # A leading %Y would read 02/10/24 as a day of the year 2.
    others = [pattern for pattern in patterns if not pattern.startswith("%Y")]
    return rf"CASE WHEN regexp_matches(time, '^\d{{4}}') THEN {first_of(patterns)} ELSE {first_of(others)} END"


def _in_seconds(number: str, unit: str) -> str:
    per_second, start, _ = _UNITS[unit]
    seconds = f"(({number} - {start}) / {per_second!r}::DOUBLE)"
    return f"round({seconds})" if unit == "spreadsheet" else seconds  # fractions of a day are never exact


def _is_compact_date(time: str) -> bool:
    """20111101 or 20111101083000"""
    return len(time) in (8, 14) and time.isdigit() and "1970" <= time[:4] <= "2100" and "01" <= time[4:6] <= "12"


def _is_number(time: str) -> bool:
    try:
        float(time)
    except ValueError:
        return False
    return True


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _first(db: "DuckDBPyConnection", query: str) -> tuple[Any, ...] | None:
    return next(iter(db.execute(f"{query} LIMIT 1").fetchall()), None)

"""Times written as text, to seconds since 1970. PyArrow reads ISO 8601, DuckDB a pattern, and dateutil other dates."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

import numpy as np
from dateutil import parser

from core.arrays import Doubles
from core.errors import Invalid
from core.tables import duck

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

Order = Literal["day first", "month first", "year first"]
ORDERS: tuple[Order, ...] = ("day first", "month first", "year first")

_WORDS = parser.parserinfo()
# The time of day, and what stands around it. Each distinct date and zone is then read once.
_PARTS = (
    r"^(?P<before>|.*?\D)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?:[\s\x{202f}]*(?P<half>[AaPp])\.?[Mm]\b\.?)?(?P<after>\D.*|)$"
)
_OFFSET = re.compile(r"\s*(?:UTC|GMT)?\s*([+-])(\d\d?):?(\d\d)?(?![\d/.-])(?:\s*(?:\(.*\)|\[.*\]|[A-Z]{3,5}$))?")
_ZONE_NAME = re.compile(r"\s*\[?([A-Za-z][\w+/-]*)\]?")
_THREE_NUMBERS = re.compile(r"(\d+)(\D+)(\d+)(\D+)(\d+)")
_FIRST_SECOND = datetime(1000, 1, 1, tzinfo=UTC).timestamp()


class UnclearZoneError(ValueError):
    """A zone's abbreviation, such as BST, which several zones share."""


def read_iso(times: "pa.Array") -> Doubles | None:
    """None unless all are ISO 8601, with an offset or all without."""
    import pyarrow as pa

    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            times[:1].cast(kind)  # a cast goes on to the end after it has failed
            return times.cast(kind).cast(pa.int64()).to_numpy() / (1e6 if kind.unit == "us" else 1e9)  # type: ignore[no-any-return]
    return None


def read_pattern(times: "pa.Array", pattern: str) -> Doubles:
    """NaN where the pattern does not fit."""
    import duckdb
    import pyarrow as pa
    import pyarrow.compute as pc

    if "%Z" in pattern:
        for after in pc.struct_field(pc.extract_regex(times, _PARTS), "after").drop_null().unique().to_pylist():
            _zone_and_rest(after)
    with _database().cursor() as db:
        db.register("times", pa.table({"time": times}))
        try:
            found = db.sql("SELECT epoch(try_strptime(time, ?)) FROM times", params=[pattern]).to_arrow_table()
        except duckdb.Error as error:
            message = f"time_format {pattern!r} is neither a unit nor a pattern such as %d/%m/%Y %H:%M."
            raise Invalid("invalid_time_format", message) from error
    seconds = found[0].to_numpy()
    return np.where(seconds >= _FIRST_SECOND, seconds, np.nan)  # %Y takes 24 for the year 24


def read_dates(times: "pa.Array", orders: list[Order]) -> dict[Order, Doubles]:
    """Under each order of day, month and year. NaN where a time cannot be read so."""
    import pyarrow as pa
    import pyarrow.compute as pc

    coded = times.dictionary_encode()
    texts = pc.replace_substring_regex(coded.dictionary, r"^(\d{8})[T _-]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    parts = pc.extract_regex(texts, _PARTS)

    def part(name: str) -> "pa.Array":
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> Doubles:
        digits = pc.binary_join_element_wise("0", pc.replace_substring(part(name), ",", "."), "")
        return digits.cast(pa.float64()).to_numpy()  # type: ignore[no-any-return]

    hour, minute, second = number("hour"), number("minute"), number("second")
    half = pc.index_in(pc.ascii_lower(part("half")), pa.array(["a", "p"])).to_numpy(zero_copy_only=False)
    valid = (hour < np.where(np.isnan(half), 24, 13)) & (minute < 60) & (second < 61)
    clock = np.where(valid, np.where(np.isnan(half), hour, hour % 12 + 12 * half) * 3600 + minute * 60 + second, np.nan)

    before = pc.if_else(parts.is_valid(), part("before"), texts)
    days = pc.binary_join_element_wise(before, part("after"), "\0").dictionary_encode()
    day_of = days.indices.to_numpy()
    zones, dates = [], []
    for day in days.dictionary.to_pylist():
        date, _, after = day.partition("\0")
        zone, rest = _zone_and_rest(after)
        zones.append(zone)
        dates.append(f"{date} {rest}")
    found = {}
    for order in orders:
        local = np.array([_midnight(date, order) for date in dates])[day_of] + clock
        found[order] = _in_utc(local, zones, day_of)[coded.indices.to_numpy()]
    return found


def pattern_of(time: str, order: Order) -> str:
    """The `time_format` that reads a time whose date is three numbers."""
    head, clock, tail = time, "", ""
    if parts := re.match(_PARTS.replace(r"\x{202f}", ""), time):
        head, tail = parts["before"], parts["after"]
        clock = ("%I" if parts["half"] else "%H") + ":%M" + re.sub(r"^\d\d", ":%S", parts["second"] or "")
        clock = re.sub(r"\d+", "%f", clock)
        if parts["half"]:
            clock += time[parts.end("second" if parts["second"] else "minute") : parts.start("half")] + "%p"
        tail = re.sub(r"\b[A-Za-z]+/[\w/+-]+", "%Z", re.sub(r"[+-]\d\d:?(\d\d)?$", "%z", tail))

    def date(numbers: re.Match[str]) -> str:
        year = "%Y" if len(numbers[5]) == 4 else "%y"
        fields = {"day first": ("%d", "%m", year), "month first": ("%m", "%d", year), "year first": ("%y", "%m", "%d")}
        first, second, third = fields[order]
        return first + numbers[2] + second + numbers[4] + third

    return _THREE_NUMBERS.sub(date, head + clock + tail, count=1)


@cache
def _database() -> "DuckDBPyConnection":
    """Opening one takes longer than reading a batch."""
    return duck.connect()


def _zone_and_rest(after: str) -> tuple[float | str, str]:
    """Of what follows the time of day: the zone, as seconds east of UTC or an IANA name; and any more of the date."""
    if offset := _OFFSET.match(after):
        seconds = int(offset[2]) * 3600 + int(offset[3] or 0) * 60
        return seconds if offset[1] == "+" else -seconds, after[offset.end() :]
    name = _ZONE_NAME.match(after)
    if not name or _WORDS.month(name[1]) or _WORDS.weekday(name[1]) is not None or _WORDS.jump(name[1]):
        return 0, after
    if name[1].upper() in ("Z", "UT", "UTC", "GMT"):
        return 0, after[name.end() :]
    if "/" in name[1]:
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name[1]).key, after[name.end() :]
    raise UnclearZoneError(name[1])


@lru_cache(1 << 16)
def _midnight(date: str, order: Order) -> float:
    """NaN unless the text gives a day, a month and a year, in an order that agrees with this one."""
    date = re.sub(r"[年月년월]\s*|(?<=\d)\.\s+(?=\d)", "/", date[:100])
    date = re.sub(r"[日일]|(?<=\d)[T_:.](?=\s|$)|[\[\]]", " ", date).strip()
    numbers = re.findall(r"\d+", date)
    year_leads = bool(numbers) and len(numbers[0]) >= 4
    try:
        day, other = (
            parser.parse(
                date,
                default=default,  # two of them show whether a part is left out
                dayfirst=order == "day first" and not year_leads,
                yearfirst=order == "year first",
                ignoretz=True,
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError, ArithmeticError):
        return np.nan
    # dateutil falls back on another order where this one fails, but one order must hold for every row.
    if not year_leads and len(numbers) == 3:
        first = {"day first": day.day, "month first": day.month, "year first": day.year % 100}[order]
        dotted = order == "month first" and "." in date
        if int(numbers[0]) != first or dotted or (order == "year first" and int(numbers[2]) != day.day):
            return np.nan
    if year_leads and len(numbers) == 3 and int(numbers[2]) != day.day:
        return np.nan
    return day.replace(tzinfo=UTC).timestamp() if day == other and day.year >= 1000 else np.nan


def _in_utc(local: Doubles, zones: list[float | str], zone_of: "np.ndarray") -> Doubles:
    import pyarrow as pa
    import pyarrow.compute as pc

    utc = local - np.array([0 if isinstance(zone, str) else zone for zone in zones], float)[zone_of]
    for name in {zone for zone in zones if isinstance(zone, str)}:
        rows = np.array([zone == name for zone in zones])[zone_of] & ~np.isnan(local)
        whole = local[rows].astype(np.int64)
        moments = pc.assume_timezone(
            pa.array(whole, pa.timestamp("s")), name, ambiguous="earliest", nonexistent="latest"
        )
        utc[rows] += moments.cast(pa.int64()).to_numpy() - whole
    return utc  # type: ignore[no-any-return]

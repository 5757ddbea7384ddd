"""How a file spells its times. One reading must fit every row, and no second one may fit with another meaning."""

import re
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.arrays import Doubles, Longs
from core.errors import Invalid
from core.tables.cells import as_numbers
from core.text import dates
from core.text.reader import Events, as_number

if TYPE_CHECKING:
    import pyarrow as pa


class _Unit(NamedTuple):
    per_second: float
    at_1970: float
    least: float
    """Numbers from here to `most` look like this unit."""
    most: float


_UNITS = {
    "spreadsheet": _Unit(1 / 86400, 25569, 25569, 73050),
    "seconds": _Unit(1, 0, 1e8, 1e10),
    "milliseconds": _Unit(1e3, 0, 1e11, 1e13),
    "microseconds": _Unit(1e6, 0, 1e14, 1e16),
    "nanoseconds": _Unit(1e9, 0, 1e17, 1e19),
}
# Dates as digits alone, by their length. Those that begin with the century are read; the others only refused.
_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%g"}
_OTHER_DIGITS = {
    8: ("%d%m%Y", "%m%d%Y"),
    10: ("%y%m%d%H%M",),
    12: ("%d%m%Y%H%M", "%m%d%Y%H%M", "%y%m%d%H%M%S"),
    14: ("%d%m%Y%H%M%S", "%m%d%Y%H%M%S"),
}
_MONTH_AND_DAY = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_YEAR_1950, _YEAR_1985, _YEAR_2040, _YEAR_2070 = -6.3e8, 4.7e8, 2.2e9, 3.2e9  # in seconds
ANY = "any"
"""The name of the values on which every reading agrees."""


class Clock:
    """Reads one file's times, batch by batch, in each way that still fits. Then `settle` chooses the way."""

    def __init__(self, dataset: str, events: Events) -> None:
        self._dataset, self._events = dataset, events
        self.time_format = events.time_format
        """The pattern or unit, if one is given or has been found."""
        self.order: dates.Order | None = None
        """Of day, month and year, if it matters."""
        self._is_number: bool | None = None if self.time_format is None else self.time_format in _UNITS
        self._orders = list(dates.ORDERS)
        self._ranges: dict[str, tuple[float, float]] = {}
        self._differences: dict[tuple[dates.Order, dates.Order], tuple[int, str]] = {}  # the first line, and its time
        self._units_seen: dict[str, tuple[int, str]] = {}

    def read(self, times: "pa.Array", lines: Longs) -> Mapping[str, Doubles]:
        """Of trimmed cells, at least one: the values under each reading, for `seconds` to choose from."""
        if self._is_number is None:
            self._find_kind(times, lines)
        try:
            readings = self._readings(times, lines)
        except dates.UnclearZoneError as error:
            at = next(at for at, time in enumerate(times.to_pylist()) if str(error) in time)
            problem = (
                f"whose zone, {str(error)[:40]}, is ambiguous or unknown. Write an offset such as +01:00, UTC, or a "
                "name such as Europe/London; or, to read it as UTC, spell it out in events.time_format"
            )
            raise self._refusal("ambiguous_time", lines[at], times[at].as_py(), problem) from error
        fitting = {name: values for name, values in readings.items() if not np.isnan(values).any()}
        if not fitting:
            at = max(int(np.isnan(values).argmax()) for values in readings.values())
            problem = (
                "which cannot be read like the others. Correct it, or set events.time_format to a pattern such as "
            )
            if self._events.time_format:
                problem = f"which does not fit time_format {self.time_format!r}. Correct it, or give a pattern such as "
            raise self._refusal("unreadable_time", lines[at], times[at].as_py(), problem + "%d/%m/%Y %H:%M")
        for name, values in fitting.items():
            least, most = self._ranges.get(name, (np.inf, -np.inf))
            self._ranges[name] = min(least, values.min()), max(most, values.max())
        if ANY not in fitting:
            self._orders = [order for order in self._orders if order in fitting]
            for one, other in combinations(self._orders, 2):
                if (differ := fitting[one] != fitting[other]).any():
                    at = int(differ.argmax())
                    self._differences.setdefault((one, other), (lines[at], times[at].as_py()))
        return fitting

    @property
    def proven_order(self) -> dates.Order | None:
        """The order of day, month and year, if only one is likely."""
        return orders[0] if len(orders := self._likely_orders()) == 1 else None

    def settle(self, proven: Collection[dates.Order | None] = ()) -> None:
        """Refuse what is still ambiguous; a guess then holds. `proven` are the orders that other files have shown."""
        if self._is_number:
            self._settle_unit()
            return
        orders = self._likely_orders()
        orders = [order for order in orders if order in proven] or orders
        self.order = orders[0]
        if self._ranges and any(_is_number(time) for time in (self._events.since, self._events.until) if time):
            message = f"The times of {self._dataset} are dates. Give since and until as dates too, such as 2011-11-01."
            raise Invalid("ambiguous_time", message, dataset=self._dataset)
        for pair in combinations(orders, 2):
            if pair in self._differences:
                line, time = self._differences[pair]
                one, other = (dates.pattern_of(time, order) for order in pair)
                doubt = "the year first or last" if "year first" in pair else "the day or the month first"
                problem = (
                    f'which may have {doubt}, and no row shows which. Set events.time_format to "{one}" or "{other}"'
                )
                raise self._refusal("ambiguous_time", line, time, problem, [one, other])

    def seconds(self, readings: Mapping[str, Doubles]) -> Doubles:
        """Once settled: seconds since 1970; for numbers of no known unit, those numbers."""
        return self._in_seconds(readings[ANY] if ANY in readings else readings[self.order or ""])

    def bound(self, time: str) -> float:
        """`since` or `until`, to be compared with `seconds`."""
        return float(self._in_seconds(np.array([as_number(time)]))[0]) if _is_number(time) else as_number(time)

    @property
    def sniffed(self) -> dict[str, str]:
        if self.time_format:
            return {"time_format": self.time_format}
        if self._is_number or self._orders == list(dates.ORDERS):
            return {"times": "an order only" if self._is_number else "dates"}
        return {"times": f"dates, {self.order}"}

    def _readings(self, times: "pa.Array", lines: Longs) -> Mapping[str, Doubles]:
        if self._is_number:
            numbers = as_numbers(times)
            for name, unit in _UNITS.items():
                if unit.per_second >= 1 and (within := (unit.least <= numbers) & (numbers < unit.most)).any():
                    self._units_seen.setdefault(name, (lines[at := int(within.argmax())], times[at].as_py()))
            return {ANY: numbers}
        if self.time_format:
            return {ANY: dates.read_pattern(times, self.time_format)}
        if (seconds := dates.read_iso(times)) is not None:
            return {ANY: seconds}
        return {str(order): seconds for order, seconds in dates.read_dates(times, self._orders).items()}

    def _find_kind(self, times: "pa.Array", lines: Longs) -> None:
        """Numbers, dates as digits, or dates: whatever most of the first batch is."""
        sample = times.take(np.arange(0, len(times), len(times) // 500 + 1))
        texts = sample.to_pylist()
        self._is_number = bool(np.mean(~np.isnan(as_numbers(sample))) >= 0.5)
        if not self._is_number:
            return
        for length, pattern in _DIGITS.items():
            fits = [
                len(text) == length and bool(re.fullmatch(rf"(19|20)\d\d{_MONTH_AND_DAY}\d*", text)) for text in texts
            ]
            if np.mean(fits) >= 0.5:
                self._is_number, self.time_format = False, pattern
                return
        if not all(text.isdigit() and len(text) == len(texts[0]) for text in texts):
            return
        patterns = [pattern for pattern in _OTHER_DIGITS.get(len(texts[0]), ()) if _are_recent(sample, pattern)]
        # A few times in seconds may look like dates by chance.
        is_epoch = len(set(texts)) < 50 and _YEAR_1985 < float(texts[0]) < _YEAR_2040
        if patterns and not is_epoch:
            choices = " or ".join(f'"{pattern}"' for pattern in patterns)
            problem = f"which may be a date or a number. Set events.time_format to {choices}, or a unit such as seconds"
            raise self._refusal("ambiguous_time", lines[0], texts[0], problem, patterns)

    def _likely_orders(self) -> list[dates.Order]:
        """A year of two digits comes last, unless the events lie closer together with it first."""
        spans = {name: most - least for name, (least, most) in self._ranges.items() if name in self._orders}
        others: list[dates.Order] = [order for order in self._orders if order != "year first"]
        is_closer = all(spans.get("year first", np.inf) + 86400 < spans.get(order, 0) for order in others)
        return self._orders if is_closer else others

    def _settle_unit(self) -> None:
        if self.time_format or not self._ranges:
            return
        least, most = self._ranges[ANY]
        units = (name for name, unit in _UNITS.items() if unit.least <= least and most < unit.most)
        self.time_format = next(units, None)
        if len(self._units_seen) > 1:
            first, second = sorted(self._units_seen, key=self._units_seen.__getitem__)[:2]
            problem = (
                f"which looks like {second}, though others look like {first}. Give all in one unit, "
                "and if they are, name it in events.time_format"
            )
            raise self._refusal("unreadable_time", *self._units_seen[second], problem)
        bounds = [time for time in (self._events.since, self._events.until) if time]
        if not self.time_format and (self._events.gap_minutes or not all(map(_is_number, bounds))):
            message = (
                f"The times of {self._dataset} are numbers from {least:g} to {most:g}, which does not tell their "
                f"unit. Set events.time_format to one of {', '.join(_UNITS)}."
            )
            raise Invalid("ambiguous_time", message, dataset=self._dataset)

    def _in_seconds(self, values: Doubles) -> Doubles:
        if (unit := _UNITS.get(self.time_format or "")) is None:
            return values
        seconds = (values - unit.at_1970) / unit.per_second
        return seconds.round() if unit.per_second < 1 else seconds  # fractions of a day are never exact

    def _refusal(self, code: str, line: int, time: str, problem: str, patterns: Collection[str] = ()) -> Invalid:
        message = f"Line {line:,} of {self._dataset} has the time {time[:60]!r}, {problem}."
        choices = {"time_formats": list(patterns)} if patterns else {}
        return Invalid(code, message, dataset=self._dataset, line=int(line), **choices)


def _are_recent(times: "pa.Array", pattern: str) -> bool:
    seconds = dates.read_pattern(times, pattern)
    return bool(((seconds > _YEAR_1950) & (seconds < _YEAR_2070)).all())


def _is_number(time: str) -> bool:
    try:
        float(time)
    except ValueError:
        return False
    return True

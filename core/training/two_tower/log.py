"""A log of events as the recommenders read it, and its split into rows to train on and questions to ask."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Ids, Longs
from core.training.two_tower.bags import Bags, ranges

Shape = Literal["sequence", "basket", "visits"]
"""What a line is: events one by one, a set of items, or several sets one after another (a customer's orders)."""

LONGEST_HISTORY = 512  # events; earlier ones add nothing to a query
_HEAVIEST = 10  # times the median weight, so that one bulk order does not drown the rest
_TIED = 0.75  # the share of events at the time of the one before, from which order within a visit means nothing
_HELD_OUT = 0.1  # of the events, at most
_HELD_OUT_EVENTS = 50_000


@dataclass(frozen=True, eq=False)
class Log:
    lines: Bags
    """Of items, oldest first, with the events' weights."""
    items: int
    """How many there are. Some may have no event."""
    times: Doubles | None = None

    @classmethod
    def of(
        cls, tokens: Ids, offsets: Longs, items: int, weights: Floats | None = None, times: Doubles | None = None
    ) -> Self:
        """From a corpus's arrays, with `tokens` as the model's rows, and -1 for an event to leave out."""
        if weights is not None and len(weights):
            weights = np.minimum(weights / np.median(weights), _HEAVIEST)
        if times is not None and not (len(times) and np.ptp(times)):
            times = None
        return cls(Bags.of(np.diff(offsets), tokens, weights), items, times).where(tokens >= 0)

    def __len__(self) -> int:
        return len(self.lines.rows)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.lines.where(kept), self.items, None if self.times is None else self.times[kept])

    @cached_property
    def line_of(self) -> Ids:
        return self.lines.owners

    @cached_property
    def first_time(self) -> NDArray[np.bool_]:
        """Whether each event is its line's first with that item."""
        return self.lines.firsts()

    @cached_property
    def follows(self) -> NDArray[np.bool_]:
        """Whether each event has one before it on its line."""
        return np.asarray(np.diff(self.line_of, prepend=-1) == 0)

    @cached_property
    def span(self) -> float:
        """The time that the log covers, but for a few stray early events. 0 without times."""
        return 0.0 if self.times is None else float(self.times.max() - np.quantile(self.times, 0.01))

    def shape(self) -> Shape | None:
        """As the times show it. None without times."""
        if self.times is None or not self.follows.any():
            return None
        later = self.follows & (np.diff(self.times, prepend=0) != 0)
        if later.sum() > (1 - _TIED) * self.follows.sum():
            return "sequence"
        returning = np.bincount(self.line_of[later], minlength=self.lines.size) > 0
        return "visits" if returning[self.line_of].mean() > 0.5 else "basket"

    def faded(self, half_life: float | None) -> Floats:
        """Each event's weight, halved for each `half_life` that it lies before the last event."""
        if self.times is None or not half_life:
            return self.lines.weights
        halvings = np.minimum((self.times.max() - self.times) / half_life, 40)
        return np.asarray(self.lines.weights * np.exp2(-halvings), np.float32)

    def counts(self, half_life: float | None) -> Doubles:
        """For each item, the faded weight of the lines that hold it."""
        return np.bincount(self.lines.rows, self.faded(half_life) * self.first_time, self.items).astype(np.float64)

    def before(self, stops: NDArray[np.integer], lines: Ids, most: int) -> Bags:
        """The last `most` events of each of these lines that come before event `stops`, all of weight 1."""
        starts = np.maximum(self.lines.offsets[lines], stops - most)
        return Bags.of(stops - starts, self.lines.rows[ranges(starts, stops)])


class Questions(NamedTuple):
    histories: Bags
    answers: Ids
    ordered: bool

    def take(self, chosen: Longs) -> "Questions":
        return Questions(self.histories.take(chosen), self.answers[chosen], self.ordered)

    def repeated(self) -> NDArray[np.bool_]:
        """Whether each answer is in its own history."""
        owners = self.histories.owners
        return np.bincount(owners[self.histories.rows == self.answers[owners]], minlength=len(self.answers)) > 0


def hold_out(log: Log, shape: Shape, most: int, random: np.random.Generator) -> tuple[Log, Questions]:
    """The log without some events, and at most so many questions about those.

    With times, the latest events are held out. Without, the order of lines may mean anything, so random lines are.
    A sequence is asked for its next item, a basket for a hidden one, and visits for any item that came later.
    """
    lines, size = log.lines, min(int(_HELD_OUT * len(log)), _HELD_OUT_EVENTS)
    if log.times is not None and size:
        held = log.times > np.partition(log.times, -size - 1)[-size - 1]
    else:
        drawn = random.permutation(np.flatnonzero(lines.lengths > 1))
        held = np.zeros(len(log), np.bool_)
        if shape == "basket":
            held = np.isin(log.line_of, drawn[np.cumsum(lines.lengths[drawn]) <= size])
        else:
            # A line's last event; or its last few, if lines are too few to give enough questions.
            drawn = drawn[: min(size, most)]
            tails = np.clip(_HELD_OUT * lines.lengths[drawn], 1, most // max(1, len(drawn))).astype(np.int64)
            held[ranges(lines.offsets[drawn + 1] - tails, lines.offsets[drawn + 1])] = True
    kept = log.where(~held)
    if shape == "basket":
        return kept, _hidden_items(lines.where(held & log.first_time), most, random)
    asked = np.flatnonzero(held & (log.follows if shape == "sequence" else (kept.lines.lengths > 0)[log.line_of]))
    asked = random.permutation(asked)[:most]
    owners = log.line_of[asked]
    stops = asked if shape == "sequence" else lines.offsets[owners] + kept.lines.lengths[owners]
    return kept, Questions(log.before(stops, owners, LONGEST_HISTORY), lines.rows[asked], ordered=True)


def _hidden_items(baskets: Bags, most: int, random: np.random.Generator) -> Questions:
    """Each basket counts alike, whatever its size. If they are few, each is asked up to four times."""
    usable = np.flatnonzero((baskets.lengths > 1) & (baskets.lengths <= LONGEST_HISTORY))
    baskets = baskets.take(np.tile(random.permutation(usable), 4)[:most])
    hidden = baskets.offsets[:-1] + random.integers(baskets.lengths)
    shown = np.ones(len(baskets.rows), np.bool_)
    shown[hidden] = False
    rest = baskets.where(shown)
    return Questions(Bags.of(rest.lengths, rest.rows), baskets.rows[hidden], ordered=False)

"""A log of events as the recommenders read it, and questions to ask about one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.arrays import Doubles, Floats, Ids, Longs
from core.training.two_tower.bags import Bags, ranges
from core.training.two_tower.first_rows import Hashes

Shape = Literal["sequence", "basket", "visits"]
"""What a line is: events one by one, a set of items, or several sets one after another (a customer's orders)."""

LONGEST_HISTORY = 512  # events; earlier ones add nothing to a query
_HEAVIEST = 10  # times the median weight, so that one bulk order does not drown the rest
_TIED = 0.75  # the share of events at the time of the one before, from which order within a visit means nothing
_LONGEST_LINE = 2048  # events, in training


@dataclass(frozen=True, eq=False)
class Log:
    lines: Bags
    """Of items, oldest first, with the events' weights."""
    items: int
    """How many there are. Some may have no event."""
    times: Doubles | None = None
    key_hashes: Hashes | None = None
    """Of the items' keys, for `first_rows`."""

    @classmethod
    def of(
        cls, tokens: Ids, offsets: Longs, items: int, weights: Floats | None = None, times: Doubles | None = None
    ) -> Self:
        """From a corpus's arrays, with `tokens` as the model's rows, and -1 for an event to leave out."""
        counted = tokens >= 0 if weights is None else (tokens >= 0) & (weights > 0)
        if weights is not None and counted.any():
            weights = np.minimum(weights / np.median(weights[counted]), _HEAVIEST)
        if times is not None and not _tell_the_date(times, offsets):
            times = None
        return cls(Bags.of(np.diff(offsets), tokens, weights), items, times).where(counted)

    def __len__(self) -> int:
        return len(self.lines.rows)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, lines=self.lines.where(kept), times=None if self.times is None else self.times[kept])

    def in_pieces(self) -> Self:
        """With very long lines cut up. Items are counted by their lines, which says nothing if one line holds all."""
        offsets, long = self.lines.offsets, np.flatnonzero(self.lines.lengths > _LONGEST_LINE)
        if not len(long):
            return self
        cuts = [np.arange(offsets[line + 1], offsets[line], -LONGEST_HISTORY)[1:] for line in long]
        lines = self.lines._replace(offsets=np.sort(np.concatenate([offsets, *cuts])))
        return replace(self, lines=lines)

    @property
    def hashes(self) -> Hashes:
        """`key_hashes`; or the items' numbers, for a log without keys."""
        return np.arange(self.items, dtype=np.uint32) if self.key_hashes is None else self.key_hashes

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

    @property
    def has_pairs(self) -> bool:
        """Whether any line holds two different items."""
        return bool((self.follows & self.first_time).any())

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

    def nearby_pairs(self, factors: Floats, window: int) -> csr_array:
        """(items, items), symmetric: Σ factor · factor · (1 - distance / window) over pairs of events on a line."""
        items, shape = self.lines.rows, (self.items, self.items)
        pairs = csr_array(shape, dtype=np.float32)
        for distance in range(1, window):
            earlier = np.flatnonzero(self.line_of[distance:] == self.line_of[:-distance])
            earlier = earlier[items[earlier] != items[earlier + distance]]
            weights = factors[earlier] * factors[earlier + distance] * np.float32(1 - distance / window)
            pairs = pairs + csr_array((weights, (items[earlier], items[earlier + distance])), shape)
        return csr_array(pairs + pairs.T)


def _tell_the_date(times: Doubles, offsets: Longs) -> bool:
    """Not if all are one time, nor if nearly every line starts at the same: those are positions on a line."""
    if not (len(times) and np.ptp(times)):
        return False
    starts = times[offsets[:-1][np.diff(offsets) > 0]]
    return bool(len(starts) < 20 or np.mean(starts == starts.min()) < 0.95)


class Questions(NamedTuple):
    """Histories or baskets, each with the one item that answers it."""

    histories: Bags
    answers: Ids
    ordered: bool

    def take(self, chosen: Longs) -> "Questions":
        return Questions(self.histories.take(chosen), self.answers[chosen], self.ordered)

    def repeated(self) -> NDArray[np.bool_]:
        """Whether each answer is in its own history."""
        owners = self.histories.owners
        return np.bincount(owners[self.histories.rows == self.answers[owners]], minlength=len(self.answers)) > 0

"""The split of a log into rows to train on and questions to ask, which depends on what its lines are."""

import numpy as np
from numpy.typing import NDArray

from core.arrays import Longs
from core.training.two_tower.bags import Bags, ranges
from core.training.two_tower.log import LONGEST_HISTORY, Log, Questions, Shape
from core.training.two_tower.scoring import gains, item_knn, ranks_of

_HELD_OUT = 0.1  # of the events, at most
_HELD_OUT_EVENTS = 50_000
_QUESTIONS_OF_A_LINE = 50  # where lines are many, so that a robot's does not decide the settings


def shape_of(log: Log) -> Shape:
    """What the log's lines are, by its times or else by trial."""
    return log.shape() or _shape_without_times(log)


def _shape_without_times(log: Log) -> Shape:
    """Lines are baskets if they repeat no item, and their last event follows from the latest no better than all."""
    if log.first_time.mean() < 0.99:
        return "sequence"
    kept, questions = hold_out(log, "sequence", 1000, np.random.default_rng(0))
    if not len(questions.answers):
        return "sequence"
    knn = item_knn(kept, questions.histories, decay=1.0)
    latest, flat = (
        gains(ranks_of(knn, questions._replace(ordered=ordered), log.items), 50).mean() for ordered in (True, False)
    )
    return "sequence" if latest > flat else "basket"


def hold_out(log: Log, shape: Shape, most: int, random: np.random.Generator) -> tuple[Log, Questions]:
    """The log without the ends of some lines, and at most so many questions about those events.

    With times, the latest events are held out. Without, the order of lines may mean anything, so random lines are.
    A sequence is asked for its next item, a basket for a hidden one, and visits for any item that came later.
    """
    size = min(int(_HELD_OUT * len(log)), _HELD_OUT_EVENTS)
    if log.times is not None and size:
        held = log.times > np.partition(log.times, -size - 1)[-size - 1]
        kept, questions = _split(log, held, shape, most, random)
        if len(questions.answers):  # there are none if the last time has too many events, or only new customers'
            return kept, questions
    return _split(log, _random_ends(log, shape, size, most, random), shape, most, random)


def _random_ends(log: Log, shape: Shape, size: int, most: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Whole baskets; or a line's last event, or its last few if lines are too few to give enough questions."""
    lengths, stops = log.lines.lengths, log.lines.offsets[1:]
    drawn = random.permutation(np.flatnonzero(lengths > 1))
    if shape == "basket":
        drawn = drawn[lengths[drawn] <= min(size, LONGEST_HISTORY)]
        drawn = drawn[np.cumsum(lengths[drawn]) <= size]
        ends = lengths[drawn]
    else:
        drawn = drawn[: min(size, most)]
        ends = np.clip(_HELD_OUT * lengths[drawn], 1, most // max(1, len(drawn))).astype(np.int64)
    held = np.zeros(len(log), np.bool_)
    held[ranges(stops[drawn] - ends, stops[drawn])] = True
    return held


def _split(
    log: Log, held: NDArray[np.bool_], shape: Shape, most: int, random: np.random.Generator
) -> tuple[Log, Questions]:
    kept, lines = log.where(~held), log.lines
    if shape == "basket":
        return kept, _hidden_items(lines.where(held & log.first_time), most, random)
    askable = log.follows if shape == "sequence" else (kept.lines.lengths > 0)[log.line_of]
    asked = _spread_over_lines(log, np.flatnonzero(held & askable), most, random)
    owners = log.line_of[asked]
    stops = asked if shape == "sequence" else lines.offsets[owners] + kept.lines.lengths[owners]
    return kept, Questions(log.before(stops, owners, LONGEST_HISTORY), lines.rows[asked], ordered=True)


def _spread_over_lines(log: Log, events: Longs, most: int, random: np.random.Generator) -> Longs:
    """A sample of at most so many of these events, in which no line has far more than its share."""
    per_line = np.bincount(log.line_of[events], minlength=log.lines.size)
    allowed = max(_QUESTIONS_OF_A_LINE, most / max(1, int(np.count_nonzero(per_line))))
    return random.permutation(events[random.random(len(events)) * per_line[log.line_of[events]] < allowed])[:most]


def _hidden_items(baskets: Bags, most: int, random: np.random.Generator) -> Questions:
    """Each basket counts alike, whatever its size. If they are few, each is asked up to four times."""
    usable = np.flatnonzero((baskets.lengths > 1) & (baskets.lengths <= LONGEST_HISTORY))
    baskets = baskets.take(np.tile(random.permutation(usable), 4)[:most])
    hidden = baskets.offsets[:-1] + random.integers(baskets.lengths)
    shown = np.ones(len(baskets.rows), np.bool_)
    shown[hidden] = False
    rest = baskets.where(shown)
    return Questions(Bags.of(rest.lengths, rest.rows), baskets.rows[hidden], ordered=False)

"""What a recommender can be asked about the held-out events of a log."""

from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Longs
from core.corpus import Corpus
from core.params import LineShape
from core.search.scan import Mask
from core.training.two_tower.bags import Bags, ranges
from core.training.two_tower.log import LONGEST_HISTORY

Question = Literal["next_item", "cart", "later_purchases"]

SUITED: dict[LineShape | None, Question] = {"sequence": "next_item", "basket": "cart", "visits": "later_purchases"}
_LARGEST_CART = 100  # distinct items; a larger order is a wholesaler's stock list
_MOST_ANSWERS = 1000


class Questions(NamedTuple):
    """A bag of token ids in each field for each question."""

    histories: Bags
    answers: Bags
    ordered: bool


def questions_of(question: Question, corpus: Corpus, held: Mask, most: int, repeat: bool) -> Questions:
    """At most so many, drawn at random but always alike. The `held` events are the last of their lines.

    Unless `repeat`, an item of the history is no answer.
    """
    random = np.random.default_rng(0)
    if question == "cart":
        return _carts(corpus, held, most, random)
    # Twice as many are drawn as are wanted, since some will have only repeats for answers.
    draw = _next_items if question == "next_item" else _later_purchases
    starts, cuts, stops = draw(corpus, held, 2 * most, random)
    histories = _bags(corpus, np.maximum(starts, cuts - LONGEST_HISTORY), cuts)
    answers = _bags(corpus, cuts, np.minimum(stops, cuts + _MOST_ANSWERS))
    answers = answers.where(answers.firsts() if repeat else answers.firsts() & ~within(answers, histories))
    asked = np.flatnonzero(answers.lengths)[:most]
    return Questions(histories.take(asked), answers.take(asked), ordered=True)


def within(bags: Bags, others: Bags) -> Mask:
    """Whether each entry is also in the bag of `others` that has the same number."""
    ours, theirs = (side.owners.astype(np.int64) << 32 | side.rows for side in (bags, others))
    return np.isin(ours, theirs)


def _next_items(corpus: Corpus, held: Mask, most: int, random: np.random.Generator) -> tuple[Longs, Longs, Longs]:
    """Where each history starts, where its answers do, and where they stop: an event, after its line so far."""
    follows = held.copy()
    follows[corpus.offsets[:-1]] = False
    events = random.permutation(np.flatnonzero(follows))[:most]
    return corpus.offsets[np.searchsorted(corpus.offsets, events, "right") - 1], events, events + 1


def _later_purchases(corpus: Corpus, held: Mask, most: int, random: np.random.Generator) -> tuple[Longs, Longs, Longs]:
    """Likewise: all of a group's held events, after all of its others."""
    bounds = corpus.offsets
    if corpus.groups is not None:
        bounds = bounds[np.flatnonzero(np.diff(corpus.groups, prepend=-1, append=-1))]
    starts, stops = bounds[:-1], bounds[1:]
    returning = random.permutation(np.flatnonzero(~held[starts] & held[stops - 1]))[:most]
    places = np.flatnonzero(held)
    return starts[returning], places[np.searchsorted(places, starts[returning])], stops[returning]


def _carts(corpus: Corpus, held: Mask, most: int, random: np.random.Generator) -> Questions:
    """One item is hidden in each cart: a line's held events or, where orders have one time each, those of a time."""
    places = np.flatnonzero(held)
    begins = np.diff(np.searchsorted(corpus.offsets, places, "right"), prepend=0) > 0
    if corpus.times is not None:
        is_later = begins | (np.diff(corpus.times[places], prepend=0) != 0)
        begins = is_later if 2 * is_later.sum() < len(places) else begins
    firsts = np.flatnonzero(begins)
    sizes = np.diff(firsts, append=len(places))
    drawn = random.permutation(np.flatnonzero((sizes > 1) & (sizes <= LONGEST_HISTORY)))[: 2 * most]
    carts = _bags(corpus, places[firsts[drawn]], places[firsts[drawn]] + sizes[drawn])
    carts = carts.where(carts.firsts())
    carts = carts.take(np.flatnonzero((carts.lengths > 1) & (carts.lengths <= _LARGEST_CART))[:most])
    hidden = np.zeros(len(carts.rows), np.bool_)
    hidden[carts.offsets[:-1] + random.integers(carts.lengths)] = True
    return Questions(carts.where(~hidden), carts.where(hidden), ordered=False)


def _bags(corpus: Corpus, starts: Longs, stops: Longs) -> Bags:
    return Bags.of(stops - starts, corpus.tokens[ranges(starts, stops)])

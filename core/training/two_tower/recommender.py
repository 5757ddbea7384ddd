"""A trained recommender, and how it composes a query or a new item. Plain NumPy, so the API may import it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Doubles, Floats
from core.search.scan import unit
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Cells, Features

_BORROWED = 0.5  # the weight of alike items' vectors in a new item's, beside its features' rows
_NEW_SHARE = 0.018  # of the known items' odds: about what all items without events have together
_NEW_SQUARE = 5  # scales the squared length of a new answer by least squares, so that it has about that share
_TRUSTED = 20  # the count at which an item's vectors are lent at half their weight


@dataclass(frozen=True, eq=False)
class Popularity:
    counts: Doubles
    """For each item, the weight of the lines that hold it, faded by the training's half-life."""
    recent: Doubles
    """The same, faded far faster. Its order is that of the recent bestsellers."""
    until: float | None
    """The time of the last event."""
    span: float
    """The time that the log covers."""


@dataclass(frozen=True, eq=False)
class Recommender:
    """An item's score is the cosine between its row of `answers` and a query's vector."""

    answers: Floats
    """(items, dim), of length 1; or 0, for an item with no event and no feature."""
    queries: Floats
    """(items, dim): what each item adds to a query."""
    position_weights: Floats
    """For a history's last event, the one before, and so on. Still earlier events do not count."""
    reserved: Floats
    """(few, dim), orthonormal: directions that no row of `queries` has. They hold popularity, or fill up a length."""
    prior: Floats
    """(dim,), added to every query: it reads an answer's popularity from `reserved`."""
    popularity: Popularity
    features: Features | None = None
    feature_rows: Floats | None = None
    """(features, dim)"""
    repeats: Floats | None = None
    """The coefficients of `repeat_signs`. None for a log in which items hardly repeat."""
    variances: Floats | None = None
    """Of least squares: each item's variance that the vectors leave unexplained. Continuing needs it."""
    temperature: float | None = None
    """Of a softmax: the difference of scores at which one item's odds are e times another's."""

    def query_vectors(self, histories: Bags, ordered: bool) -> Floats:
        """(histories, dim), of length 1, from bags of items, oldest first. Zero where no item has a vector."""
        if ordered:
            histories = histories.where(histories.ages < len(self.position_weights))
            histories = histories._replace(weights=histories.weights * self.position_weights[histories.ages])
        else:
            histories = histories.where(histories.firsts())
        directions = unit(histories.sums(self.queries))
        return unit(directions + self.prior * directions.any(axis=1, keepdims=True))

    def repeat_scores(self, histories: Bags, vectors: Floats) -> Bags:
        """Each history's distinct items, with scores that rank among other items' cosines to its vector."""
        items, signs = self.repeat_signs(histories, vectors)
        return items._replace(weights=signs[:, 0] if self.repeats is None else signs @ self.repeats)

    def repeat_signs(self, histories: Bags, vectors: Floats) -> tuple[Bags, Floats]:
        """Each history's distinct items, and (entries, 7) numbers that tell whether each will come again."""
        owners = histories.owners
        pairs = owners.astype(np.int64) << 32 | histories.rows
        _, from_end, times = np.unique(pairs[::-1], return_index=True, return_counts=True)
        latest = len(pairs) - 1 - from_end
        owners, rows, ages = owners[latest], histories.rows[latest], histories.ages[latest]
        items = Bags.of(np.bincount(owners, minlength=histories.size), rows)
        cosines = np.empty(len(rows), np.float32)
        for vector, start, stop in zip(vectors, items.offsets, items.offsets[1:], strict=False):
            cosines[start:stop] = self.answers[rows[start:stop]] @ vector
        counts = np.stack([1 + ages, times, items.lengths[owners], 1 + self.popularity.counts[rows]])
        return items, np.stack([cosines, np.ones(len(rows)), ages == 0, *np.log(counts)], axis=1, dtype=np.float32)

    def new_items(self, catalog: Sequence[Cells]) -> tuple[Floats, Floats]:
        """Rows for `answers` and for `queries`, from features alone. Zero for an item with no known feature."""
        assert self.features is not None
        return self.compose(self.features.bags(catalog))

    def compose(self, bags: Bags) -> tuple[Floats, Floats]:
        """As `new_items`, from bags of features: their rows, plus what the most alike known items have."""
        assert self.features is not None and self.feature_rows is not None
        alike = self.features.most_alike(bags, self._trust)
        lenders, places = np.unique(alike.rows, return_inverse=True)
        alike = alike._replace(rows=places.astype(np.int32))
        own = bags.sums(self.feature_rows)
        reserved = self.answers[lenders] @ self.reserved.T
        meanings = self.answers[lenders] - reserved @ self.reserved

        def direction(lent: Floats) -> Floats:
            return unit(unit(own) + _BORROWED * unit(alike.sums(unit(lent))))

        # It is as popular as its lenders, less a handicap: a guess should displace few items that people have chosen.
        mean = alike._replace(weights=alike.weights / self._trust[lenders][places]).of_unit_sum().sums
        usual_answer, usual_query = self._usual_lengths
        if self.temperature:
            filling = np.maximum(mean(reserved) - self.temperature * np.log(self._crowding), -0.9)
            squares = 1 - filling**2
        else:  # popularity is an answer's length; and the regression's is short where features say little
            squares = mean(_lengths(meanings)) * usual_answer * _lengths(own) * _NEW_SQUARE / self._crowding
            squares = np.minimum(squares, 1)
            filling = np.sqrt(1 - squares) * unit(mean(reserved))
        answers = unit(np.sqrt(squares) * direction(meanings) + filling @ self.reserved)
        has_lenders = alike.lengths[:, None] > 0
        return answers * has_lenders, usual_query * direction(self.queries[lenders]) * has_lenders

    def rotated(self, rotation: Floats) -> Self:
        """With every vector times this orthogonal (dim, dim) matrix. No score changes."""
        vectors = {name: getattr(self, name) for name in ("answers", "queries", "reserved", "prior", "feature_rows")}
        return replace(self, **{name: rows @ rotation for name, rows in vectors.items() if rows is not None})

    @cached_property
    def _trust(self) -> Floats:
        return trust(self.popularity.counts)

    @cached_property
    def _crowding(self) -> np.float32:
        """By how much a new item's odds are divided: more, the more items of the catalog have no event."""
        seen = np.count_nonzero(self.popularity.counts)
        return np.float32(2 + (len(self.popularity.counts) - seen) / seen / _NEW_SHARE)

    @cached_property
    def _usual_lengths(self) -> tuple[np.float32, np.float32]:
        """The medians over known items: of an answer outside `reserved`, and of a query."""
        seen = np.flatnonzero(self.popularity.counts)
        seen = seen[:: 1 + len(seen) // 2000]
        meanings = self.answers[seen] - self.answers[seen] @ self.reserved.T @ self.reserved
        return np.float32(np.median(_lengths(meanings))), np.float32(np.median(_lengths(self.queries[seen])))


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1, keepdims=True))


def falling_weights(positions: int, decay: float) -> Floats:
    return np.arange(1, positions + 1, dtype=np.float32) ** np.float32(-decay)


def trust(counts: Doubles) -> Floats:
    """From 0 to 1: how far the vectors of items with these counts can stand for items like them."""
    return (counts / (counts + _TRUSTED)).astype(np.float32)

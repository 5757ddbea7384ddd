"""Where a recommender, or a baseline, ranks the answers to questions among the whole catalog."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from core.arrays import Doubles, Floats, Longs
from core.training.two_tower.bags import Bags
from core.training.two_tower.log import Log, Questions
from core.training.two_tower.recommender import Recommender, falling_weights

Scorer = Callable[[Bags, bool], Floats]
"""From histories, and whether they are ordered, to (histories, items) scores."""

_CELLS = 1 << 25  # scores that are held at once, at most
_NEIGHBORS = 100  # of an item, in item-kNN


class Score(NamedTuple):
    hit_rate: float
    ndcg: float
    mrr: float

    @classmethod
    def of(cls, ranks: Longs, k: int) -> "Score":
        hits = ranks < k
        return cls(float(hits.mean()), float(gains(ranks, k).mean()), float((hits / (ranks + 1)).mean()))


def gains(ranks: Longs, k: int) -> Doubles:
    """Each question's NDCG at k."""
    return np.asarray((ranks < k) / np.log2(ranks + 2))


def scored(
    scorer: Scorer, questions: Questions, items: int, repeat: bool = False
) -> Iterator[tuple[Questions, Floats]]:
    """A few questions at a time, with their scores. Unless `repeat`, a history's own items score -inf."""
    size = int(np.clip(_CELLS // items, 1, 256))
    for first in range(0, len(questions.answers), size):
        some = questions.take(np.arange(first, min(first + size, len(questions.answers))))
        scores = scorer(some.histories, some.ordered)
        if not repeat:
            scores[some.histories.owners, some.histories.rows] = -np.inf
        yield some, scores


def ranks_of(scorer: Scorer, questions: Questions, items: int, repeat: bool = False) -> Longs:
    """How many items rank above or beside each answer."""
    ranks = [
        np.count_nonzero(row >= row[answer]) - 1
        for some, scores in scored(scorer, questions, items, repeat)
        for row, answer in zip(scores, some.answers, strict=True)
    ]
    return np.array(ranks, np.int64)


def model_scorer(model: Recommender, repeat: bool = False) -> Scorer:
    def score(histories: Bags, ordered: bool) -> Floats:
        vectors = model.query_vectors(histories, ordered)
        scores = vectors @ model.answers.T
        if repeat:
            own = model.repeat_scores(histories, vectors)
            scores[own.owners, own.rows] = own.weights
        return scores

    return score


def bestsellers(recent: Doubles) -> Scorer:
    places = np.empty(len(recent), np.float32)
    places[np.argsort(-recent, kind="stable")] = -np.arange(len(recent))
    return lambda histories, _: np.tile(places, (histories.size, 1))


def item_knn(log: Log, asked: Bags, decay: float) -> Scorer:
    """For histories of the items in `asked`: the sum of their neighbours, by the cosine of the lines that hold them."""
    log = log.in_pieces()
    held = log.lines.where(log.first_time)
    counts = np.bincount(held.rows, minlength=log.items)
    scales = diags_array(np.maximum(counts, 1).astype(np.float32) ** -0.5)
    lines = csr_array(Bags.of(held.lengths, held.rows).matrix(log.items) @ scales)
    holders, items = lines.T.tocsr(), np.unique(asked.rows)
    parts = np.array_split(items, 1 + len(items) // 256)
    neighbors = Bags.joined([Bags.of_matrix(holders[part] @ lines).heaviest(_NEIGHBORS + 1) for part in parts])
    cosines, ties = neighbors.matrix(log.items), (1e-6 * counts / (1 + counts.max())).astype(np.float32)

    def score(histories: Bags, ordered: bool) -> Floats:
        weights = falling_weights(int(histories.lengths.max()), decay * ordered)[histories.ages]
        places = Bags.of(histories.lengths, np.searchsorted(items, histories.rows), weights)
        return np.asarray((places.matrix(len(items)) @ cosines).toarray() + ties)

    return score

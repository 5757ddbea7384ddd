"""The recommenders that ours is compared with, each with a grid of settings to choose from on validation data.

They get the aids that ours has: older events may fade, and a history's later items may weigh more.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array, csr_matrix

from benchmarks.recommendation_tasks import Request, Suggest, Task, known_items
from core.arrays import Longs
from core.search.scan import best_columns
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Features
from core.training.two_tower.log import Log, Questions
from core.training.two_tower.recommender import falling_weights
from core.training.two_tower.scoring import Scorer, bestsellers, item_knn, scored

_MOST_DENSE = 13_000  # items, for EASE's (items, items) matrix


class Peer(NamedTuple):
    name: str
    train: Callable[..., Scorer]
    grid: dict[str, list[float]]

    def tuned(self, validation: Task) -> dict[str, float]:
        def score(settings: dict[str, float]) -> float:
            return next(iter(validation.judge(suggester(validation, self.train(validation, **settings))).values()))

        choices = [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]
        return max(choices, key=score) if len(choices) > 1 else choices[0]


def peers_for(name: str, task: Task) -> Iterator[Peer]:
    if name == "new-items":
        yield Peer("TF-IDF on titles", _titles, {"power": [2, 3]})
        return
    decays = {"cart": [0.0], "customer": [0.3, 0.6]}.get(name, [1.0])
    timed = task.log.times is not None
    fading: list[float] = [0, 3, 10] if timed else [0]
    yield Peer("recent bestsellers", _bestsellers, {"days": [3, 7, 14] if timed else [0]})
    yield Peer("item-kNN", _item_knn, {"decay": decays})
    if task.log.items <= _MOST_DENSE:
        yield Peer("EASE", _ease, {"ridge": [100, 300, 1000], "fading": fading, "decay": decays})
    yield Peer("implicit's ALS", _als, {"alpha": [3, 30], "fading": fading[:2], "decay": decays})


def suggester(task: Task, scorer: Scorer) -> Suggest:
    def suggest(request: Request) -> Longs:
        known = np.isin(np.arange(task.log.items), known_items(task.log))
        described = np.array([bool(cells) for cells in task.catalog]) if task.catalog else known
        barred = ~{"known": known, "new": described & ~known, None: described | known}[request.among]
        questions = Questions(request.histories, np.zeros(request.histories.size, np.int32), request.ordered)
        found = []
        for _, scores in scored(scorer, questions, task.log.items, request.repeat):
            scores[:, barred] = -np.inf
            best = best_columns(scores, request.k)
            found.append(np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1))
        return np.concatenate(found)

    return suggest


def _interactions(log: Log, fading: float) -> csr_array:
    """(lines, items), with the log's span being this many half-lives."""
    lines = log.lines._replace(weights=np.sqrt(log.faded(log.span / fading if fading else None)))
    return lines.where(lines.lasts()).matrix(log.items)


def _weighted(histories: Bags, decay: float) -> Bags:
    return histories._replace(weights=falling_weights(int(histories.lengths.max()), decay)[histories.ages])


def _bestsellers(task: Task, days: float) -> Scorer:
    return bestsellers(task.log.counts(days * 86_400))


def _item_knn(task: Task, decay: float) -> Scorer:
    return item_knn(task.log, task.histories, decay)


def _ease(task: Task, ridge: float, fading: float, decay: float) -> Scorer:
    lines = _interactions(task.log, fading)
    gram = (lines.T @ lines).toarray()
    gram[np.diag_indices(len(gram))] += ridge
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(weights / -weights.diagonal())
    np.fill_diagonal(weights, 0)
    return lambda histories, ordered: _weighted(histories, decay * ordered).sums(weights)


def _als(task: Task, alpha: float, fading: float, decay: float) -> Scorer:
    from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-not-found,import-untyped,unused-ignore]

    model = AlternatingLeastSquares(factors=128, regularization=10, alpha=alpha, iterations=10, random_state=1)
    lines = csr_matrix(_interactions(task.log, fading))
    lines.indices, lines.indptr = lines.indices.astype(np.int32), lines.indptr.astype(np.int32)
    model.fit(lines, show_progress=False)

    def score(histories: Bags, ordered: bool) -> Any:
        offsets, rows, weights = _weighted(histories, decay * ordered)
        users = csr_matrix((weights, rows, offsets), (histories.size, task.log.items), copy=True)
        users.sum_duplicates()
        return model.recalculate_user(np.arange(histories.size), users) @ model.item_factors.T

    return score


def _titles(task: Task, power: float) -> Scorer:
    features = Features.of(task.catalog or [])
    tf_idf = features.items.matrix(len(features.names))
    cosines = (tf_idf @ tf_idf.T).toarray() ** power
    return lambda histories, _: histories.sums(cosines)

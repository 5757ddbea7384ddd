"""The two-tower recommender with no settings, beside EASE, item-kNN, recent bestsellers and implicit's ALS.

python -m benchmarks.recommendation DATA [TASK ...] [--peers] [--validation] [--threads N]

DATA holds items/ and corpora/retail-events.csv.xz. Each peer's settings are chosen on the task's validation form.
The task `million` times a generated log of 10 million events of a million items.
"""

import argparse
import json
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import inv
from scipy.sparse import csr_array, csr_matrix

from benchmarks.recommendation_tasks import TASKS, Task
from core.training.two_tower.bags import Bags
from core.training.two_tower.choice import fit
from core.training.two_tower.features import Features
from core.training.two_tower.log import Log
from core.training.two_tower.recommender import falling_weights
from core.training.two_tower.scoring import Scorer, bestsellers, item_knn, model_scorer

_MOST_DENSE = 13_000  # items, for EASE's (items, items) matrix


def _interactions(log: Log, fading: float) -> csr_array:
    """(lines, items), with the log's span being this many half-lives."""
    lines = log.lines._replace(weights=np.sqrt(log.faded(log.span / fading if fading else None)))
    return lines.where(lines.lasts()).matrix(log.items)


def _weighted(histories: Bags, decay: float) -> Bags:
    return histories._replace(weights=falling_weights(int(histories.lengths.max()), decay)[histories.ages])


def ease(task: Task, ridge: float, fading: float, decay: float) -> Scorer:
    lines = _interactions(task.log, fading)
    gram = (lines.T @ lines).toarray()
    gram[np.diag_indices(len(gram))] += ridge
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights = np.ascontiguousarray(weights / -weights.diagonal())
    np.fill_diagonal(weights, 0)
    return lambda histories, ordered: _weighted(histories, decay * ordered).sums(weights)


def als(task: Task, alpha: float, decay: float) -> Scorer:
    from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-not-found,import-untyped,unused-ignore]

    model = AlternatingLeastSquares(factors=128, regularization=10, alpha=alpha, iterations=10, random_state=1)
    lines = csr_matrix(_interactions(task.log, 0))
    lines.indices, lines.indptr = lines.indices.astype(np.int32), lines.indptr.astype(np.int32)
    model.fit(lines, show_progress=False)

    def score(histories: Bags, ordered: bool) -> Any:
        offsets, rows, weights = _weighted(histories, decay * ordered)
        users = csr_matrix((weights, rows, offsets), (histories.size, task.log.items), copy=True)
        users.sum_duplicates()
        return model.recalculate_user(np.arange(histories.size), users) @ model.item_factors.T

    return score


def titles(task: Task, power: float) -> Scorer:
    features = Features.of(task.catalog or [])
    tf_idf = features.items.matrix(len(features.names))
    cosines = (tf_idf @ tf_idf.T).toarray() ** power
    return lambda histories, _: histories.sums(cosines)


def peers(name: str, task: Task) -> Iterator[tuple[str, Callable[..., Scorer], dict[str, list[float]]]]:
    """Each peer, and the grid of its settings."""
    if name == "new-items":
        yield "TF-IDF on titles", titles, {"power": [1, 2, 3, 4]}
        return
    decays = {"cart": [0.0], "customer": [0.3]}.get(name, [1.0])
    timed = task.log.times is not None
    yield (
        "recent bestsellers",
        lambda task, days: bestsellers(task.log.counts(days * 86_400)),
        {"days": [3, 7, 14] if timed else [0]},
    )
    yield "item-kNN", lambda task, decay: item_knn(task.log, task.histories, decay), {"decay": sorted({0, *decays})}
    if task.log.items <= _MOST_DENSE:
        yield "EASE", ease, {"ridge": [100, 300, 1000], "fading": [0, 3] if timed else [0], "decay": decays}
    yield "implicit's ALS", als, {"alpha": [3, 30], "decay": decays}


def show(name: str, method: str, scores: dict[str, float], seconds: str, settings: object) -> None:
    figures = ", ".join(f"{metric} {value:.4f}" for metric, value in scores.items())
    print(f"| {name} | {method} | {figures} | {seconds} | {settings} |", flush=True)


def timed(work: Callable[[], Any]) -> tuple[Any, str]:
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), f"{time.perf_counter() - wall:.1f} / {time.process_time() - cpu:.1f}"


def generated(events: int, items: int) -> Log:
    """Sessions that wander near one item in an order of the catalog, where popularity has a long tail."""
    random = np.random.default_rng(0)
    lengths = 1 + random.geometric(1 / 7, events // 8)
    centers = random.permutation(items)[(items * random.random(len(lengths)) ** 3).astype(np.int64)]
    rows = (np.repeat(centers, lengths) + random.integers(30, size=lengths.sum())) % items
    return Log(Bags.of(lengths, rows), items, np.arange(len(rows), dtype=np.float64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--peers", action="store_true", help="run them too")
    parser.add_argument("--validation", action="store_true", help="leave the test questions untouched")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--settings", type=json.loads, default={}, help="as JSON; the rest are chosen")
    arguments = parser.parse_args()
    given = {"threads": arguments.threads} | arguments.settings
    print("| task | method | scores | wall / CPU seconds | settings |\n|---|---|---|---|---|")
    for name in arguments.tasks:
        if name == "million":
            fitted, seconds = timed(partial(fit, generated(10_000_000, 1_000_000), None, given))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            show(name, "two-tower", {"NDCG@50": fitted.trials[-1][1], "GiB": peak}, seconds, fitted.settings)
            continue
        task = TASKS[name](arguments.data, arguments.validation)
        fitted, seconds = timed(partial(fit, task.log, Features.of(task.catalog) if task.catalog else None, given))
        show(name, "two-tower", task.judge(model_scorer(fitted.model, task.repeat)), seconds, fitted.settings)
        if arguments.peers:
            run_peers(name, task, TASKS[name](arguments.data, True))


def run_peers(name: str, task: Task, validation: Task) -> None:
    for method, make, grid in peers(name, task):
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        scores = [next(iter(validation.judge(make(validation, **choice)).values())) for choice in choices]
        chosen = choices[int(np.argmax(scores))]
        scorer, seconds = timed(partial(make, task, **chosen))
        show(name, method, task.judge(scorer), seconds, chosen)


if __name__ == "__main__":
    main()

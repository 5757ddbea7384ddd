"""Suggestions that need no model. Each gives (rows, k) rows of a model's keys, best first, padded with -1."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Longs
from core.corpus import Corpus
from core.search.scan import best_columns
from core.training.two_tower.bags import Bags
from core.training.two_tower.log import Log
from core.training.two_tower.popularity import popularity_of
from core.training.two_tower.scoring import item_knn
from core.vocabulary import Keys

_WINDOW = 3
_BLOCK = 1 << 21  # tokens
_CELLS = 1 << 23  # scores that are held at once


def recommended(log: Log, histories: Bags, ordered: bool, k: int, repeat: bool) -> dict[str, Longs]:
    """For each history, the recent bestsellers; and the items that most often share a line with its own."""
    left_out = histories.where(np.full(len(histories.rows), not repeat))
    leaders = np.argsort(-popularity_of(log, None).recent, kind="stable")[: k + histories.lengths.max()]
    popular = np.full((histories.size, k), -1)
    for row, (start, stop) in enumerate(pairwise(left_out.offsets.tolist())):
        own = set(left_out.rows[start:stop].tolist())
        others = [item for item in leaders[: k + len(own)].tolist() if item not in own][:k]
        popular[row, : len(others)] = others

    near = popular.copy()  # for a history of no known item
    if len(known := np.flatnonzero(histories.lengths)):
        knn = item_knn(log, histories, decay=0.0 if log.shape() in ("basket", "visits") else 1.0)
        for some in np.array_split(known, min(len(known), 1 + len(known) * log.items // _CELLS)):
            scores, barred = knn(histories.take(some), ordered), left_out.take(some)
            scores[barred.owners, barred.rows] = -np.inf
            best = best_columns(scores, k)
            best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), kind="stable"), 1)
            near[some, : best.shape[1]] = np.where(np.take_along_axis(scores, best, 1) > -np.inf, best, -1)
    return {"bestsellers": popular, "item_knn": near}


def most_popular(size: int, rows: Longs, k: int) -> Longs:
    """The k most frequent keys, which are the first rows, other than each row itself."""
    popular = np.arange(k) + (np.arange(k) >= rows[:, None])
    return np.where(popular < size, popular, -1)


def most_often_near(corpus: Corpus, keys: Keys, rows: Longs, k: int) -> Longs:
    """The keys most often within three places of each of the distinct `rows`; then, and in a tie, the most popular."""
    model_rows = keys.rows_of(corpus.vocabulary.keys)
    asked = np.full(len(keys) + 1, -1)  # row -1, an unknown key, is not asked either
    asked[rows] = np.arange(len(rows))
    shape, popular = (len(rows), len(keys)), most_popular(len(keys), rows, k)
    filler = np.nonzero(popular >= 0)
    counts = csr_array((np.full(len(filler[0]), 1e-30), (filler[0], popular[filler])), shape)  # lost in a real count
    for start in range(0, len(corpus.tokens), _BLOCK):
        block = model_rows[corpus.tokens[start : start + _BLOCK + _WINDOW]]
        lines = np.searchsorted(corpus.offsets, np.arange(start, start + len(block)), side="right")
        for distance in range(1, _WINDOW + 1):
            first = np.flatnonzero(lines[distance:][:_BLOCK] == lines[:-distance][:_BLOCK])
            given, other = block[np.append(first, first + distance)], block[np.append(first + distance, first)]
            kept = (asked[given] >= 0) & (other >= 0) & (other != given)
            counts = counts + csr_array((np.ones(kept.sum()), (asked[given[kept]], other[kept])), shape)
    cells = counts.tocoo()
    order = np.lexsort((cells.col, -cells.data, cells.row))
    row, column = cells.row[order], cells.col[order]
    rank = np.arange(len(row)) - np.searchsorted(row, row)
    best = np.full((len(rows), k), -1)
    best[row[rank < k], rank[rank < k]] = column[rank < k]
    return best

"""Suggestions that need no model. Each gives (rows, k) rows of a model's keys, best first, and never the row itself."""

import numpy as np

from core.arrays import Longs
from core.corpus import Corpus
from core.vocabulary import Keys

_WINDOW = 3
_BLOCK = 1 << 21  # tokens


def most_popular(size: int, rows: Longs, k: int) -> Longs:
    """The k most frequent keys, which are the first rows. Padded with -1."""
    popular = np.arange(k) + (np.arange(k) >= rows[:, None])
    return np.where(popular < size, popular, -1)


def most_often_near(corpus: Corpus, keys: Keys, rows: Longs, k: int) -> Longs:
    """The keys most often within three places of each of the distinct `rows`; then, and in a tie, the most popular."""
    from scipy.sparse import csr_array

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

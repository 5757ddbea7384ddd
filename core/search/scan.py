"""Exact search: score every key, a block at a time, and keep the best."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Longs
from core.search.interruption import stop_if_abandoned

Mask = NDArray[np.bool_]
Scorer = Callable[[slice, slice | Longs], Floats]
"""Given some queries and some keys, a new (queries, keys) array."""

GATHERED_SHARE = 1 / 3
"""A filter that allows fewer keys has them copied together. Copying a row costs about as much as scoring three."""

_BLOCK_QUERIES = 256
_BLOCK_SCORES = 1 << 20
_BLOCK_ROWS = 1 << 16


class Hits(NamedTuple):
    """The results of a search: (queries, k) each, best first. Short of k keys, the rest are row -1, score -inf."""

    rows: Longs
    scores: Floats


def _lengths(vectors: Floats) -> Doubles:
    # In doubles, because an imported vector's squares may be out of float32's range.
    lengths: Doubles = np.sqrt(np.einsum("...d,...d->...", vectors, vectors, dtype=np.float64))
    return lengths


def inverse_lengths(vectors: Floats) -> Floats:
    """1 / length for each row, or 0 for one that has no direction."""
    with np.errstate(all="ignore"):
        inverse: Floats = 1 / np.sqrt(np.vecdot(vectors, vectors))
    if len(extreme := np.flatnonzero(~((inverse > 1e-15) & (inverse < 1e15)))):
        lengths = _lengths(vectors[extreme])
        inverse[extreme] = np.divide(1, lengths, out=np.zeros(len(extreme)), where=lengths > 1e-37)
    return inverse


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length 1. A zero vector stays zero."""
    directions: Floats = np.divide(vectors, _lengths(vectors)[..., None] + 1e-300, np.empty(vectors.shape, np.float32))
    return directions


def best_columns(scores: Floats, k: int) -> Longs:
    """The columns of each row's k greatest scores, in no order: (rows, min(k, columns))."""
    count, width = scores.shape
    if width <= k:
        return np.tile(np.arange(width), (count, 1))
    if k == 1:
        return np.asarray(scores.argmax(axis=1, keepdims=True))
    depth = int((width / k) ** 0.5)
    if depth < 8 or scores.size < 20_000:
        return scores.argpartition(-k)[:, -k:]
    # Fold each row into `stride` piles. The k best scores lie in the k piles with the greatest maxima, and taking
    # maxima is many times faster than partitioning.
    stride, row = width // depth, np.arange(count)[:, None]
    piles = best_columns(scores[:, : depth * stride].reshape(count, depth, stride).max(axis=1), k)
    piled = (piles[:, :, None] + stride * np.arange(depth)).reshape(count, -1)
    columns = np.hstack([piled, np.broadcast_to(np.arange(depth * stride, width), (count, width % depth))])
    return columns[row, best_columns(scores[row, columns], k)]


def best_of(rows: Longs, scores: Floats, k: int) -> Hits:
    """Each query's k best candidates, in order. Of equal scores, the lower row comes first."""
    query = np.arange(len(rows))[:, None]
    if rows.shape[1] > k:
        columns = best_columns(scores, k)
        rows, scores = rows[query, columns], scores[query, columns]
    elif missing := k - rows.shape[1]:
        rows = np.hstack([rows, np.full((len(rows), missing), -1)])
        scores = np.hstack([scores, np.full((len(rows), missing), -np.inf, np.float32)])
    order = np.lexsort((rows, -scores))
    hits = Hits(rows[query, order], scores[query, order])
    hits.rows[hits.scores == -np.inf] = -1
    return hits


def scan(
    score: Scorer,
    count: int,
    size: int,
    k: int,
    exclude: Longs | None = None,
    allowed: Mask | None = None,
    *,
    repeatable: bool = True,
) -> Hits:
    """The k best of `size` keys for each of `count` queries, in bounded memory.

    `exclude` is (count, m): rows that a query must not return, padded with -1. `allowed` is (size,), for all queries.
    BLAS rounds differently for each shape of block. With `repeatable`, each query's best are scored again on their
    own, so that a query gets the very same scores in any batch.
    """
    gathered = (
        np.flatnonzero(allowed) if allowed is not None and np.count_nonzero(allowed) < size * GATHERED_SHARE else None
    )
    keys = np.arange(size) if gathered is None else gathered
    if not count or not len(keys):
        return best_of(np.empty((count, 0), np.int64), np.empty((count, 0), np.float32), k)
    width = min(_BLOCK_ROWS, _BLOCK_SCORES // min(count, _BLOCK_QUERIES))

    def scores_in(queries: slice, block: slice) -> Floats:
        stop_if_abandoned()
        rows = keys[block]
        scores = score(queries, block if gathered is None else rows)
        if allowed is not None and gathered is None:
            scores += np.where(allowed[block], np.float32(0), np.float32(-np.inf))
        if exclude is not None:
            places = np.minimum(rows.searchsorted(exclude[queries]), len(rows) - 1)
            within = rows[places] == exclude[queries]
            scores[within.nonzero()[0], places[within]] = -np.inf
        return scores

    def best_in(scores: Floats, block: slice) -> Hits:
        columns = best_columns(scores, k)
        return Hits(keys[block][columns], scores[np.arange(len(scores))[:, None], columns])

    def best_for(queries: slice) -> Hits:
        hits = best_in(scores_in(queries, block := slice(0, width)), block)
        hits = best_of(*hits, k) if len(keys) > width else hits
        for start in range(width, len(keys), width):
            scores = scores_in(queries, block := slice(start, start + width))
            # After the first few blocks, most hold nothing for most queries.
            if len(gaining := np.flatnonzero(scores.max(axis=1) > hits.scores[:, -1])):
                so_far = Hits(hits.rows[gaining], hits.scores[gaining])
                found = best_in(scores if len(gaining) == len(scores) else scores[gaining], block)
                hits.rows[gaining], hits.scores[gaining] = best_of(*joined([so_far, found], axis=1), k)
        return hits

    hits = joined([best_for(slice(first, first + _BLOCK_QUERIES)) for first in range(0, count, _BLOCK_QUERIES)])
    for query, (rows, scores) in enumerate(zip(*hits, strict=True)) if repeatable else ():
        stop_if_abandoned()
        rows[:] = found = np.sort(np.where(scores > -np.inf, rows, -1))
        scores[:] = -np.inf
        scores[found >= 0] = score(slice(query, query + 1), found[found >= 0])[0]
    return best_of(*hits, k)


def joined(parts: Sequence[Hits], axis: int = 0) -> Hits:
    if len(parts) == 1:
        return parts[0]
    return Hits(
        np.concatenate([part.rows for part in parts], axis), np.concatenate([part.scores for part in parts], axis)
    )


def cosines(queries: Floats, vectors: Floats, scales: Floats) -> Floats:
    """(queries, vectors) for unit queries, given the vectors' `inverse_lengths`."""
    if len(queries) > vectors.shape[1]:  # scale whichever is smaller
        return queries @ (vectors * scales[:, None]).T
    few = 1 < len(queries) <= 4  # for so few, BLAS spends most of its time repacking the vectors
    scores: Floats = np.vecdot(vectors[:, None], queries).T.copy() if few else queries @ vectors.T
    scores *= scales
    return scores


def with_direction(scales: Floats, allowed: Mask | None) -> Mask | None:
    """Narrow `allowed` so that a zero vector is never a result."""
    if scales.min(initial=1) > 0:
        return allowed
    return scales > 0 if allowed is None else allowed & (scales > 0)


def nearest(
    vectors: Floats,
    queries: Floats,
    k: int,
    exclude: Longs | None = None,
    allowed: Mask | None = None,
    scales: Floats | None = None,
    repeatable: bool = False,
) -> Hits:
    """The k rows with the greatest cosine to each query. Neither side need be of unit length.

    `scales` are the vectors' `inverse_lengths`, for a caller who has them at hand.
    """
    known = inverse_lengths(vectors) if scales is None else scales
    directions = unit(queries)

    def score(some: slice, keys: slice | Longs) -> Floats:
        return cosines(directions[some], vectors[keys], known[keys])

    return scan(score, len(queries), len(vectors), k, exclude, with_direction(known, allowed), repeatable=repeatable)

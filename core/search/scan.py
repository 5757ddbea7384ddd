"""Exact search: score every key, a block at a time, and keep the best."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Doubles, Floats, Longs

Mask = NDArray[np.bool_]

_BLOCK_QUERIES = 256
_BLOCK_SCORES = 1 << 21
_BLOCK_ROWS = 1 << 16


class Hits(NamedTuple):
    """(queries, k) each, best first. Where fewer than k keys qualify, the rest are row -1 with score -inf."""

    rows: Longs
    scores: Floats


def _lengths(vectors: Floats) -> Doubles:
    # In doubles, because an imported vector's squares may be out of float32's range.
    lengths: Doubles = np.sqrt(np.einsum("...d,...d->...", vectors, vectors, dtype=np.float64))
    return lengths


def inverse_lengths(vectors: Floats) -> Floats:
    """1 / length, or 0 for a vector that has no direction."""
    lengths = _lengths(vectors)
    inverse: Floats = np.divide(1, lengths, out=np.zeros(lengths.shape, np.float32), where=lengths > 1e-37)
    return inverse


def unit(vectors: Floats) -> Floats:
    """Scale along the last axis to length 1. A zero vector stays zero."""
    directions: Floats = np.divide(vectors, _lengths(vectors)[..., None] + 1e-300, np.empty(vectors.shape, np.float32))
    return directions


def best_columns(scores: Floats, k: int) -> Longs:
    """The columns of each row's k greatest scores, in no order: (rows, min(k, columns))."""
    count, width = scores.shape
    if width <= k:
        return np.broadcast_to(np.arange(width), scores.shape)
    if k == 1:
        return np.asarray(scores.argmax(axis=1, keepdims=True))
    depth = int((width / k) ** 0.5)
    if depth < 8:
        return np.argpartition(scores, -k, axis=1)[:, -k:]
    # Fold each row into `stride` piles. The k best scores lie in the k piles with the greatest maxima, and taking
    # maxima is many times faster than partitioning.
    stride = width // depth
    piles = best_columns(scores[:, : depth * stride].reshape(count, depth, stride).max(axis=1), k)
    piled = (piles[:, :, None] + stride * np.arange(depth)).reshape(count, -1)
    columns = np.hstack([piled, np.broadcast_to(np.arange(depth * stride, width), (count, width % depth))])
    return np.take_along_axis(columns, best_columns(np.take_along_axis(scores, columns, axis=1), k), axis=1)


def best_of(rows: Longs, scores: Floats, k: int) -> Hits:
    """Each query's k best candidates, in order. Of equal scores, the lower row comes first."""
    query = np.arange(len(rows))[:, None]
    columns = best_columns(scores, k)
    rows, scores = rows[query, columns], scores[query, columns]
    order = np.lexsort((rows, -scores), axis=1)
    hits = Hits(np.full((len(rows), k), -1), np.full((len(rows), k), -np.inf, np.float32))
    hits.scores[:, : order.shape[1]] = scores[query, order]
    hits.rows[:, : order.shape[1]] = rows[query, order]
    hits.rows[hits.scores == -np.inf] = -1
    return hits


def scan(
    score: Callable[[slice, slice | Longs], Floats],
    count: int,
    size: int,
    k: int,
    exclude: Longs | None = None,
    allowed: Mask | None = None,
    *,
    whole_rows: bool = False,
) -> Hits:
    """The k best of `size` keys for each of `count` queries, in bounded memory.

    score(queries, keys) gives a new (queries, keys) array. `exclude` is (count, m): rows that a query must not
    return, padded with -1. `allowed` is (size,), for all queries. With `whole_rows`, every call scores all keys.
    """
    height = min(count, max(1, _BLOCK_SCORES // size) if whole_rows else _BLOCK_QUERIES) or 1
    width = size if whole_rows else min(_BLOCK_ROWS, _BLOCK_SCORES // height)
    # Copying a row costs about as much as scoring three, so only a minority is worth gathering.
    gather = allowed is not None and not whole_rows and np.count_nonzero(allowed) < size / 3
    keys = np.flatnonzero(allowed) if gather and allowed is not None else np.arange(size)
    hits = best_of(np.empty((count, 0), np.int64), np.empty((count, 0), np.float32), k)
    for first in range(0, count if len(keys) else 0, height):
        queries = slice(first, first + height)
        found_rows, found_scores = [], []
        for start in range(0, len(keys), width):
            block = slice(start, start + width)
            rows = keys[block]
            scores = score(queries, rows if gather else block)
            if allowed is not None and not gather:
                scores += np.where(allowed[block], np.float32(0), np.float32(-np.inf))
            if exclude is not None:
                places = np.searchsorted(rows, exclude[queries]).clip(max=len(rows) - 1)
                query, which = np.nonzero(rows[places] == exclude[queries])
                scores[query, places[query, which]] = -np.inf
            columns = best_columns(scores, k)
            found_rows.append(rows[columns])
            found_scores.append(np.take_along_axis(scores, columns, axis=1))
        hits.rows[queries], hits.scores[queries] = best_of(np.hstack(found_rows), np.hstack(found_scores), k)
    return hits


def cosines(queries: Floats, vectors: Floats, scales: Floats) -> Floats:
    """(queries, vectors) for unit queries, given the vectors' `inverse_lengths`."""
    if len(queries) > vectors.shape[1]:  # scale whichever is smaller
        return queries @ (vectors * scales[:, None]).T
    scores: Floats = queries @ vectors.T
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
) -> Hits:
    """The k rows with the greatest cosine to each query. Neither side need be of unit length.

    `scales` are the vectors' `inverse_lengths`, for a caller who has them at hand.
    """
    known = inverse_lengths(vectors) if scales is None else scales
    directions = unit(queries)

    def score(some: slice, keys: slice | Longs) -> Floats:
        return cosines(directions[some], vectors[keys], known[keys])

    return scan(score, len(queries), len(vectors), k, exclude, with_direction(known, allowed))

"""Every key's nearest neighbours, as a Parquet table of key, rank, neighbor and score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from core.arrays import Longs
from core.formats.base import Export, Leading, Writer
from core.formats.parquet import MEDIA_TYPE, key_column, streamed
from core.search.filters import frequent_keys
from core.search.scan import Hits, Mask
from core.version import Version

_GROUP_PAIRS = 1 << 15


class Neighbors(Leading):
    """The options of an export that searches for each key's neighbours."""

    k: int = Field(10, ge=1, le=1000)
    """The most neighbours for each key."""
    min_score: float = Field(-1, ge=-1, le=1)
    """The least cosine."""
    min_count: int | None = Field(None, ge=1, le=2**62)
    """Leave rarer keys out, on both sides."""
    exact: bool = False
    """Scan every key instead of searching the index."""


class Graph:
    """Neighbours among the keys that the options admit."""

    def __init__(self, version: Version, options: Neighbors) -> None:
        self.version, self.options = version, options
        embedding = version.embedding
        admitted: Mask = np.arange(len(embedding)) < options.size(embedding)
        if options.min_count:
            admitted &= frequent_keys(embedding, options.min_count)
        self.rows = np.flatnonzero(admitted)
        self._allowed = None if admitted.all() else admitted
        # The index would read every code to find a minority, which for many queries is far slower than a product.
        self._exact = options.exact or len(self.rows) <= len(admitted) / 2

    def batches(self, step: int) -> list[Longs]:
        """At least one, though it may be empty."""
        return [self.rows[start : start + step] for start in range(0, len(self.rows) or 1, step)]

    def near(self, rows: Longs) -> Hits:
        """Row -1 stands for no neighbour, or for one below `min_score`."""
        rare_last = self.options.min_count is None
        hits = self.version.neighbors_of_rows(rows, self.options.k, self._allowed, self._exact, rare_last)
        hits.rows[hits.scores.clip(-1, 1) < self.options.min_score] = -1
        return hits


def write(export: Export, options: Neighbors) -> Iterator[bytes]:
    import pyarrow as pa

    graph, keys = Graph(export.version, options), key_column(export.version.embedding.keys)

    def table(rows: Longs) -> Any:
        hits = graph.near(rows)
        query, place = np.nonzero(hits.rows >= 0)
        return pa.table(
            {
                "key": keys.take(rows[query]),
                "rank": (place + 1).astype(np.int32),
                "neighbor": keys.take(hits.rows[query, place]),
                "score": hits.scores[query, place],
            }
        )

    return streamed(map(table, graph.batches(min(2048, _GROUP_PAIRS // options.k))))


WRITER = Writer(write, "neighbors.parquet", MEDIA_TYPE, Neighbors)

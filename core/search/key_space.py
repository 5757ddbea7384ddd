"""All the keys that queries can name and return: a version's own, and those that were added after training."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.search.added_keys import NO_ADDED_KEYS, AddedKeys
from core.search.attributes import Attributes
from core.search.filters import frequent_keys
from core.search.index import VectorIndex
from core.search.interruption import stop_if_abandoned
from core.search.queries import RankingOptions
from core.search.scan import Hits, Mask, best_of, joined, nearest
from core.search.search_params import QueryKind

_BLOCK_ROWS = 100
_DEEPER = 4
_FEWEST_EVENTS = 5  # with fewer, an item's vector is mostly chance


@dataclass(frozen=True, eq=False)
class KeySpace:
    """Added keys have the rows after the version's. Never changed, so a batch keeps the one that it began with."""

    embedding: Embedding
    index: VectorIndex
    attributes: Attributes
    added: AddedKeys = field(default=NO_ADDED_KEYS)

    def __len__(self) -> int:
        return self.trained + len(self.added)

    @cached_property
    def trained(self) -> int:
        """How many rows are the version's own."""
        return len(self.embedding)

    def row(self, key: str) -> int | None:
        if (row := self.embedding.row(key)) is None and (place := self.added.places.get(key)) is not None:
            return self.trained + place
        return row

    def known_rows(self, keys: Iterable[str]) -> list[int]:
        """The distinct rows of those keys that have one."""
        rows = set()
        for key in keys:
            stop_if_abandoned()
            if (row := self.row(key)) is not None:
                rows.add(row)
        return list(rows)

    def keys(self, rows: Iterable[int]) -> list[str]:
        own, added, trained = self.embedding.keys, self.added.keys, self.trained
        return [own[row] if row < trained else added[row - trained] for row in rows]

    def vector(self, row: int) -> Floats:
        vector: Floats = self.embedding.vectors[row] if row < self.trained else self.added.vectors[row - self.trained]
        return vector

    def attributes_of(self, rows: list[int], names: Sequence[str]) -> Iterator[dict[str, Any]]:
        """They may be long, so they are read as needed."""
        for start in range(0, len(rows), _BLOCK_ROWS):
            yield from self.attributes.of_rows(rows[start : start + _BLOCK_ROWS], names)

    def allowed(self, options: RankingOptions) -> Mask | None:
        """The rows that pass a batch's filters. None if it has none."""
        if not options.filtered:
            return None
        allowed = np.full(len(self), options.among is None)
        allowed[self.known_rows(options.among or ())] = True
        allowed[self.known_rows(options.exclude)] = False
        if options.min_count:
            allowed[: self.trained] &= frequent_keys(self.embedding, options.min_count)
            allowed[self.trained :] = False
        if options.where:
            allowed &= self.attributes.matching(options.where)
        return allowed

    def own(self, allowed: Mask | None) -> Mask | None:
        """The part of a mask that is about the version's own rows."""
        return None if allowed is None else allowed[: self.trained]

    def kind(self, wanted: QueryKind) -> QueryKind | None:
        """That kind of query, if the index was calibrated on it."""
        return wanted if wanted in self.index.info.recall else None

    def nearest(
        self, points: Floats, k: int, exclude: Longs, allowed: Mask | None, exact: bool, kind: QueryKind | None
    ) -> Hits:
        """As `VectorIndex.search`. Added keys are few, and are scanned."""
        hits = self.index.search(points, k, exclude, self.own(allowed), exact, kind)
        if not (added := self.added):
            return hits
        among = None if allowed is None else allowed[self.trained :]
        rows, scores = nearest(added.vectors, points, k, exclude - self.trained, among, added.scales, repeatable=True)
        return best_of(*joined([hits, Hits(rows + self.trained, scores)], axis=1), k)

    @cached_property
    def established(self) -> Mask | None:
        """Of a model of events, all rows but those of items with only a few events. None if that is every row, or none.

        An item with no event has its vector from its features, and is established.
        """
        reader, counts = self.embedding.reader, self.embedding.counts
        if reader is None or reader.events is None or counts is None:
            return None
        rare = (counts > 0) & (counts < _FEWEST_EVENTS)
        if not rare.any() or counts.max() < _FEWEST_EVENTS:
            return None
        return np.concatenate([~rare, np.ones(len(self.added), np.bool_)])

    @cached_property
    def is_mostly_rare(self) -> bool:
        return self.established is not None and int(np.count_nonzero(self.established)) <= len(self) / 2

    def substitutes(
        self, points: Floats, k: int, exclude: Longs, allowed: Mask | None, exact: bool, kind: QueryKind | None
    ) -> Hits:
        """As `nearest`, but keys that are not `established` only fill the places that are left."""
        if (established := self.established) is None:
            return self.nearest(points, k, exclude, allowed, exact, kind)
        if allowed is None and not exact and self.is_mostly_rare and self.index.serves(_DEEPER * k, self.trained):
            # The index would read every code to find a minority, but an established item mostly lies among others.
            rows, scores = self.nearest(points, _DEEPER * k, exclude, None, exact, kind)
            hits = best_of(rows, np.where(established[rows], scores, -np.inf), k)
            if (far := hits.rows[:, -1] < 0).any():
                hits.rows[far], hits.scores[far] = self.nearest(points[far], k, exclude[far], established, exact, kind)
        else:
            wanted = established if allowed is None else allowed & established
            hits = self.nearest(points, k, exclude, wanted, exact, kind)
        if len(short := np.flatnonzero(hits.rows[:, -1] < 0)):
            others = ~established if allowed is None else allowed & ~established
            rare = self.nearest(points[short], k, exclude[short], others, exact, kind)
            for query, rows, scores in zip(short, *rare, strict=True):
                found = np.count_nonzero(hits.rows[query] >= 0)
                hits.rows[query, found:], hits.scores[query, found:] = rows[: k - found], scores[: k - found]
        return hits

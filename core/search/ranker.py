"""What all questions whose answer is a ranked list of keys have in common. A new kind is a subclass of `Ranker`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.errors import EmbedloomError, Invalid
from core.search.filters import unknown_attributes
from core.search.interruption import stop_if_abandoned
from core.search.key_space import KeySpace
from core.search.queries import RankingOptions, RankingQuery
from core.search.results import Notes, Ranking
from core.search.scan import Hits, Mask
from core.search.search_params import QueryKind

Query = TypeVar("Query", bound=RankingQuery)
Options = TypeVar("Options", bound=RankingOptions)

_CHUNK_LOAD = 1 << 17  # results, words, and vectors' numbers by the 16: all that a chunk of queries keeps in memory


class Probe(NamedTuple):
    """A query that is ready to be searched for."""

    query: RankingQuery
    point: Floats
    kind: QueryKind | None
    """What it is to the index."""
    excluded: list[int]
    """Rows that the search leaves out. -1 stands for none."""
    notes: Notes
    repeats: tuple[Ids, Floats] | None = None
    """Excluded rows that may be results after all, with scores of their own."""


@dataclass(eq=False)
class Ranker(ABC, Generic[Query, Options]):
    """Answers one batch, with its filters, `include`, errors in place and bounded memory."""

    space: KeySpace
    options: Options

    @abstractmethod
    def probes(self, queries: Iterable[Query]) -> Iterator[Probe | EmbedloomError]:
        """For each query what is searched for, or why it has no answer."""

    @abstractmethod
    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        """The best keys for probes of one kind. `exclude` and `allowed` are as in `scan.scan`."""

    def excluded_by(self, query: RankingQuery) -> list[int]:
        """The rows of a query's own `exclude`. It may be its own options, whose filters are applied already."""
        return self.space.known_rows(query.exclude) if query.exclude is not self.options.exclude else []

    def rank(self, queries: Iterable[Query]) -> Iterator[Ranking | EmbedloomError]:
        return self.rank_probes(self.probes(queries))

    def rank_probes(self, probes: Iterable[Probe | EmbedloomError]) -> Iterator[Ranking | EmbedloomError]:
        allowed = self.space.allowed(self.options)
        k = min(self.options.k, len(self.space))
        chunk: list[Probe | EmbedloomError] = []
        load = 0
        for probe in probes:
            stop_if_abandoned()
            chunk.append(probe)
            load += k
            if isinstance(probe, Probe):
                words = len(probe.excluded) + len(probe.notes.unknown) + len(probe.notes.composed)
                load += words + probe.point.size // 16
            if load >= _CHUNK_LOAD:
                yield from self._rank_chunk(chunk, k, allowed)
                chunk, load = [], 0
        yield from self._rank_chunk(chunk, k, allowed)

    def _rank_chunk(
        self, chunk: list[Probe | EmbedloomError], k: int, allowed: Mask | None
    ) -> list[Ranking | EmbedloomError]:
        outcomes: dict[int, Ranking | EmbedloomError] = {}
        # Only queries that take the same effort are searched together, so none changes what another finds.
        groups: dict[tuple[object, ...], dict[int, Probe]] = defaultdict(dict)
        for place, probe in enumerate(chunk):
            if isinstance(probe, Probe):
                groups[probe.kind, probe.notes.fallback, len(probe.excluded), repr(probe.query.where)][place] = probe
            else:
                outcomes[place] = probe
        for group in groups.values():
            try:
                outcomes.update(zip(group, self._rank_group(list(group.values()), k, allowed), strict=True))
            except Invalid as error:  # their `where` does not suit the attributes
                outcomes.update(dict.fromkeys(group, error.with_traceback(None)))
        return [outcomes[place] for place in range(len(chunk))]

    def _rank_group(self, group: list[Probe], k: int, allowed: Mask | None) -> list[Ranking]:
        stop_if_abandoned()
        if (where := group[0].query.where) and where is not self.options.where:
            matching = self.space.attributes.matching(where)
            allowed = matching if allowed is None else allowed & matching
            for probe in group:
                probe.notes.unknown_attributes = unknown_attributes(self.space.attributes, where)
        points = np.array([probe.point for probe in group])
        hits = self.search(group, points, k, np.array([probe.excluded for probe in group], np.int64), allowed)
        if self.options.min_score is not None and not group[0].notes.fallback:  # whose scores are on another scale
            hits.rows[hits.scores < self.options.min_score] = -1
        rankings = []
        for probe, rows, scores in zip(group, hits.rows.tolist(), hits.scores, strict=True):
            stop_if_abandoned()
            if -1 in rows:
                rows, scores = [row for row in rows if row >= 0], scores[np.array(rows) >= 0]
            attributes = self.space.attributes_of(rows, self.options.include) if self.options.include else None
            rankings.append(Ranking(self.space.keys(rows), scores, probe.notes, attributes, rows))
        return rankings

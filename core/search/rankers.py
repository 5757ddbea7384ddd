"""The questions whose answer is a ranked list of keys. A new kind is a subclass of `Ranker`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid
from core.search import analogy
from core.search.attributes import Attributes, Where
from core.search.contexts import Contexts
from core.search.filters import allowed_keys, known_rows, unknown_attributes
from core.search.index import VectorIndex
from core.search.interruption import stop_if_abandoned
from core.search.lookup import Lookup, no_direction
from core.search.queries import (
    AnalogyOptions,
    AnalogyQuery,
    ContextsQuery,
    NeighborsOptions,
    NeighborsQuery,
    RankingOptions,
    RankingQuery,
    as_tuple,
)
from core.search.results import Notes, Ranking
from core.search.scan import Hits, Mask, unit
from core.search.search_params import QueryKind
from core.search.texts import Pooler

Query = TypeVar("Query", bound=RankingQuery)
Options = TypeVar("Options", bound=RankingOptions)

_CHUNK_LOAD = 1 << 17  # results, words, and vectors' numbers by the 16: all that a chunk of queries keeps in memory
_BLOCK_TERMS = 256
_BLOCK_RESULTS = 100


class _Encoded(NamedTuple):
    """A query that is ready to be searched for."""

    point: Floats
    kind: QueryKind | None
    excluded: list[int]
    where: Where | None
    notes: Notes


@dataclass(eq=False)
class Ranker(ABC, Generic[Query, Options]):
    """Answers one batch. Filters, `include`, errors in place and bounded memory are common to every kind of query."""

    embedding: Embedding
    attributes: Attributes
    options: Options

    @abstractmethod
    def encode(self, query: Query, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        """What is searched for, and the kind of query that it is to the index."""

    @abstractmethod
    def search(self, points: Floats, kind: QueryKind | None, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        """The best keys for each of some encoded queries. `exclude` and `allowed` are as in `scan.scan`."""

    def rank(self, queries: Iterable[Query]) -> Iterator[Ranking | EmbedloomError]:
        allowed = allowed_keys(self.embedding, self.attributes, self.options)
        k = min(self.options.k, len(self.embedding))
        chunk: list[_Encoded | EmbedloomError] = []
        load = 0
        for query in queries:
            stop_if_abandoned()
            load += k
            try:
                chunk.append(encoded := self._encoded(query))
            except EmbedloomError as error:
                chunk.append(error.with_traceback(None))
            else:
                words = len(encoded.excluded) + len(encoded.notes.unknown) + len(encoded.notes.composed)
                load += words + encoded.point.size // 16
            if load >= _CHUNK_LOAD:
                yield from self._rank_chunk(chunk, k, allowed)
                chunk, load = [], 0
        yield from self._rank_chunk(chunk, k, allowed)

    def _encoded(self, query: Query) -> _Encoded:
        lookup = Lookup(self.embedding)
        point, kind = self.encode(query, lookup)
        # A query may be its own options, whose filters are applied already.
        if query.exclude and query.exclude is not self.options.exclude:
            lookup.rows += known_rows(self.embedding, query.exclude)
        if where := None if query.where is self.options.where else query.where:
            lookup.notes.unknown_attributes = unknown_attributes(self.attributes, where)
        return _Encoded(point, kind, lookup.rows, where, lookup.notes)

    def _rank_chunk(
        self, chunk: list[_Encoded | EmbedloomError], k: int, allowed: Mask | None
    ) -> list[Ranking | EmbedloomError]:
        outcomes: dict[int, Ranking | EmbedloomError] = {}
        # Only queries that take the same effort are searched together, so none changes what another finds.
        groups: dict[tuple[QueryKind | None, int, str], dict[int, _Encoded]] = defaultdict(dict)
        for place, query in enumerate(chunk):
            if isinstance(query, EmbedloomError):
                outcomes[place] = query
            else:
                groups[query.kind, len(query.excluded), repr(query.where)][place] = query
        for group in groups.values():
            try:
                outcomes.update(zip(group, self._rank_group(list(group.values()), k, allowed), strict=True))
            except Invalid as error:  # their `where` does not suit the attributes
                outcomes.update(dict.fromkeys(group, error.with_traceback(None)))
        return [outcomes[place] for place in range(len(chunk))]

    def _rank_group(self, group: list[_Encoded], k: int, allowed: Mask | None) -> list[Ranking]:
        stop_if_abandoned()
        if where := group[0].where:
            matching = self.attributes.matching(where)
            allowed = matching if allowed is None else allowed & matching
        points = np.array([query.point for query in group])
        hits = self.search(points, group[0].kind, k, np.array([query.excluded for query in group], np.int64), allowed)
        if self.options.min_score is not None:
            hits.rows[hits.scores < self.options.min_score] = -1
        keys, include = self.embedding.keys, self.options.include
        rankings = []
        for query, rows, scores in zip(group, hits.rows.tolist(), hits.scores, strict=True):
            stop_if_abandoned()
            found = rows if rows[-1] >= 0 else rows[: rows.index(-1)]
            attributes = self._included(found) if include else None
            rankings.append(Ranking([keys[row] for row in found], scores[: len(found)], query.notes, attributes))
        return rankings

    def _included(self, rows: list[int]) -> Iterator[dict[str, Any]]:
        for start in range(0, len(rows), _BLOCK_RESULTS):
            yield from self.attributes.of_rows(rows[start : start + _BLOCK_RESULTS], self.options.include)


@dataclass(eq=False)
class NeighborRanker(Ranker[NeighborsQuery, NeighborsOptions]):
    index: VectorIndex
    pooler: Pooler

    def encode(self, query: NeighborsQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        vectors = lookup.vectors(query.key, query.sense, query.context, "sense")
        if query.vector is not None:
            if (given := len(query.vector)) != (dim := self.embedding.dim):
                message = f"The vector has {given} numbers and this version's have {dim}. Send that many."
                raise Invalid("wrong_dimension", message, dim=dim)
            vectors.append(query.vector)
        if query.text is not None:
            vectors.append(lookup.text(query.text, self.pooler).vector)
        weights = [1.0] * len(vectors)
        for sign, terms in ((1, query.positive), (-1, query.negative)):
            for term in terms:
                if isinstance(term, str):
                    vectors.append(lookup.vector(term))
                    weights.append(sign)
                else:
                    vectors.append(lookup.vector(term.key, term.sense, term.context))
                    weights.append(sign * term.weight)
        if not vectors:
            raise Invalid("invalid_query", "The query is empty. Give a key, positive, negative, vector or text.")
        total = vectors[0] if weights == [1] else _sum_of_directions(vectors, weights)
        if not np.count_nonzero(total):
            raise no_direction("The query")
        is_a_key = np.may_share_memory(total, self.embedding.vectors)  # and not a sum, text or sense
        return total, "neighbors" if is_a_key else None

    def search(self, points: Floats, kind: QueryKind | None, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        return self.index.search(points, k, exclude, allowed, self.options.exact, kind)


def _sum_of_directions(vectors: list[Floats], weights: list[float]) -> Floats:
    total = np.zeros(len(vectors[0]), np.float32)
    for start in range(0, len(vectors), _BLOCK_TERMS):
        block = slice(start, start + _BLOCK_TERMS)
        total += np.array(weights[block], np.float32) @ unit(np.array(vectors[block]))
    return total


@dataclass(eq=False)
class AnalogyRanker(Ranker[AnalogyQuery, AnalogyOptions]):
    index: VectorIndex

    def encode(self, query: AnalogyQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        vectors = []
        for key in query.a, query.b, query.c:
            vectors.append(lookup.vector(key))
            if not np.count_nonzero(vectors[-1]):
                raise no_direction(repr(key))
        return np.array(vectors), "analogies"

    def search(self, points: Floats, kind: QueryKind | None, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        if self.options.method == "mul":
            return analogy.best_by_cos_mul(self.embedding.vectors, self.index.scales, points, k, exclude, allowed)
        return self.index.search(analogy.offsets(points), k, exclude, allowed, self.options.exact, kind)


@dataclass(eq=False)
class ContextRanker(Ranker[ContextsQuery, RankingOptions]):
    contexts: Contexts

    def encode(self, query: ContextsQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        if not (found := [lookup.find(key) for key in as_tuple(query.key)]):
            raise Invalid("invalid_query", "The query is empty. Give at least one key.")
        composed = [self.contexts.composed_input(vector) for row, vector in found if row is None]
        return np.vstack([self.contexts.inputs(np.array(lookup.rows, np.int64)), *composed]).mean(axis=0), None

    def search(self, points: Floats, kind: QueryKind | None, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        return self.contexts.top(points, k, exclude, allowed)

"""The rankings whose queries are made of keys: neighbours, analogies and contexts."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Longs
from core.errors import EmbedloomError, Invalid
from core.search import analogy
from core.search.contexts import Contexts
from core.search.lookup import Lookup, no_direction, no_keys
from core.search.queries import (
    AnalogyOptions,
    AnalogyQuery,
    ContextsQuery,
    IndexOptions,
    NeighborsQuery,
    RankingOptions,
    as_tuple,
)
from core.search.ranker import Options, Probe, Query, Ranker
from core.search.scan import Hits, Mask, unit
from core.search.search_params import QueryKind
from core.search.texts import Pooler

_BLOCK_TERMS = 256


@dataclass(eq=False)
class KeyRanker(Ranker[Query, Options]):
    """Every key of a query must be known, and none of them is a result."""

    @abstractmethod
    def encode(self, query: Query, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        """What is searched for, and the kind of query that it is to the index."""

    def probes(self, queries: Iterable[Query]) -> Iterator[Probe | EmbedloomError]:
        for query in queries:
            lookup = Lookup(self.space.embedding, self.space.added)
            try:
                point, kind = self.encode(query, lookup)
            except EmbedloomError as error:
                yield error.with_traceback(None)
            else:
                yield Probe(query, point, kind, lookup.rows + self.excluded_by(query), lookup.notes)


@dataclass(eq=False)
class NeighborRanker(KeyRanker[NeighborsQuery, IndexOptions]):
    pooler: Pooler

    def encode(self, query: NeighborsQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        vectors = lookup.vectors(query.key, query.sense, query.context, "sense")
        if query.vector is not None:
            if (given := len(query.vector)) != (dim := self.space.embedding.dim):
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
        is_a_key = np.may_share_memory(total, self.space.embedding.vectors)  # and not a sum, text or sense
        return total, "neighbors" if is_a_key else None

    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        by_cosine_alone = self.options.min_count is not None or self.options.among is not None
        search = self.space.nearest if by_cosine_alone else self.space.substitutes
        return search(points, k, exclude, allowed, self.options.exact, group[0].kind)


def _sum_of_directions(vectors: list[Floats], weights: list[float]) -> Floats:
    total = np.zeros(len(vectors[0]), np.float32)
    for start in range(0, len(vectors), _BLOCK_TERMS):
        block = slice(start, start + _BLOCK_TERMS)
        total += np.array(weights[block], np.float32) @ unit(np.array(vectors[block]))
    return total


@dataclass(eq=False)
class AnalogyRanker(KeyRanker[AnalogyQuery, AnalogyOptions]):
    def encode(self, query: AnalogyQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        vectors = []
        for key in query.a, query.b, query.c:
            vectors.append(lookup.vector(key))
            if not np.count_nonzero(vectors[-1]):
                raise no_direction(repr(key))
        return np.array(vectors), "analogies"

    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        space, index = self.space, self.space.index
        if self.options.method == "mul":
            return analogy.best_by_cos_mul(index.vectors, index.scales, points, k, exclude, space.own(allowed))
        return space.nearest(analogy.offsets(points), k, exclude, allowed, self.options.exact, "analogies")


@dataclass(eq=False)
class ContextRanker(KeyRanker[ContextsQuery, RankingOptions]):
    contexts: Contexts

    def encode(self, query: ContextsQuery, lookup: Lookup) -> tuple[Floats, QueryKind | None]:
        if not (found := [lookup.find(key) for key in as_tuple(query.key)]):
            raise no_keys()
        composed = [self.contexts.composed_input(vector) for row, vector in found if row is None]
        return np.vstack([self.contexts.inputs(np.array(lookup.rows, np.int64)), *composed]).mean(axis=0), None

    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        return self.contexts.top(points, k, exclude, allowed)

"""The questions whose answer is a ranked list of keys: neighbours, analogies and contexts."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from app.routes.queries.lookup import Lookup, as_tuple, key_weights, no_direction, per_embedding, raw_vector
from app.routes.queries.requests import (
    AnalogyOptions,
    AnalogyQuery,
    ContextsQuery,
    NeighborsOptions,
    NeighborsQuery,
    RankingOptions,
)
from core.arrays import Floats, Longs
from core.errors import EmbedloomError, Invalid
from core.search import analogy
from core.search.contexts import Contexts
from core.search.effort import Kind
from core.search.scan import Hits, Mask, unit
from core.version import Version

Query = TypeVar("Query")
Outcome = dict[str, Any] | EmbedloomError
_Prepared = tuple[Floats, Kind | None]

_contexts = per_embedding(Contexts)


def neighbors(
    version: Version, options: NeighborsOptions, queries: Sequence[NeighborsQuery], allowed: Mask | None
) -> list[Outcome]:
    def direction(lookup: Lookup, query: NeighborsQuery) -> _Prepared:
        vectors = lookup.vectors(query.key, query.sense, query.context, "sense")
        if query.vector is not None:
            vectors.append(raw_vector(version.embedding, query.vector))
        if query.text is not None:
            vectors.append(lookup.text(query.text, key_weights(version.embedding, options.weighting)))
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
        total = vectors[0] if weights == [1] else np.array(weights, np.float32) @ unit(np.array(vectors))
        if not np.count_nonzero(total):
            raise no_direction("The query")
        is_a_key = np.may_share_memory(total, version.embedding.vectors)  # and not a sum, text or sense
        return total, "neighbors" if is_a_key else None

    def search(directions: Floats, k: int, own: Longs, kind: Kind | None) -> Hits:
        return version.index.search(directions, k, own, allowed, options.exact, kind)

    return _rank(version, options, queries, direction, search)


def analogies(
    version: Version, options: AnalogyOptions, queries: Sequence[AnalogyQuery], allowed: Mask | None
) -> list[Outcome]:
    def terms(lookup: Lookup, query: AnalogyQuery) -> _Prepared:
        vectors = []
        for key in query.a, query.b, query.c:
            vectors.append(lookup.vector(key))
            if not np.count_nonzero(vectors[-1]):
                raise no_direction(repr(key))
        return np.array(vectors), "analogies"

    def search(questions: Floats, k: int, own: Longs, kind: Kind | None) -> Hits:
        if options.method == "add":
            return version.index.search(analogy.offsets(questions), k, own, allowed, options.exact, kind)
        return analogy.solve(version.embedding.vectors, questions, k, "mul", own, allowed, version.index.scales)

    return _rank(version, options, queries, terms, search)


def contexts(
    version: Version, options: RankingOptions, queries: Sequence[ContextsQuery], allowed: Mask | None
) -> list[Outcome]:
    model = _contexts(version.embedding)

    def basket(lookup: Lookup, query: ContextsQuery) -> _Prepared:
        if not (found := [lookup.find(key) for key in as_tuple(query.key)]):
            raise Invalid("invalid_query", "The query is empty. Give at least one key.")
        composed = [model.composed_input(vector) for row, vector in found if row is None]
        return np.vstack([model.inputs(np.array(lookup.rows, np.int64)), *composed]).mean(axis=0), None

    return _rank(version, options, queries, basket, lambda inputs, k, own, _: model.top(inputs, k, own, allowed))


def _rank(
    version: Version,
    options: RankingOptions,
    queries: Sequence[Query],
    prepare: Callable[[Lookup, Query], _Prepared],
    search: Callable[[Floats, int, Longs, Kind | None], Hits],
) -> list[Outcome]:
    keys = version.embedding.keys
    outcomes: list[Outcome] = []
    # Only queries that take the same effort are searched together, so none changes what another finds.
    groups: dict[tuple[int, Kind | None], list[tuple[Floats, list[int], dict[str, Any]]]] = defaultdict(list)
    for query in queries:
        lookup = Lookup(version.embedding)
        try:
            prepared, kind = prepare(lookup, query)
        except EmbedloomError as error:
            outcomes.append(error.with_traceback(None))
        else:
            outcomes.append(lookup.notes)
            groups[len(lookup.rows), kind].append((prepared, lookup.rows, lookup.notes))
    least = -np.inf if options.min_score is None else options.min_score
    for (_, kind), group in groups.items():
        inputs, own, answers = zip(*group, strict=True)
        hits = search(np.array(inputs), min(options.k, len(keys)), np.array(own, np.int64), kind)
        for answer, rows, scores in zip(answers, hits.rows.tolist(), hits.scores, strict=True):
            answer["results"] = [
                {"key": keys[row], "score": score}
                for row, score in zip(rows, scores, strict=True)
                if row >= 0 and score >= least
            ]
    return outcomes

"""The model object: an embedding that answers queries. Routes, evaluations, exports and diffs all ask it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid
from core.search.attributes import Attributes
from core.search.contexts import Contexts
from core.search.embedding_texts import embed_texts
from core.search.index import VectorIndex
from core.search.interruption import stop_if_abandoned
from core.search.key_space import KeySpace
from core.search.lookup import SHOWN, Lookup, UnknownKey, no_direction
from core.search.queries import (
    AnalogyOptions,
    AnalogyQuery,
    ContextsQuery,
    NeighborsOptions,
    NeighborsQuery,
    RankingOptions,
    RecommendOptions,
    RecommendQuery,
    SearchOptions,
    SearchQuery,
    SimilarityQuery,
    VocabularyQuery,
)
from core.search.rankers import AnalogyRanker, ContextRanker, NeighborRanker
from core.search.recommending import Popular, RecommendRanker
from core.search.results import (
    Cosine,
    Disambiguation,
    KeySenses,
    KeyVector,
    Notes,
    Ranking,
    Sense,
    TextVector,
    VocabularyPage,
)
from core.search.scan import Hits, Mask, unit
from core.search.spellings import Spellings
from core.search.text_search import SearchRanker
from core.search.texts import Pooler, Weighting, equal_weights, key_weights
from core.search.vocabulary_pages import vocabulary_page
from core.senses import choice
from core.synonyms.candidates import candidates_of
from core.synonyms.pairs import Candidate
from core.training.two_tower.bags import Bags

Query = TypeVar("Query")
Result = TypeVar("Result")
Outcomes = Iterator[Result | EmbedloomError]
"""For each query of a batch, in order, its result or its error. No work is done until they are asked for, so a caller
may stream them or stop early. An error that concerns the whole batch is raised in place of the first."""


@dataclass(frozen=True, eq=False)
class Model:
    """Safe to share between threads. `core.version.open_version` gives a stored one."""

    embedding: Embedding
    index: VectorIndex

    @classmethod
    def of(cls, embedding: Embedding) -> Self:
        """A model in memory, whose searches are exact."""
        return cls(embedding, VectorIndex(embedding.vectors))

    @property
    def space(self) -> KeySpace:
        """The keys and their attributes, as of now."""
        return self._trained_space

    # Batches of queries, by key.

    def neighbors(self, queries: Iterable[NeighborsQuery], options: NeighborsOptions) -> Outcomes[Ranking]:
        """The keys with the greatest cosine to each query."""
        pooler = self.pooler(options.weighting)
        yield from NeighborRanker(self.space, options, pooler).rank(queries)

    def analogies(self, queries: Iterable[AnalogyQuery], options: AnalogyOptions) -> Outcomes[Ranking]:
        """a is to b as c is to what?"""
        yield from AnalogyRanker(self.space, options).rank(queries)

    def contexts(self, queries: Iterable[ContextsQuery], options: RankingOptions) -> Outcomes[Ranking]:
        """The keys most likely to occur with each key or basket."""
        if self.embedding.recommender:
            shared = {name: getattr(options, name) for name in RankingOptions.model_fields}
            ranker = self.recommend_ranker(RecommendOptions.model_construct(**shared))
            yield from ranker.rank_probes(ranker.probes_of(map(ranker.known_basket, queries)))
        else:
            yield from ContextRanker(self.space, options, self._contexts).rank(queries)

    def recommend(self, queries: Iterable[RecommendQuery], options: RecommendOptions) -> Outcomes[Ranking]:
        """What is likely to follow each history, or to complete each basket."""
        yield from self.recommend_ranker(options).rank(queries)

    def search(self, queries: Iterable[SearchQuery], options: SearchOptions) -> Outcomes[Ranking]:
        """The keys that fit each text."""
        yield from SearchRanker(self.space, options, self.pooler(options.weighting)).rank(queries)

    def recommend_ranker(self, options: RecommendOptions) -> RecommendRanker:
        return RecommendRanker(self.space, options, lambda: self._popular)

    def similarities(self, queries: Iterable[SimilarityQuery], weighting: Weighting = "mean") -> Outcomes[Cosine]:
        """The cosine of each query's two sides."""
        pooler = self.pooler(weighting)

        def side(name: str, of_keys: list[Floats], text: str | None, lookup: Lookup) -> Floats:
            if bool(of_keys) == (text is not None):
                raise Invalid("invalid_query", f"Give either {name}, for one or more keys, or {name}_text.")
            vector = sum(of_keys[1:], of_keys[0]) if text is None else lookup.text(text, pooler).vector
            if not np.count_nonzero(vector):
                raise no_direction(f"The side {name}")
            return vector

        def answer(query: SimilarityQuery, lookup: Lookup) -> Cosine:
            a = side("a", lookup.vectors(query.a, query.a_sense, query.a_context, "a_sense"), query.a_text, lookup)
            b = side("b", lookup.vectors(query.b, query.b_sense, query.b_context, "b_sense"), query.b_text, lookup)
            directions = unit(np.array([a, b]))
            cosine = directions[0].dot(directions[1])
            return Cosine(cosine if -1 <= cosine <= 1 else np.sign(cosine), lookup.notes)  # past ±1 by rounding

        return self._each(answer, queries)

    def vectors(self, keys: Iterable[str], normalize: bool = False) -> Outcomes[KeyVector]:
        """Each key's vector, which for an unknown word is built from subwords if the model has them."""

        def answer(key: str, lookup: Lookup) -> KeyVector:
            vector = lookup.vector(key)
            return KeyVector(key, unit(vector) if normalize else vector, lookup.notes)

        return self._each(answer, keys)

    def embed(self, texts: Iterable[str], pooler: Pooler, normalize: bool = False) -> Outcomes[TextVector]:
        """Each text's vector. `pooler` is one of this model's."""
        return embed_texts(self.embedding, texts, pooler, normalize)

    def odd_ones_out(self, sets: Iterable[Sequence[str]]) -> Outcomes[Ranking]:
        """Each set's keys by their cosine with the mean of them all, the least first."""

        def answer(keys: Sequence[str], lookup: Lookup) -> Ranking:
            if len(keys) < 3:
                message = "Of fewer than three keys, none is the odd one out. Give at least three."
                raise Invalid("invalid_query", message)
            directions = unit(np.array([lookup.vector(key) for key in keys]))
            scores = directions @ unit(directions.mean(axis=0))
            order = np.argsort(scores, kind="stable")
            return Ranking([keys[place] for place in order], scores[order], lookup.notes)

        return self._each(answer, sets)

    def _each(self, answer: Callable[[Query, Lookup], Result], queries: Iterable[Query]) -> Outcomes[Result]:
        added = self.space.added
        for query in queries:
            stop_if_abandoned()
            try:
                yield answer(query, Lookup(self.embedding, added))
            except EmbedloomError as error:
                yield error.with_traceback(None)

    # Batches by row, for callers who go through much of the vocabulary.

    def neighbors_of_rows(
        self, rows: Longs, k: int, allowed: Mask | None = None, exact: bool = False, rare_last: bool = False
    ) -> Hits:
        """Each row's nearest rows. A zero vector has none. `rare_last` is as in `KeySpace.substitutes`."""
        search = self._trained_space.substitutes if rare_last else self._trained_space.nearest
        vectors = self.embedding.vectors[rows]
        hits = Hits(np.full((len(rows), k), -1), np.full((len(rows), k), -np.inf, np.float32))
        if (directed := vectors.any(axis=1)).any():
            found = search(vectors[directed], k, rows[directed, None], allowed, exact, "neighbors")
            hits.rows[directed], hits.scores[directed] = found
        return hits

    def contexts_of_rows(self, rows: Longs, k: int) -> Hits:
        """What `contexts` finds for each row's key."""
        if self.embedding.recommender:
            return self.recommend_of_rows(Bags.singles(rows), False, k)
        return self._contexts.top(self._contexts.inputs(rows), k, rows[:, None])

    def recommend_of_rows(self, histories: Bags, ordered: bool, k: int, repeat: bool = False) -> Hits:
        """What `recommend` finds for each history or, if they are not `ordered`, each basket."""
        hits = Hits(np.full((histories.size, k), -1), np.full((histories.size, k), -np.inf, np.float32))
        lists = (histories.rows[start:stop].tolist() for start, stop in pairwise(histories.offsets.tolist()))
        rankings = self.recommend_ranker(RecommendOptions(k=k, repeat=repeat)).rank_rows(lists, ordered)
        for found, rows, scores in zip(rankings, *hits, strict=True):
            rows[: len(found.rows)], scores[: len(found.rows)] = found.rows, found.scores
        return hits

    # Single questions.

    def row_of(self, key: str) -> int:
        """Raises UnknownKey if the key has no row."""
        return Lookup(self.embedding).row(key)

    def senses(self, key: str, k: int) -> KeySenses:
        """A key's meanings, each with its k nearest keys."""
        keys, table, row = self.embedding.keys, choice.require_senses(self.embedding), self.row_of(key)
        vectors, places = choice.sense_vectors(self.embedding, row), table.of(row)
        stored = [(float(table.shares[at]), table.examples(at)) for at in range(places.start, places.stop)]
        hits = self.index.search(vectors, k, exclude=np.full((len(vectors), 1), row))
        senses = [
            Sense(share, Ranking([keys[near] for near in rows[rows >= 0]], scores[rows >= 0], Notes()), examples)
            for (share, examples), rows, scores in zip(stored or [(1.0, [])], *hits, strict=True)
        ]
        return KeySenses(keys[row], senses)

    def disambiguate(self, key: str, context: str) -> Disambiguation:
        """The sense that a key has in a text."""
        row = self.row_of(key)
        sense, probabilities = choice.disambiguate(self.embedding, row, context)
        vector = choice.sense_vector(self.embedding, row, sense)
        return Disambiguation(self.embedding.keys[row], sense, vector, probabilities)

    def vocabulary(self, query: VocabularyQuery, start: int, limit: int) -> VocabularyPage:
        """The keys that match, from the row `start` on."""
        return vocabulary_page(self.space, query, start, limit)

    def add_suggestions(self, error: UnknownKey) -> None:
        """Name the keys that are spelt most like the unknown one. It takes time in proportion to the vocabulary."""
        close = error.details["suggestions"] = self._spellings.close_to(error.details["key"].strip())
        if close:
            error.message += f" Close spellings: {', '.join(repr(key[:SHOWN]) for key in close)}."

    def pooler(
        self, weighting: Weighting = "mean", own: dict[str, float] | None = None, default: float | None = None
    ) -> Pooler:
        """For a batch of texts. A token's weight is its `own`, or else the `default`, or else by the `weighting`."""
        if default is None:
            return Pooler(
                self.embedding, partial(self._key_weights, weighting), own, plain=weighting == "mean" and not own
            )
        weights = equal_weights(self.embedding, default)
        return Pooler(self.embedding, lambda: weights, own)

    # Caches, each made at its first use.

    @cached_property
    def synonyms(self) -> list[Candidate]:
        """Every pair that this version proposes, best first."""
        return candidates_of(self.embedding)

    @cached_property
    def _trained_space(self) -> KeySpace:
        return KeySpace(self.embedding, self.index, Attributes(len(self.embedding)))

    @cached_property
    def _popular(self) -> Popular:
        return Popular.of(self.embedding)

    @cached_property
    def _contexts(self) -> Contexts:
        return Contexts(self.embedding)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.embedding.keys)

    @cached_property
    def _key_weights(self) -> Callable[[Weighting], Floats]:
        return cache(partial(key_weights, self.embedding))

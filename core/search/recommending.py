"""Recommendations for a history or a basket."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Floats, Ids, Longs
from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid
from core.search.interruption import stop_if_abandoned
from core.search.key_space import KeySpace
from core.search.lookup import UnknownKey, no_keys
from core.search.queries import ContextsQuery, RankingQuery, RecommendOptions, RecommendQuery, as_tuple
from core.search.ranker import Probe, Ranker
from core.search.results import Notes, Ranking
from core.search.scan import Hits, Mask, best_of, unit
from core.training.two_tower.bags import Bags
from core.training.two_tower.recommender import Recommender

_BLOCK_QUERIES, _BLOCK_EVENTS = 256, 50_000  # that are composed together
_FEWEST_EXCLUDED = 16

# For a version that is no recommender. Chosen on the validation parts of the retail and Beauty logs.
_DECAY = 0.7  # the event at position p from a history's end weighs p ** -decay
_POPULARITY = 0.06  # times the log of a key's count, is added to its cosine
_CANDIDATES = 40  # the nearest keys, among which popularity decides


class Popular(NamedTuple):
    """A version's rows, from the most popular lately to the least."""

    rows: Longs
    shares: Floats
    """Of recent events, in the same order."""

    @classmethod
    def of(cls, embedding: Embedding) -> Self:
        """Without times, all events are recent. Without counts, the order is that of the imported file."""
        recent = embedding.recommender.popularity.recent if embedding.recommender else embedding.recent
        weights = next(some for some in (recent, embedding.counts, np.zeros(len(embedding))) if some is not None)
        rows = np.argsort(-weights, kind="stable")
        return cls(rows, (weights[rows] / (weights.sum() or 1)).astype(np.float32))


class History(NamedTuple):
    """A query, with its keys as rows."""

    query: RankingQuery
    rows: list[int]
    ordered: bool
    unknown: tuple[str, ...] = ()


@dataclass(eq=False)
class RecommendRanker(Ranker[RecommendQuery, RecommendOptions]):
    popular: Callable[[], Popular]

    def probes(self, queries: Iterable[RecommendQuery]) -> Iterator[Probe | EmbedloomError]:
        return self.probes_of(map(self._history, queries))

    def rank_rows(self, histories: Iterable[list[int]], ordered: bool) -> Iterator[Ranking]:
        """For a caller who has rows, and no filters but the batch's."""
        plain = RankingQuery()
        for outcome in self.rank_probes(self.probes_of(History(plain, rows, ordered) for rows in histories)):
            if isinstance(outcome, EmbedloomError):
                raise outcome
            yield outcome

    def probes_of(self, histories: Iterable[History | EmbedloomError]) -> Iterator[Probe | EmbedloomError]:
        for ordered, run in groupby(histories, lambda one: one.ordered if isinstance(one, History) else None):
            if ordered is None:
                yield from (error for error in run if isinstance(error, EmbedloomError))
                continue
            for block in _blocks(one for one in run if isinstance(one, History)):
                yield from self._composed(block, ordered)

    def _history(self, query: RecommendQuery) -> History | EmbedloomError:
        if query.history and query.basket:
            return Invalid("invalid_query", "Give either a history or a basket. A history may end with a cart's keys.")
        return self._looked_up(query, query.history or query.basket, ordered=not query.basket)

    def known_basket(self, query: ContextsQuery) -> History | EmbedloomError:
        """A recommender's answer to /contexts, where every key must be known."""
        if not (keys := as_tuple(query.key)):
            return no_keys()
        basket = self._looked_up(query, keys, ordered=False)
        return UnknownKey(basket.unknown[0]) if basket.unknown else basket

    def _looked_up(self, query: RankingQuery, keys: Sequence[str], ordered: bool) -> History:
        found = {}
        for key in dict.fromkeys(keys):
            stop_if_abandoned()
            found[key] = self.space.row(key)
        unknown = tuple(key for key, row in found.items() if row is None)
        return History(query, [row for key in keys if (row := found[key]) is not None], ordered, unknown)

    def _composed(self, block: Sequence[History], ordered: bool) -> Iterator[Probe]:
        space, bags, repeat = self.space, Bags.of_lists(history.rows for history in block), self.options.repeat
        again = None
        if space.embedding.recommender:
            recommender, rows, bags = _holding(space, space.embedding.recommender, bags)
            points = recommender.query_vectors(bags, ordered)
            if repeat:
                again = recommender.repeat_scores(bags, points)
                again = again if rows is None else again._replace(rows=rows[again.rows])
        else:
            points = _sums_of_directions(space, bags, ordered)
        kind = space.kind("recommend")
        for place, (history, directed) in enumerate(zip(block, np.count_nonzero(points, axis=1).tolist(), strict=True)):
            excluded, repeats = self.excluded_by(history.query), None
            if again and directed:
                own = slice(*again.offsets[place : place + 2])
                repeats = again.rows[own], again.weights[own]
                if excluded:
                    again.weights[own][np.isin(again.rows[own], excluded)] = -np.inf
            if repeats or not repeat:
                excluded = list({*excluded, *history.rows})
            notes = Notes(unknown=history.unknown, fallback=None if directed else "popular")
            yield Probe(history.query, points[place], kind, _padded(excluded), notes, repeats)

    def search(self, group: list[Probe], points: Floats, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        space, kind, exact = self.space, group[0].kind, self.options.exact
        if group[0].notes.fallback:
            return self._most_popular(k, exclude, allowed)
        if not space.embedding.recommender and (counts := space.embedding.counts) is not None:
            rows, scores = space.nearest(points, min(len(space), max(k, _CANDIDATES)), exclude, allowed, exact, kind)
            boosts: Floats = np.log1p(counts.take(rows, mode="clip"), dtype=np.float32)
            return best_of(rows, scores + np.float32(_POPULARITY) * boosts, k)
        hits = space.nearest(points, k, exclude, allowed, exact, kind)
        return _with_repeats(hits, group, allowed) if group[0].repeats else hits

    def _most_popular(self, k: int, exclude: Longs, allowed: Mask | None) -> Hits:
        (rows, shares), space, most = self.popular(), self.space, k + exclude.shape[1]
        places = np.arange(min(most, len(rows))) if allowed is None else np.flatnonzero(allowed[rows])[:most]
        added = space.trained + np.flatnonzero(space.added.scales)
        added = added if allowed is None else added[allowed[added]]
        rows = np.concatenate([rows[places], added[:most]])
        shares = np.concatenate([shares[places], np.zeros(len(added[:most]), np.float32)])
        hits = Hits(np.full((len(exclude), k), -1), np.full((len(exclude), k), -np.inf, np.float32))
        for own, found, scores in zip(exclude, *hits, strict=True):
            kept = np.flatnonzero(~np.isin(rows, own))[:k]
            found[: len(kept)], scores[: len(kept)] = rows[kept], shares[kept]
        return hits


def _blocks(histories: Iterable[History]) -> Iterator[list[History]]:
    block: list[History] = []
    events = 0
    for history in histories:
        block.append(history)
        events += len(history.rows) + len(history.unknown)
        if len(block) == _BLOCK_QUERIES or events >= _BLOCK_EVENTS:
            yield block
            block, events = [], 0
    if block:
        yield block


def _padded(rows: list[int]) -> list[int]:
    """To a power of two, so that histories of different lengths can be searched for together."""
    return rows + [-1] * (max(_FEWEST_EXCLUDED, 1 << (len(rows) - 1).bit_length()) - len(rows))


def _gathered(own: Floats, added: Floats, rows: Ids) -> Floats:
    """Some ascending rows of two tables, of which the second follows the first."""
    later = rows[rows >= len(own)] - len(own)
    return np.concatenate([own[rows[: len(rows) - len(later)]], added[later]]) if len(later) else own[rows]


def _holding(space: KeySpace, recommender: Recommender, bags: Bags) -> tuple[Recommender, Ids | None, Bags]:
    """A recommender that has the added keys of these bags too, the row in `space` of each of its items, and the bags
    in its numbering. It has no other items, so that no table is copied whole."""
    if bags.rows.max(initial=0) < space.trained:
        return recommender, None, bags
    rows, places = np.unique(bags.rows, return_inverse=True)
    counts = np.where(rows < space.trained, recommender.popularity.counts.take(rows, mode="clip"), 0)
    few = replace(
        recommender,
        answers=_gathered(recommender.answers, space.added.vectors, rows),
        queries=_gathered(recommender.queries, space.added.queries, rows),
        popularity=replace(recommender.popularity, counts=counts),
    )
    return few, rows, bags._replace(rows=places.astype(np.int32))


def _sums_of_directions(space: KeySpace, bags: Bags, ordered: bool) -> Floats:
    """(bags, dim): the sum of each one's unit vectors, in which a history's later keys count for more."""
    if ordered:
        bags = bags._replace(weights=np.power(1 + bags.ages, -_DECAY, dtype=np.float32))
    else:
        bags = bags.where(bags.firsts())
    rows, places = np.unique(bags.rows, return_inverse=True)
    directions = unit(_gathered(space.embedding.vectors, space.added.vectors, rows))
    return bags._replace(rows=places.astype(np.int32)).sums(directions)


def _with_repeats(hits: Hits, group: list[Probe], allowed: Mask | None) -> Hits:
    repeats = [probe.repeats for probe in group if probe.repeats]
    k, most = hits.rows.shape[1], max(len(rows) for rows, _ in repeats)
    rows, scores = np.full((len(group), k + most), -1), np.full((len(group), k + most), -np.inf, np.float32)
    rows[:, :k], scores[:, :k] = hits
    for place, (own, own_scores) in enumerate(repeats):
        rows[place, k : k + len(own)], scores[place, k : k + len(own)] = own, own_scores
    if allowed is not None:
        scores[~allowed[rows]] = -np.inf
    return best_of(rows, scores, k)

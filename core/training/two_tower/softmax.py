"""A recommender trained by a sampled softmax.

    item   = shared row + side · its row as a query or as an answer + its features' rows
    query  = unit(Σ position weight · item)
    logit  = cosine(query, item) / temperature + ½ log count

The last dimension of the result holds the popularity term, so that a cosine index ranks by the whole logit.
"""

from typing import cast

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from core.arrays import Doubles, Floats
from core.progress import Tick
from core.search.scan import unit
from core.training.two_tower.bags import Bags
from core.training.two_tower.examples import BASKET, HISTORY, ItemRows, LogExamples, block_size, expected_draws
from core.training.two_tower.features import Features
from core.training.two_tower.first_rows import first_rows, hashes_of
from core.training.two_tower.log import LONGEST_HISTORY, Log
from core.training.two_tower.neighborhoods import ItemGraph
from core.training.two_tower.popularity import popularity_of, trends
from core.training.two_tower.recommender import Recommender, falling_weights
from core.training.two_tower.settings import Settings
from core.training.two_tower.start import Start
from core.training.two_tower.towers import Descent, Towers

_FIRST_LENGTH = 0.3  # of a random row
_GRAPH_LENGTH = 0.6  # of the item graph's direction, in a row that starts from it
_FIRST_DECAY = 1.0  # of the position weights, before they are learned
_POPULARITY = 0.5  # the power of an item's count in its odds
_LARGEST_BIAS = 0.6  # in cosines
_LARGE_LOG = 2_000_000  # events, from which steps are larger and so can keep more threads busy


class SoftmaxSolver:
    def __init__(self, log: Log, features: Features | None, settings: Settings, start: Start | None = None) -> None:
        self._features, self._settings, self._start = features, settings, start
        self._popularity = popularity_of(log, settings.half_life, start)
        self._new_counts = log.counts(settings.half_life)
        self._item_rows, height = _item_rows(log.items, features, settings.side)
        logs = np.log1p(self._popularity.counts)
        self._priors = _POPULARITY * (logs - np.median(logs[logs > 0]))
        descent = Descent(
            rate=settings.learning_rate,
            temperature=settings.temperature,
            dropout=settings.dropout,
            blocks=16 if len(log) > _LARGE_LOG else 4,
            threads=settings.threads,
            seed=settings.seed,
        )
        factors = falling_weights(HISTORY if settings.shape == "sequence" else 1, _FIRST_DECAY)
        graph = ItemGraph(log, settings.dim - 1, settings.seed)
        examples = LogExamples(log, settings, self._item_rows, self._priors, graph)
        directions = graph.directions
        del graph
        self._towers = Towers(examples, height, settings.dim - 1, factors, descent)
        _begin(self._towers.table[:, : settings.dim - 1], log, features, settings.side)
        self.state = self._towers.state
        if start:
            self._go_on_from(start, log.items)
        elif not settings.side or len(log) > _LARGE_LOG:
            # This halves the epochs. The graph has no direction, so where order matters it pays only if they are few.
            directions *= _GRAPH_LENGTH
            self._towers.table[: log.items] *= 0.5
            self._towers.table[: log.items] += directions

    @staticmethod
    def epoch_seconds(log: Log, features: Features | None, settings: Settings) -> float:
        draws = expected_draws(log, settings)
        if settings.shape == "sequence":
            summed = np.minimum(np.arange(len(log)) - log.lines.offsets[log.line_of], HISTORY)
        else:
            summed = np.minimum(log.lines.lengths, BASKET)
        per_item = 1 + bool(settings.side) + (len(features.items.rows) / log.items if features else 0)
        negatives = min(settings.negatives, log.items)
        examples = float(draws.sum())
        blocks = examples / block_size(examples)
        rows = per_item * (draws @ summed + examples + blocks * negatives)
        return float(6e-4 * blocks + examples * (1e-6 + 9e-11 * settings.dim * negatives) + 5e-10 * settings.dim * rows)

    @staticmethod
    def memory_needed(items: int, events: int, features: int, settings: Settings) -> int:
        """Bytes: the table and its average, a result and its making, and the log's arrays."""
        rows = 2 * (items * (3 if settings.side else 1) + features) + 4 * items
        return 4 * rows * settings.dim + 100 * events

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        return self._towers.run(start, stop, tick)

    def result(self, trend: float, decay: float) -> Recommender:
        table, settings, start = self._towers.average, self._settings, self._start
        queries, answers = (bags.sums(table) for bags in self._item_rows)  # the last dimension is still zero
        queries, answers = queries[:, : settings.dim], unit(answers[:, : settings.dim])
        reserved = np.eye(1, settings.dim, settings.dim - 1, np.float32)
        if start:
            self._keep_old_knowledge(start, queries, answers)
        logits = self._priors + trend * np.log(trends(self._popularity))
        bias = np.clip(settings.temperature * logits, -_LARGEST_BIAS, _LARGEST_BIAS).astype(np.float32)
        answers *= np.sqrt(1 - bias**2)[:, None]
        answers[:, -1] = bias
        ordered, features = settings.shape == "sequence", self._features
        model = Recommender(
            answers=answers,
            queries=np.ascontiguousarray(queries),
            position_weights=self._towers.factors if ordered else falling_weights(LONGEST_HISTORY, decay),
            reserved=reserved,
            prior=reserved[0],
            popularity=self._popularity,
            features=features,
            feature_rows=table[len(table) - len(features.names) :, : settings.dim].copy() if features else None,
            temperature=settings.temperature,
        )
        return model.rotated(start.axes) if start else model

    def _go_on_from(self, start: Start, items: int) -> None:
        """Set the rows so that the base's items have the vectors that they had."""
        table, side, base, features = self._towers.table, self._settings.side, start.base, self._features
        queries, answers = (vectors[:, :-1] for vectors in _old_vectors(start))
        answers *= np.linalg.norm(queries, axis=1, keepdims=True)
        table[start.rows] = (queries + answers) / 2
        if side:
            table[items + start.rows] = (queries - answers) / (2 * side)
            table[2 * items + start.rows] = (answers - queries) / (2 * side)
        if features:
            feature_rows = table[len(table) - len(features.names) :]
            if base.features and base.feature_rows is not None:
                old = base.features.names.rows_of(features.names)
                feature_rows[old >= 0] = base.feature_rows[old[old >= 0]] @ start.axes[:-1].T
            table[start.rows] -= _feature_bags(features).take(start.rows).sums(feature_rows)
        self.state["squares"][start.rows, 0] += base.popularity.counts  # a row that has learnt much moves little
        self.state["log_factors"][:, 0] = np.log(base.position_weights[: len(self.state["log_factors"])])

    def _keep_old_knowledge(self, start: Start, queries: Floats, answers: Floats) -> None:
        """In place, an old item keeps only the share of its change that the new events have of its count."""
        counts: Doubles = self._popularity.counts[start.rows]
        share = np.divide(self._new_counts[start.rows], counts, np.ones_like(counts), where=counts > 0)[:, None]
        old_queries, old_answers = _old_vectors(start)
        queries[start.rows] = old_queries + share * (queries[start.rows] - old_queries)
        answers[start.rows] = unit(old_answers + share * (answers[start.rows] - old_answers))


def _begin(table: Floats, log: Log, features: Features | None, side: float) -> None:
    """Fill the table with its first rows, laid out as `_item_rows` says."""
    for part in range(3 if side else 1):
        first_rows(log.hashes, part, table[part * log.items : (part + 1) * log.items])
    if features:
        first_rows(hashes_of(features.names), 3, table[len(table) - len(features.names) :])
    table *= _FIRST_LENGTH


def _old_vectors(start: Start) -> tuple[Floats, Floats]:
    """The base's queries and answers on its own axes, without popularity."""
    answers = start.base.answers @ start.axes.T
    answers[:, -1] = 0
    return start.base.queries @ start.axes.T, unit(answers)


def _feature_bags(features: Features) -> Bags:
    """Rare features weigh more, but less so than in TF-IDF."""
    return features.items._replace(weights=np.sqrt(features.items.weights)).of_unit_length()


def _item_rows(items: int, features: Features | None, side: float) -> tuple[ItemRows, int]:
    """Each item's rows, and the table's height. It holds shared rows, query sides, answer sides and features."""
    own = csr_array(eye_array(items, dtype=np.float32))
    none = cast("csr_array", csr_array((items, items), dtype=np.float32))

    def rows(*sides: csr_array) -> csr_array:
        described = [_feature_bags(features).matrix(len(features.names))] if features else []
        return csr_array(hstack([own, *(sides if side else ()), *described], format="csr"))

    sided = own * side
    as_query, as_answer = rows(sided, none), rows(none, sided)
    return ItemRows(Bags.of_matrix(as_query), Bags.of_matrix(as_answer)), as_query.shape[1]

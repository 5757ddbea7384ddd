"""A recommender that predicts each item of a line from all the others by ridge regression, as EASE does.

EASE's weights are -P[i, j] / P[j, j], where P is the inverse of C = XᵀX + ridge. Here C is approximated by factor
analysis, C ≈ WWᵀ + Ψ with Ψ diagonal, and that makes them a product of two (items, dim) matrices. With the leading
eigenvalues θ and eigenvectors V of Ψ^-½ C Ψ^-½:

    query  = Ψ^-½ V √(1 - 1/θ)
    answer = query / P[j, j], where P[j, j] = 1/Ψ - |query|²

An epoch is one round of subspace iteration on the sparse X, so no (items, items) matrix is ever dense.

Answers differ in length. To fit a cosine index, each is filled up to length 1 in reserved dimensions that no query
has. The filling is the item's leading factors, so that neighbours are alike, and alike in popularity.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array, diags_array
from threadpoolctl import threadpool_limits

from core.arrays import Floats
from core.progress import Tick
from core.search.scan import unit
from core.threads import thread_map
from core.training.two_tower.features import Features
from core.training.two_tower.log import LONGEST_HISTORY, Log
from core.training.two_tower.popularity import popularity_of, trends
from core.training.two_tower.recommender import Recommender, falling_weights, trust
from core.training.two_tower.settings import Settings
from core.training.two_tower.start import Start

_DAMPING = 0.6  # a line weighs its length ** -_DAMPING
_NEARBY, _WINDOW = 0.4, 5  # the share of C that counts only pairs this close: shoppers add alike items in a row
_OWN_RIDGE = 0.15  # of an item's count, beside the ridge that all share
_SHIFT = 0.6  # near the middle of the eigenvalues that are not wanted, which then fade fastest
_LEAST_VARIANCE = 0.1  # of C's diagonal
_PANEL = 64  # columns that a thread multiplies at once
_FEATURE_ROUNDS, _FEATURE_RIDGE = 14, 0.3


class LeastSquaresSolver:
    def __init__(self, log: Log, features: Features | None, settings: Settings, start: Start | None = None) -> None:
        self._features, self._settings, self._start = features, settings, start
        self._popularity = popularity_of(log, settings.half_life, start)
        self._reserved = min(64, max(1, settings.dim // 4))
        rank = min(settings.dim - self._reserved, log.items)
        self._lines, self._nearby = _cooccurrences(log, settings.half_life)
        self._old = np.zeros((log.items, 0), np.float32)
        own = (self._lines * self._lines).sum(axis=0) + self._nearby.diagonal()
        counts = self._popularity.counts
        self._extra = _OWN_RIDGE * own + settings.ridge * counts.sum() / np.count_nonzero(counts)
        if start:
            own += self._go_on_from(start, start.fading(log, settings.half_life))
        self._diagonal, self._extra = (own + self._extra).astype(np.float32), self._extra.astype(np.float32)
        self.state = {
            "basis": np.random.default_rng(settings.seed).standard_normal((log.items, rank), np.float32),
            "variances": self._diagonal[:, None].copy(),
            "queries": np.zeros((log.items, rank), np.float32),
            "precisions": 1 / self._diagonal[:, None],
        }

    @staticmethod
    def epoch_seconds(log: Log, features: Features | None, settings: Settings) -> float:
        return settings.dim * (1.5e-9 * len(log) + 8e-11 * settings.dim * (log.items + 3 * settings.dim))

    @staticmethod
    def memory_needed(items: int, events: int, features: int, settings: Settings) -> int:
        return 4 * (10 * items + 5 * features + 8 * settings.dim) * settings.dim + 250 * events

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        """As `Trainer.run`, but a round cannot be split: the part that ends an epoch does it all.

        The loss is the share of each item's variance that the other items do not explain.
        """
        if stop < int(start) + 1:
            return 0.0, 0.0
        basis, variances = self.state["basis"], self.state["variances"]
        scales = variances**-0.5
        span = unit((basis * scales).T).T
        image = scales * self.times_c(span * scales, tick)
        with threadpool_limits(self._settings.threads, "blas"):
            gram = span.T @ span + 1e-4 * np.eye(span.shape[1], dtype=np.float32)  # the columns may be dependent
            values, turn = eigh(span.T @ image, gram, check_finite=False)
            values, turn = np.maximum(values[::-1], 1), np.ascontiguousarray(turn[:, ::-1])
            vectors, image = span @ turn, image @ turn
        basis[:] = (image - _SHIFT * vectors) / scales
        self.state["queries"][:] = vectors * scales * np.sqrt(1 - 1 / values)
        squares = np.square(vectors, out=vectors)
        self.state["precisions"][:, 0] = np.maximum(1 - squares @ (1 - 1 / values), 1e-3) / variances[:, 0]
        explained = variances[:, 0] * (squares @ (values - 1))
        variances[:, 0] = np.maximum(self._diagonal - explained, _LEAST_VARIANCE * self._diagonal)
        return float(np.sum(1 / (self.state["precisions"][:, 0] * self._diagonal))), len(variances)

    def result(self, trend: float, decay: float) -> Recommender:
        factors, precisions, dim = self.state["queries"], self.state["precisions"], self._settings.dim
        queries, answers = np.zeros((2, len(factors), dim), np.float32)
        queries[:, : factors.shape[1]] = factors
        answers[:, : factors.shape[1]] = factors * (trends(self._popularity)[:, None] ** trend / precisions)
        lengths = np.linalg.norm(answers, axis=1, keepdims=True)
        longest = max(float(lengths.max()), 1e-30)
        answers /= longest
        answers[:, -self._reserved :] = unit(queries[:, : self._reserved]) * np.sqrt(1 - (lengths / longest) ** 2)
        model = Recommender(
            answers=answers,
            queries=queries,
            position_weights=falling_weights(LONGEST_HISTORY, decay),
            reserved=np.eye(self._reserved, dim, dim - self._reserved, np.float32),
            prior=np.zeros(dim, np.float32),
            popularity=self._popularity,
            features=self._features,
            variances=(1 / (precisions[:, 0] + np.square(factors).sum(axis=1))).astype(np.float32),
        )
        return model.rotated(self._start.axes) if self._start else model

    def times_c(self, matrix: Floats, tick: Tick) -> Floats:
        """C @ matrix"""
        product: Floats = self._extra[:, None] * matrix

        def multiply(_: int, first: int) -> None:
            panel = np.ascontiguousarray(matrix[:, first : first + _PANEL])
            product[:, first : first + _PANEL] += (
                self._lines.T @ (self._lines @ panel) + self._nearby @ panel + self._old @ (self._old.T @ panel)
            )

        with threadpool_limits(1, "blas"):
            thread_map(multiply, range(0, matrix.shape[1], _PANEL), self._settings.threads, tick)
        return product

    def _go_on_from(self, start: Start, fading: float) -> Floats:
        """Add the base's WWᵀ + Ψ, less its shared ridge, to C. Returns the diagonal of WWᵀ."""
        base = start.base
        assert base.variances is not None
        queries = base.queries @ start.axes[: -self._reserved].T
        scaled = queries * base.variances[:, None]
        shares, turn = np.linalg.eigh(queries.T @ scaled)  # 1 - 1/θ
        self._old = np.zeros((len(self._extra), len(shares)), np.float32)
        self._old[start.rows] = scaled @ turn * np.sqrt(fading / np.maximum(1 - shares, 1e-4))
        counts = base.popularity.counts
        ridge = start.settings.ridge * counts.sum() / np.count_nonzero(counts)
        self._extra[start.rows] += fading * np.maximum(base.variances - ridge, 0)
        return np.asarray(np.square(self._old).sum(axis=1))


def _cooccurrences(log: Log, half_life: float | None) -> tuple[csr_array, csr_array]:
    """X, (lines, items), and N, (items, items), where XᵀX + N has about the items' counts on its diagonal."""
    faded, first = log.faded(half_life), log.first_time
    sizes = np.bincount(log.line_of[first], minlength=log.lines.size)
    weights = faded * np.maximum(1, sizes)[log.line_of] ** -_DAMPING
    roots = np.sqrt(weights * (faded[first].sum() / weights[first].sum())).astype(np.float32)
    latest = log.lines._replace(weights=roots * np.float32(np.sqrt(1 - _NEARBY)))
    lines = latest.where(latest.lasts()).matrix(log.items)
    own = diags_array(np.bincount(log.lines.rows, roots**2, log.items).astype(np.float32))
    return lines, csr_array((log.nearby_pairs(roots, _WINDOW) + own) * np.float32(_NEARBY * np.mean(first)))


def regress_features(model: Recommender) -> Floats:
    """Feature rows whose sums best give the items' directions: ridge regression, by conjugate gradients."""
    assert model.features is not None
    features = model.features.items.matrix(len(model.features.names))
    weighted = csr_array(features.T @ diags_array(trust(model.popularity.counts)))
    residual = weighted @ unit(model.queries)
    rows, direction, square = np.zeros_like(residual), residual.copy(), np.vdot(residual, residual)
    for _ in range(_FEATURE_ROUNDS):
        if square < 1e-12:
            break
        image = weighted @ (features @ direction) + _FEATURE_RIDGE * direction
        step = square / np.vdot(direction, image)
        rows += step * direction
        residual -= step * image
        square, previous = np.vdot(residual, residual), square
        direction = residual + square / previous * direction
    return np.asarray(rows, np.float32)

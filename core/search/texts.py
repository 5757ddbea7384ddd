"""A text's vector: the weighted mean of its tokens' vectors."""

from collections import ChainMap, Counter
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.search.interruption import stop_if_abandoned

Weighting = Literal["mean", "idf", "sif"]

_SIF_SMOOTHING = 1e-3
_BLOCK_NUMBERS = 1 << 20
_REMEMBERED_TOKENS = 50_000


def key_weights(embedding: Embedding, weighting: Weighting) -> Floats:
    """(size + 1,): a weight for each key and, last, for row -1: a word that is built from subwords."""
    if weighting == "mean":
        return equal_weights(embedding, 1)
    if weighting == "idf":
        if embedding.documents is None or embedding.lines is None:
            raise missing_counts("idf weighting", "document counts")
        return idf(np.append(embedding.documents, 0), embedding.lines).astype(np.float32)
    if embedding.counts is None:
        raise missing_counts("sif weighting")
    # Arora et al. 2017: a / (a + p(key)). Their last step, which depends on the other texts of a batch, is left out.
    total = embedding.counts.sum() + (embedding.rare.counts.sum() if embedding.rare else 0)
    sif: Floats = (_SIF_SMOOTHING / (_SIF_SMOOTHING + np.append(embedding.counts, 0) / max(total, 1))).astype(
        np.float32
    )
    return sif


def equal_weights(embedding: Embedding, weight: float) -> Floats:
    return np.broadcast_to(np.float32(weight), len(embedding) + 1)


def idf(holding: Longs | Doubles, documents: int) -> Doubles:
    """Inverse document frequency, smoothed so that a token that every document holds still counts."""
    return np.log((1 + documents) / (1 + holding)) + 1


def missing_counts(feature: str, counts: str = "counts") -> Invalid:
    message = f"{feature} needs {counts}, which this imported version lacks. Leave it out, or use a trained version."
    return Invalid("missing_counts", message)


class Pooled(NamedTuple):
    """A text's vector, and what went into it."""

    vector: Floats
    """Σ w·v / Σ |w| over every occurrence of a token that has a vector. Zero if none has weight."""
    tokens: int
    """How many such occurrences there are."""
    rows: list[int]
    composed: list[str]
    unknown: list[str]


class Pooler:
    """Turns the texts of one batch into vectors, looking each distinct token up once."""

    def __init__(
        self, embedding: Embedding, weights: Callable[[], Floats], own: dict[str, float] | None, plain: bool = False
    ) -> None:
        """`weights` gives an array as `key_weights` does, if a text needs it. `own` overrides it for some tokens.

        `plain` says that the caller chose no weights, so that the model's own encoder applies, if it has one.
        """
        self.encoder = embedding.text_encoder if plain else None
        if embedding.text_encoder and not (plain or embedding.pieces):
            message = "This version has learnt how much each word counts. Leave `weighting` and any weights out."
            raise Invalid("invalid_query", message)
        self._embedding = embedding
        self._weights = weights
        self._own = ChainMap(own, _respelt(embedding, own)) if own else None
        self._seen: dict[str, tuple[int, float]] = {}

    def check(self) -> None:
        """Refuse now, and not for each text, a weighting that the model lacks the counts for."""
        self._weights()

    def pool_text(self, text: str) -> Pooled:
        if self.encoder and not self._embedding.pieces:  # its tokens are not keys
            vectors, counts = self.encoder.encode([text])
            return Pooled(vectors[0], int(counts[0]), [], [], [])
        return self.pool(Counter(self._embedding.tokenizer.tokens(text)))

    def pool(self, counts: Mapping[str, int]) -> Pooled:
        """The vector of a text that has each token so many times."""
        embedding, seen = self._embedding, self._seen
        rows, shares, composed, unknown = [], [], [], []
        composed_sum, total_weight, occurrences = np.zeros(embedding.dim), 0.0, 0
        for token, count in counts.items():
            row, weight = seen.get(token) or self._look_up(token)
            if row >= 0:
                rows.append(row)
                shares.append(weight * count)
            elif (built := embedding.compose(token)) is not None:
                composed.append(token)
                composed_sum += np.float64(weight * count) * built
            else:
                unknown.append(token)
                continue
            total_weight += abs(weight) * count
            occurrences += count
        total_weight = total_weight or 1
        vector = (composed_sum / total_weight).astype(np.float32)
        fractions = (np.array(shares) / total_weight).astype(np.float32)
        step = max(1, _BLOCK_NUMBERS // embedding.dim)
        for start in range(0, len(rows), step):
            vector += fractions[start : start + step] @ embedding.vectors.take(rows[start : start + step], axis=0)
        return Pooled(vector, occurrences, rows, composed, unknown)

    def _look_up(self, token: str) -> tuple[int, float]:
        """A token's row, or -1, and its weight."""
        stop_if_abandoned()
        row = -1 if (found := self._embedding.row(token)) is None else found
        weight: float = self._weights().item(row)
        if self._own is not None:
            weight = self._own.get(token, weight if row < 0 else self._own.get(self._embedding.keys[row], weight))
        if len(self._seen) >= _REMEMBERED_TOKENS:
            self._seen.clear()
        self._seen[token] = row, weight
        return row, weight


def _respelt(embedding: Embedding, weights: Mapping[str, float]) -> dict[str, float]:
    """Those of a caller's weights whose tokens the tokenizer spells otherwise, under its spellings."""
    respelt = {}
    for token, weight in weights.items():
        stop_if_abandoned()
        row = embedding.row(token)
        spelling = next(embedding.tokenizer.spellings(token), token) if row is None else embedding.keys[row]
        if spelling != token:
            respelt[spelling] = weight
    return respelt

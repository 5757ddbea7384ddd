"""A text's vector: the weighted mean of its tokens' vectors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.errors import Invalid

Weighting = Literal["mean", "idf", "sif"]

_SIF_SMOOTHING = 1e-3


def key_weights(embedding: Embedding, weighting: Weighting) -> Floats:
    """(size + 1,): a weight for each key and, last, for row -1: a word that is built from subwords."""
    if weighting == "mean":
        return np.ones(len(embedding) + 1, np.float32)
    if weighting == "idf":
        if embedding.documents is None or embedding.lines is None:
            raise missing_counts("idf weighting", "document counts")
        # Smoothed, so that a key on every line still counts and a corpus of one line gives the plain mean.
        idf: Floats = (np.log((1 + embedding.lines) / (1 + np.append(embedding.documents, 0))) + 1).astype(np.float32)
        return idf
    if embedding.counts is None:
        raise missing_counts("sif weighting")
    # Arora et al. 2017: a / (a + p(key)). Their last step, which depends on the other texts of a batch, is left out.
    total = embedding.counts.sum() + (embedding.rare.counts.sum() if embedding.rare else 0)
    sif: Floats = (_SIF_SMOOTHING / (_SIF_SMOOTHING + np.append(embedding.counts, 0) / max(total, 1))).astype(
        np.float32
    )
    return sif


def missing_counts(feature: str, counts: str = "counts") -> Invalid:
    message = f"{feature} needs {counts}, which this imported version lacks. Leave it out, or use a trained version."
    return Invalid("missing_counts", message)


@dataclass(frozen=True, eq=False)
class Bag:
    """The distinct tokens of one text that have a vector, and those that have none."""

    tokens: list[str]
    rows: Longs
    """-1 for a token whose vector is built from subwords."""
    repeats: Floats
    vectors: Floats
    unknown: list[str]

    @property
    def composed(self) -> list[str]:
        return [self.tokens[place] for place in np.flatnonzero(self.rows < 0)]

    def mean(self, weights: Floats) -> Floats:
        """Σ w·v / Σ |w| over every occurrence, given a weight for each of `tokens`. Zero if no token has weight."""
        shares = weights * self.repeats
        mean: Floats = shares / (np.abs(shares).sum() or 1) @ self.vectors
        return mean


def bag_of(embedding: Embedding, tokens: Iterable[str]) -> Bag:
    rows: list[int] = []
    known, repeats, unknown, composed = [], [], [], {}
    for token, count in Counter(tokens).items():
        if (row := embedding.row(token)) is None:
            if (vector := embedding.compose(token)) is None:
                unknown.append(token)
                continue
            row, composed[len(rows)] = -1, vector
        known.append(token)
        rows.append(row)
        repeats.append(count)
    found = np.array(rows, np.int64)
    vectors = embedding.vectors[found]
    for place, vector in composed.items():
        vectors[place] = vector
    return Bag(known, found, np.array(repeats, np.float32), vectors, unknown)


def text_vectors(bags: Sequence[Bag], weights: Floats) -> Floats:
    """(texts, dim), given (size + 1,) weights as from `key_weights`. A text with no known token is a zero row."""
    return np.stack([bag.mean(weights[bag.rows]) for bag in bags])

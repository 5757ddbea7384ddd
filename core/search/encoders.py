"""Models that are made for whole texts, and turn a block of them into vectors at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from core.arrays import Floats, Longs
from core.search.scan import inverse_lengths
from core.text.pieces import PieceTokenizer, TokenIds


class Encoded(NamedTuple):
    """A block of texts as vectors."""

    vectors: Floats
    """(texts, dim), with a zero row for a text that has no vector."""
    tokens: Longs
    """How many tokens went into each."""


class TextEncoder(Protocol):
    """A version's own way from texts to vectors."""

    def encode(self, texts: Sequence[str]) -> Encoded: ...


@dataclass(frozen=True, eq=False)
class PieceEncoder:
    """Model2Vec's: the mean of a text's pieces."""

    tokenizer: PieceTokenizer
    rows: Floats

    def encode(self, texts: Sequence[str]) -> Encoded:
        pieces = self.tokenizer.encode(texts)
        counts = np.diff(pieces.offsets)
        means = weighted_sums(self.rows, pieces, np.repeat(1 / np.maximum(counts, 1).astype(np.float32), counts))
        if self.tokenizer.normalize:
            means *= inverse_lengths(means)[:, None]
        return Encoded(means, counts)

    def compose(self, word: str) -> Floats | None:
        """The mean of a word's pieces, on the scale of the rows."""
        ids = self.tokenizer.encode([word]).ids
        return np.asarray(self.rows[ids].mean(axis=0)) if len(ids) else None


def weighted_sums(rows: Floats, texts: TokenIds, weights: Floats) -> Floats:
    """(texts, dim): Σ weight · rows[id] over each text's tokens. The ids are not checked. SciPy releases the GIL."""
    from scipy.sparse import csr_array

    shares = csr_array((weights, texts.ids, texts.offsets), (len(texts.offsets) - 1, len(rows)))
    return np.asarray(shares @ rows, np.float32)

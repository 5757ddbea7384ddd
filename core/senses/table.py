"""The senses that a version stores. core.senses.choice answers questions with them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Bytes, Floats, Longs
from core.search.scan import unit

_SHARPNESS = 1.5


@dataclass(frozen=True, eq=False)
class ContextSpace:
    """A context is the direction of Σ nearness · `terms`, over the tokens on both sides of a key but the key itself."""

    weights: Floats
    """(size,), from each key's idf."""
    nearness: Floats
    """The weight of a token at distance 1, 2, … as far as a context reaches."""
    mean: Floats
    whitening: Floats
    """(dim, dim). Without it, the corpus's few broadest topics would drown the directions that tell senses apart."""
    spread: float
    """The root mean square of the cosine between two random contexts: the scale for any cosine here."""

    @property
    def sharpness(self) -> float:
        """A context belongs to the sense with the greatest log(share) + sharpness · cos(context, centroid)."""
        return _SHARPNESS / self.spread

    def terms(self, vectors: Floats, rows: Longs) -> Floats:
        return (self.weights[rows, None] * (unit(vectors[rows]) - self.mean)) @ self.whitening


@dataclass(frozen=True, eq=False)
class Senses:
    """One entry for each sense, ordered by key and then by falling share. A sense's id is its place within its key."""

    rows: Longs
    """The row of each sense's key."""
    shares: Floats
    """Of the key's occurrences."""
    vectors: Floats
    """(senses, dim), in one space with the plain keys."""
    centroids: Floats
    """(senses, dim), the unit direction of each sense's contexts."""
    example_text: Bytes
    example_offsets: Longs
    """Sense i's examples are the lines of UTF-8 in example_text[example_offsets[i]:example_offsets[i + 1]]."""
    space: ContextSpace

    def of(self, row: int) -> slice:
        """Where this key's senses are. Empty for a key that the senses job left out."""
        return slice(*np.searchsorted(self.rows, [row, row + 1]).tolist())

    def examples(self, sense: int) -> list[str]:
        text = self.example_text[self.example_offsets[sense] : self.example_offsets[sense + 1]].tobytes().decode()
        return text.split("\n") if text else []

    def rotated(self, rotation: Floats) -> Self:
        # The whitening undoes the rotation, so contexts and centroids stay where they were.
        space = replace(self.space, mean=self.space.mean @ rotation, whitening=rotation.T @ self.space.whitening)
        return replace(self, vectors=self.vectors @ rotation, space=space)

"""The senses that a version stores. core.senses.choice answers questions with them."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from core.arrays import Axes, Bytes, Floats, Longs
from core.search.scan import unit

_SHARPNESS = 1.5


@dataclass(frozen=True, eq=False)
class ContextSpace:
    """A context is the direction of Σ nearness · `terms`, over the tokens on both sides of a key but the key itself."""

    weights: Annotated[Floats, Axes("keys")]
    """From each key's idf."""
    nearness: Annotated[Floats, Axes("window")]
    """The weight of a token at distance 1, 2, … up to the context window."""
    mean: Annotated[Floats, Axes("dim")]
    """The weighted mean of the corpus's unit vectors."""
    whitening: Annotated[Floats, Axes("dim", "dim")]
    """Without it, the corpus's few broadest topics would drown the directions that tell senses apart."""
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

    rows: Annotated[Longs, Axes("senses")]
    """The row of each sense's key."""
    shares: Annotated[Floats, Axes("senses")]
    """Of the key's occurrences."""
    vectors: Annotated[Floats, Axes("senses", "dim")]
    """In one space with the plain keys."""
    centroids: Annotated[Floats, Axes("senses", "dim")]
    """The unit direction of each sense's contexts."""
    example_text: Annotated[Bytes, Axes("example bytes")]
    example_offsets: Annotated[Longs, Axes("senses + 1")]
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

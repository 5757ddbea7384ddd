"""The senses that a version stores. core.senses.choice answers questions with them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Bytes, Floats, Longs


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
    context_weights: Floats
    """(size,), what each key's vector is multiplied by when it is summed into a context."""
    window: int
    """How many tokens on each side make a context."""

    def of(self, row: int) -> slice:
        """Where this key's senses are. Empty for a key that the senses job left out."""
        return slice(*np.searchsorted(self.rows, [row, row + 1]).tolist())

    def examples(self, sense: int) -> list[str]:
        text = self.example_text[self.example_offsets[sense] : self.example_offsets[sense + 1]].tobytes().decode()
        return text.split("\n") if text else []

    def rotated(self, rotation: Floats) -> Self:
        return replace(self, vectors=self.vectors @ rotation, centroids=self.centroids @ rotation)

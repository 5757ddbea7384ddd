"""The senses that a version stores."""

from dataclasses import dataclass, replace
from typing import Self

from core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Senses:
    vectors: Floats

    def rotated(self, rotation: Floats) -> Self:
        return replace(self, vectors=self.vectors @ rotation)

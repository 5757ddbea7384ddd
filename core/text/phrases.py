"""Collocations that are joined into one key."""

from dataclasses import dataclass

from core.vocabulary import Keys


@dataclass(frozen=True, eq=False)
class Phrases:
    pairs: Keys

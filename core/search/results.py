"""What a model answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from core.arrays import Floats


@dataclass(slots=True)
class Notes:
    """What became of a query's words."""

    composed: tuple[str, ...] = ()
    """Words that are not keys, whose vectors were built from subwords."""
    unknown: tuple[str, ...] = ()
    """Tokens of a text, or keys of a history, that have no vector and were left out."""
    senses: tuple[tuple[str, int], ...] = ()
    """The query's field for a sense (`sense`, `a_sense` or `b_sense`), and the id of the one that was used."""
    unknown_attributes: tuple[str, ...] = ()
    """Names in the query's own `where` that no key has."""
    fallback: Literal["popular"] | None = None
    """What was ranked by, since nothing in the query is known."""


class Ranking(NamedTuple):
    """Keys in order, with their scores."""

    keys: list[str]
    scores: Floats
    notes: Notes
    attributes: Iterator[dict[str, Any]] | None = None
    """With `include`, those of the attributes that each key has. They may be long, so they are read as needed."""
    rows: Sequence[int] = ()


class Cosine(NamedTuple):
    score: np.float32
    notes: Notes


class KeyVector(NamedTuple):
    key: str
    vector: Floats
    notes: Notes


class TextVector(NamedTuple):
    vector: Floats
    tokens: int
    """How many of the text's tokens went into it."""
    notes: Notes


class Sense(NamedTuple):
    """One meaning of a key."""

    share: float
    """Of the key's occurrences."""
    neighbors: Ranking
    examples: list[str]


class KeySenses(NamedTuple):
    key: str
    senses: list[Sense]
    """By id, which is the most common first."""


class Disambiguation(NamedTuple):
    key: str
    sense: int
    vector: Floats
    probabilities: Floats
    """Of each sense, by id."""


class VocabularyPage(NamedTuple):
    keys: list[str]
    counts: list[int] | None
    attributes: Iterator[dict[str, Any]] | None
    next: int | None
    """The row that the next page starts from."""

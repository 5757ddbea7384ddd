"""A pair of terms: as a version proposes it, and as a reviewer decides it."""

import unicodedata
from typing import Literal, NamedTuple

Kind = Literal["misspelling", "variant", "abbreviation", "inflection", "related"]
Status = Literal["candidate", "accepted", "rejected"]

LONGEST_TERM = 200  # characters
MOST_DECISIONS = 200_000  # for a model


class Candidate(NamedTuple):
    """A pair that a version proposes."""

    a: str
    b: str
    kind: Kind
    score: float
    """From 0 to 1."""
    one_way: bool = False
    """A search for `a` should also find `b`, and not the reverse."""
    helps: bool = False
    """Whether it is of a class that has been measured to improve a search without any review."""


class Decision(NamedTuple):
    """What a reviewer said of a pair. `candidate` takes back what was said before."""

    a: str
    b: str
    status: Status
    one_way: bool = False
    weight: float = 1


def folded(term: str) -> str:
    """What the spellings of a term have in common that differ only in case, spaces or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", term).casefold().split())


def identity(a: str, b: str) -> str:
    """Equal for the same two terms, in either order."""
    return "\t".join(sorted((folded(a), folded(b))))

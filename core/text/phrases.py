"""Collocations that are joined into one key."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from core.vocabulary import Keys

JOINER = "_"
_APART = "\x1f"

Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Phrases:
    """The pairs of keys that a corpus joined, pass by pass."""

    pairs: Keys
    """The number of the pass, the left key and the right key, with U+001F between them."""
    passes: int = 1

    @classmethod
    def of(cls, passes: Sequence[Iterable[Pair]]) -> Self:
        entries = (_entry(number, *pair) for number, pairs in enumerate(passes) for pair in pairs)
        return cls(Keys.of(entries), len(passes))

    def of_pass(self, number: int) -> Iterator[Pair]:
        for row in self.pairs.starting_with(f"{number}{_APART}").tolist():
            _, left, right = self.pairs[row].split(_APART, 2)
            yield left, right

    def join(self, tokens: list[str]) -> list[str]:
        """Each pass goes from left to right, and joins a token at most once."""
        for number in range(self.passes):
            joined: list[str] = []
            free = False
            for token in tokens:
                if free and _entry(number, joined[-1], token) in self.pairs:
                    joined[-1] += JOINER + token
                    free = False
                else:
                    joined.append(token)
                    free = True
            tokens = joined
        return tokens


def _entry(number: int, left: str, right: str) -> str:
    return f"{number}{_APART}{left}{_APART}{right}"

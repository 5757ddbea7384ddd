"""Text to keys, by the rules that the corpus was read with."""

from collections.abc import Iterator
from dataclasses import dataclass

from core.text.phrases import Phrases
from core.text.reader import Reader


@dataclass(frozen=True, eq=False)
class Tokenizer:
    reader: Reader | None
    """None for imported vectors, whose corpus we never saw."""
    phrases: Phrases | None

    def tokens(self, text: str) -> list[str]:
        return text.split() if self.reader and self.reader.tokenizer == "whitespace" else text.lower().split()

    def spellings(self, key: str) -> Iterator[str]:
        """What a query key may stand for if it is not found as typed, best first. Never trimmed or cut."""
        yield key.lower()

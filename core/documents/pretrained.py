"""What a text model keeps of the model that it started from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from core.arrays import Axes, Floats
from core.documents.words import LONGEST_TEXT, Numbering
from core.text.markup import strip_html
from core.text.pieces import PieceTokenizer
from core.text.tokenizer import WordTokenizer
from core.training.two_tower.bags import Bags
from core.vocabulary import Keys


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A text adds unit(Σ rows[token]) @ projection. It is stored with its version: its fields' names are a format."""

    rows: Annotated[Floats, Axes("pretrained_tokens", "pretrained_dim")]
    """Each is as long as its token is important."""
    projection: Annotated[Floats, Axes("pretrained_dim", "dim")]
    pieces: PieceTokenizer | None = None
    words: Keys | None = None
    """The rows are of either the pieces or these, which are in lower case."""
    html: bool = False

    def tokens(self, texts: Sequence[str]) -> Bags:
        """Each text's rows."""
        if self.pieces is None:
            return self._numbering.read(texts)
        shown = [text[:LONGEST_TEXT] for text in texts]
        ids, offsets = self.pieces.encode(list(map(strip_html, shown)) if self.html else shown)
        return Bags.of(offsets[1:] - offsets[:-1], ids)

    @cached_property
    def _numbering(self) -> Numbering:
        def rows_of(word: str) -> list[int]:
            return [] if self.words is None or (row := self.words.find(word)) is None else [row]

        return Numbering(WordTokenizer(rules=2, html=self.html), rows_of)

"""A pretrained model's own tokenizer, which cuts any text into pieces of words, by the `tokenizers` library."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from core.arrays import Axes, Bytes, Ids, Longs
from core.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_IDS = attrgetter("ids_dlpack")
WORD_MARK = "▁"
"""How SentencePiece's tokenizers mark a piece that starts a word."""


class TokenIds(NamedTuple):
    """Text i has the tokens ids[offsets[i]:offsets[i + 1]]."""

    ids: Ids
    offsets: Longs


@dataclass(frozen=True, eq=False)
class PieceTokenizer(Tokenizer):
    """Reads a text as Model2Vec does. It is stored with its version, so its fields' names are a format."""

    definition: Annotated[Bytes, Axes("definition")]
    """tokenizer.json, as it came."""
    unknown_id: int | None
    """The piece that stands for what cannot be spelt. It is left out of a text."""
    max_characters: int | None
    max_pieces: int | None
    """The rest of a text is not read."""
    normalize: bool
    """Whether the model gives vectors of length 1."""
    respelt: bool = False
    """Whether the keys are spelt as WordPiece would: `king` for the piece `▁king`, and `##king` for the piece `king`,
    which is the end of `looking`. Otherwise a query for the word would find the ending."""

    def encode(self, texts: Sequence[str]) -> TokenIds:
        """The library works on all cores, without the GIL."""
        from tokenizers import Truncation

        encodings = self.compiled.encode_batch(
            [text[: self.max_characters] for text in texts],
            add_special_tokens=False,
            padding=None,
            truncation=Truncation(self.max_pieces) if self.max_pieces else None,
        )
        offsets = np.zeros(len(texts) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, encodings), np.int64, len(texts)), out=offsets[1:])
        ids = np.concatenate([np.empty(0, np.int32), *map(np.from_dlpack, map(_IDS, encodings))], dtype=np.int32)
        unknown = np.flatnonzero(ids == self.unknown_id) if self.unknown_id is not None else np.empty(0, np.int64)
        return TokenIds(np.delete(ids, unknown), offsets - np.searchsorted(unknown, offsets))

    def tokens(self, text: str) -> list[str]:
        return [self._as_key(self.compiled.id_to_token(piece) or "") for piece in self.encode([text]).ids.tolist()]

    def spellings(self, key: str) -> Iterator[str]:
        if len(pieces := self.tokens(key)) == 1 and key == key.strip():
            yield pieces[0]
        yield key.lower()

    def vocabulary(self) -> list[str]:
        """The pieces' keys, by id. Raises ValueError unless the ids are 0, 1, 2 and so on."""
        ids = self.compiled.get_vocab()
        if sorted(ids.values()) != list(range(len(ids))) or "" in ids:
            raise ValueError("the tokenizer has an empty token, or its ids have gaps or repeats")
        return [self._as_key(piece) for piece in sorted(ids, key=ids.__getitem__)]

    def _as_key(self, piece: str) -> str:
        letters = piece.removeprefix(WORD_MARK)
        # Digits and scripts without case are not cut at spaces, so their unmarked pieces are the usual ones.
        if not (self.respelt and letters.isalpha() and letters.lower() != letters.upper()):
            return piece
        return f"##{piece}" if letters == piece else letters

    @cached_property
    def compiled(self) -> "CompiledTokenizer":
        """It takes a tenth of a second or more to make."""
        import tokenizers

        return tokenizers.Tokenizer.from_str(self.definition.tobytes().decode()).compile()

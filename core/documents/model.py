"""A trained model of texts: one function gives the vector of a query and of a document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import Stemmer

from core.arrays import Axes, Floats, Longs
from core.documents.lexicon import MISSPELT, NUMBERS, UNLISTED, Lexicon, signs
from core.documents.pretrained import Pretrained
from core.documents.term_pairs import term_pairs
from core.search.encoders import Encoded
from core.search.scan import unit
from core.training.two_tower.bags import Bags
from core.vocabulary import Keys

_SATURATION = 2  # BM25's k1: the count at which a term has half of the most weight that it can have
_LEAD_WORDS = 25
_MISSPELT_SHARE = 0.4
_UNLISTED_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class TextModel:
    """vector = unit(Σ share · row over the text's terms and pairs of terms, plus the pretrained part)

    The shares are weight · count / (count + 2), scaled to length 1. It is stored with its version, so its fields'
    names are a format.
    """

    lexicon: Lexicon
    rows: Annotated[Floats, Axes("text_rows", "dim")]
    """For each term, and then for each of `pairs`."""
    weights: Annotated[Floats, Axes("text_rows")]
    pairs: Annotated[Longs, Axes("term_pairs")]
    """Ascending codes, as `term_pairs` gives them."""
    unlisted_axes: Annotated[Floats, Axes("unlisted_axes", "dim")]
    """A stem without a row has the row signs(hash) @ unlisted_axes, so a new document is found by its new words."""
    unlisted_weight: float
    lead: float
    """The word at position p counts 1 + lead · exp(-p / 25) times: a title and a first sentence say most."""
    sample_queries: Annotated[Floats, Axes("sample_queries", "dim")]
    """The vectors of some likely queries, to calibrate the index on."""
    pretrained: Pretrained | None = None

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Vectors of length 1. Only a text without a word has none."""
        words = self.lexicon.numbering.read(texts)
        return Encoded(unit(self.compose(texts, words)), words.lengths)

    def compose(self, texts: Sequence[str], words: Bags) -> Floats:
        """The vectors before they are scaled, given the lexicon's numbers for the texts."""
        vectors = self.sums(self.shares(words))
        if pretrained := self.pretrained:
            directions = unit(pretrained.tokens(texts).sums(pretrained.rows))
            vectors += (directions * (words.lengths > 0)[:, None]) @ pretrained.projection
        return vectors

    def shares(self, words: Bags) -> Bags:
        """From the lexicon's numbers for some texts, the distinct terms, pairs and unlisted stems of each."""
        positions = np.arange(len(words.rows)) - words.offsets[:-1].repeat(words.lengths)
        counts = 1 + self.lead * np.exp(np.minimum(positions, 20 * _LEAD_WORDS) / -_LEAD_WORDS)
        counted = words._replace(weights=counts.astype(np.float32))
        matrix = (self._with_pairs(counted) if len(self.pairs) else counted).matrix(NUMBERS)
        matrix.sum_duplicates()
        numbers, counts = matrix.indices, matrix.data
        unlisted = np.where(numbers < MISSPELT, self.unlisted_weight, _MISSPELT_SHARE * self.unlisted_weight)
        weights = np.where(numbers < UNLISTED, self.weights.take(numbers, mode="clip"), unlisted)
        return Bags.of(np.diff(matrix.indptr), numbers, weights * counts / (counts + _SATURATION)).of_unit_length()

    def sums(self, shares: Bags) -> Floats:
        """(texts, dim): Σ share · row."""
        if (listed := shares.rows < UNLISTED).all():
            return shares.sums(self.rows)
        others, width = shares.where(~listed), len(self.unlisted_axes)
        holders = np.flatnonzero(others.lengths)
        hashes, places = np.unique(others.rows, return_inverse=True)
        others = Bags.of(others.lengths[holders], places, others.weights)
        along_axes = np.zeros((len(holders), width), np.float32)
        for start in range(0, len(hashes), _UNLISTED_AT_ONCE):
            some = others.where((others.rows >= start) & (others.rows < start + _UNLISTED_AT_ONCE))
            along_axes += some._replace(rows=some.rows - start).sums(signs(hashes[start:][:_UNLISTED_AT_ONCE], width))
        vectors = shares.where(listed).sums(self.rows)
        vectors[holders] += along_axes @ self.unlisted_axes
        return vectors

    def _with_pairs(self, words: Bags) -> Bags:
        owners, codes = term_pairs(words)
        places = self.pairs.searchsorted(codes)
        known = self.pairs.take(places, mode="clip") == codes
        owners = np.concatenate([words.owners, owners[known]])
        rows = np.concatenate([words.rows, len(self.lexicon.terms) + places[known]])
        counts = np.concatenate([words.weights, np.ones(np.count_nonzero(known), np.float32)])
        order = owners.argsort(kind="stable")
        return Bags.of(np.bincount(owners, minlength=words.size), rows[order], counts[order])

    def rotated(self, rotation: Floats) -> Self:
        """With every vector times this orthogonal (dim, dim) matrix. No cosine changes."""
        turned = {name: getattr(self, name) @ rotation for name in ("rows", "unlisted_axes", "sample_queries")}
        pretrained = self.pretrained and replace(self.pretrained, projection=self.pretrained.projection @ rotation)
        return replace(self, **turned, pretrained=pretrained)

    def checked(self, rebuilt: Callable[[Keys, str], Keys]) -> Self:
        """For a model from outside, whose arrays have their declared shapes. Raises ValueError.

        `rebuilt` checks a table of keys and makes it anew.
        """
        lexicon, pretrained = self.lexicon, self.pretrained
        words, terms = rebuilt(lexicon.words, "texts.lexicon.words"), rebuilt(lexicon.terms, "texts.lexicon.terms")
        numbers = lexicon.numbers
        faults = {
            "rows are not those of the terms and pairs": not 0 < len(terms) == len(self.rows) - len(self.pairs),
            "lexicon.numbers are not those of the words": len(numbers) != len(words),
            "lexicon.numbers are out of range": ((numbers >= len(terms)) & (numbers // UNLISTED != 1)).any(),
            "lexicon.spellings name a word that it lacks": ((lexicon.spellings & 0xFFFFFFFF) >= len(words)).any(),
            "lexicon.language has no stemmer": lexicon.language not in (None, *Stemmer.algorithms()),
            "weights are out of range": not ((self.weights > 1e-6) & (self.weights < 1e6)).all(),
            "unlisted_weight or lead is out of range": not (1e-6 < self.unlisted_weight < 1e6 and 0 <= self.lead < 1e3),
        }
        if pretrained:
            known = None if pretrained.words is None else rebuilt(pretrained.words, "texts.pretrained.words")
            pretrained = replace(pretrained, words=known)
            tokens = len(pretrained.pieces.vocabulary() if pretrained.pieces else known or ())
            faults["pretrained.rows are not those of its tokens"] = not 0 < tokens == len(pretrained.rows)
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise ValueError(f"texts.{fault}")
        return replace(self, lexicon=replace(lexicon, words=words, terms=terms), pretrained=pretrained)

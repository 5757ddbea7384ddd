"""Catalog features: the words of a title, a brand, each tag. Plain NumPy, so the API may import it."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import regex
from scipy.sparse import csr_array

from core.arrays import Floats
from core.training.two_tower.bags import Bags
from core.vocabulary import Keys

Cells = Mapping[str, object]
"""An item's feature columns. A text gives its words and their adjacent pairs; any other value counts whole."""

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_MOST_FEATURES = 200_000
_MOST_PER_CELL = 32  # a long description would cost more than the rest of training
_MOST_HOLDERS = 2000  # of a feature, in the search for alike items
_BAGS_AT_ONCE = 32  # each may have a cosine with _MOST_HOLDERS items for each of its features
_ALIKE = 30  # the known items that a new one borrows from
_SHARPNESS = 3  # the power of their cosines


def feature_names(cells: Cells) -> list[str]:
    names: list[str] = []
    for column, cell in cells.items():
        if isinstance(cell, str):
            words = _WORD.findall(unicodedata.normalize("NFKC", cell))
            parts: Iterable[object] = [*words, *map(" ".join, pairwise(words))]
        else:
            parts = cell if isinstance(cell, list | tuple) else [cell]
        distinct = dict.fromkeys(f"{column}={str(part).casefold()}" for part in parts if part is not None)
        names += list(distinct)[:_MOST_PER_CELL]
    return names


@dataclass(frozen=True, eq=False)
class Features:
    """A catalog's features, and which of them each item has."""

    names: Keys
    idf: Floats
    items: Bags
    """Each item's features, as TF-IDF of length 1."""

    @classmethod
    def of(cls, catalog: Sequence[Cells]) -> Self:
        """From the cells of each of the model's items, in order. An item that the catalog lacks has no cells."""
        counts = Counter(name for cells in catalog for name in feature_names(cells))
        kept = counts.most_common(_MOST_FEATURES)
        idf = np.log((1 + len(catalog)) / np.array([count for _, count in kept], np.float32))
        rows = {name: row for row, (name, _) in enumerate(kept)}
        found = ([rows[name] for name in feature_names(cells) if name in rows] for cells in catalog)
        return cls(Keys.of(rows), idf, _tf_idf(Bags.of_lists(found), idf))

    def bags(self, catalog: Sequence[Cells]) -> Bags:
        """For other items, as `items`. Unknown features are passed over."""
        found = Bags.of_lists(self.names.rows_of(feature_names(cells)).tolist() for cells in catalog)
        return _tf_idf(found.where(found.rows >= 0), self.idf)

    def most_alike(self, bags: Bags, trust: Floats) -> Bags:
        """For each bag, the items with the greatest cosine³ · trust[item], with that as their weight."""
        found = []
        for some in np.array_split(np.arange(bags.size), 1 + bags.size // _BAGS_AT_ONCE):
            cosines = Bags.of_matrix(bags.take(some).matrix(len(self.names)) @ self._holders)
            weighted = cosines._replace(weights=cosines.weights**_SHARPNESS * trust[cosines.rows])
            found.append(weighted.where(weighted.weights > 0).heaviest(_ALIKE))
        return Bags.joined(found)

    @cached_property
    def _holders(self) -> csr_array:
        """(features, items). Of a common feature's items only the first, the most frequent, so that time is bounded."""
        holders = Bags.of_matrix(self.items.matrix(len(self.names)).T.tocsr())
        place = np.arange(len(holders.rows)) - holders.offsets[holders.owners]
        return holders.where(place < _MOST_HOLDERS).matrix(self.items.size)


def _tf_idf(bags: Bags, idf: Floats) -> Bags:
    return bags._replace(weights=idf[bags.rows]).of_unit_length()

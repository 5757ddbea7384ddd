"""Keys that arrive after training. Each is composed from its features, out of rows that the version already has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from core.arrays import Floats
from core.documents.words import document_text
from core.embedding import Embedding
from core.search.scan import inverse_lengths

MOST_ADDED_KEYS = 50_000
"""Each query scans them all, and each process composes them when it loads a version."""

_BLOCK_KEYS = 256

Cells = Mapping[str, Any]
"""A key's features, by column."""


@dataclass(frozen=True, eq=False)
class AddedKeys:
    """A key keeps its place until it is removed. A vacant place has a zero vector, and is taken by the next key."""

    keys: list[str]
    """By place."""
    places: dict[str, int]
    """By key, the one that was changed longest ago first."""
    vectors: Floats
    """(places, dim)"""
    queries: Floats
    """Of a recommender: what each adds to a history. Otherwise it has no columns."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def scales(self) -> Floats:
        return inverse_lengths(self.vectors)

    def updated(self, embedding: Embedding, changes: Mapping[str, Cells]) -> "AddedKeys":
        """With these keys composed anew, the latest last. One with no feature that the version knows is removed.

        Past the limit, so are those that were changed longest ago.
        """
        vectors, queries = compose(embedding, list(changes.values()))
        usable, keys = np.flatnonzero(vectors.any(axis=1))[-MOST_ADDED_KEYS:], list(changes)
        new = [keys[at] for at in usable.tolist()]
        kept = [(key, place) for key, place in self.places.items() if key not in changes]
        places = dict(kept[max(0, len(kept) + len(new) - MOST_ADDED_KEYS) :])
        staying = np.fromiter(places.values(), np.int64)
        taken = set(places.values())
        places.update(zip(new, (place for place in count() if place not in taken), strict=False))
        keys = [""] * max(len(self), len(places))
        for key, place in places.items():
            keys[place] = key

        def table(old: Floats, composed: Floats) -> Floats:
            rows = np.zeros((len(keys), composed.shape[1]), np.float32)
            if len(staying):
                rows[staying] = old[staying]
            rows[[places[key] for key in new]] = composed[usable]
            return rows

        return AddedKeys(keys, places, table(self.vectors, vectors), table(self.queries, queries))


NO_ADDED_KEYS = AddedKeys([], {}, np.empty((0, 0), np.float32), np.empty((0, 0), np.float32))


def feature_columns(embedding: Embedding) -> Sequence[str]:
    """The attributes that a key is composed from. Empty if the version can add no key."""
    recommender = embedding.recommender
    composes = recommender.features if recommender else embedding.text_encoder
    return embedding.catalog.features if embedding.catalog and composes else ()


def compose(embedding: Embedding, catalog: Sequence[Cells]) -> tuple[Floats, Floats]:
    """`AddedKeys.vectors` and `.queries` for some keys. Zero for one with no known feature."""
    recommender, encoder = embedding.recommender, embedding.text_encoder
    vectors = np.zeros((len(catalog), embedding.dim), np.float32)
    queries = np.zeros((len(catalog), embedding.dim if recommender else 0), np.float32)
    for start in range(0, len(catalog), _BLOCK_KEYS):
        block = slice(start, start + _BLOCK_KEYS)
        if recommender:
            vectors[block], queries[block] = recommender.new_items(catalog[block])
        elif encoder:
            vectors[block] = encoder.encode([document_text(cells.values()) for cells in catalog[block]]).vectors
    return vectors, queries

"""Vectors like those of a version's own queries, to calibrate its index on.

A history or a short text lies elsewhere than any key does, so a search that suits /neighbors may miss its answers.
"""

import numpy as np

from core.arrays import Floats
from core.embedding import Embedding
from core.search.search_params import QueryKind
from core.training.two_tower.bags import Bags
from core.training.two_tower.recommender import Recommender

_HISTORIES = 1024  # all that calibration asks
_MEAN_LENGTH = 2


def query_samples(embedding: Embedding) -> dict[QueryKind, Floats]:
    """Empty for word vectors."""
    if embedding.recommender:
        return {"recommend": _histories(embedding.recommender)}
    return {"search": embedding.texts.sample_queries} if embedding.texts else {}


def _histories(recommender: Recommender) -> Floats:
    """Of items that are drawn by popularity. Real histories keep more to one subject, which is easier."""
    random, counts = np.random.default_rng(0), recommender.popularity.counts
    lengths = random.geometric(1 / _MEAN_LENGTH, _HISTORIES)
    items = random.choice(len(counts), lengths.sum(), p=counts / counts.sum())
    return recommender.query_vectors(Bags.of(lengths, items), ordered=True)

"""Which keys a model has: the corpus's counts, added to an earlier model's, cut at min_count and max_vocab."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.params import Params
from core.vocabulary import Keys, Vocabulary


@dataclass(frozen=True, eq=False)
class Selection:
    kept: Vocabulary
    rare: Vocabulary
    rows: Ids
    """The model's row for each of the corpus's token ids, or -1."""
    base_rows: Longs
    """The model's row for each of the earlier model's keys."""


def select_keys(counted: Vocabulary, params: Params, base: Embedding | None) -> Selection:
    everything, places = _added(base, counted) if base else (counted, np.arange(len(counted)))
    inherited = len(base) if base else 0
    order = np.argsort(-everything.counts, kind="stable")
    order = order[everything.counts[order] > 0]
    # An earlier model's keys all stay: callers hold their vectors.
    joins = (order >= inherited) & (everything.counts[order] >= params.min_count)
    if params.max_vocab:
        joins &= np.cumsum(joins) <= params.max_vocab - inherited
    stays = joins | (order < inherited)
    if stays.sum() < 2:
        raise _too_few_keys(everything.counts[order], int(stays.sum()), params.min_count)
    rows = np.full(len(everything), -1, np.int32)
    rows[order[stays]] = np.arange(stays.sum())
    return Selection(
        everything.take(order[stays]), everything.take(order[~stays]), rows[places], rows[:inherited].astype(np.int64)
    )


def _added(base: Embedding, counted: Vocabulary) -> tuple[Vocabulary, Longs]:
    """The earlier model's keys, its rare keys, then the new ones; and the place of each counted key among them."""
    assert base.counts is not None and base.documents is not None and base.rare is not None
    places = {key: place for place, key in enumerate([*base.keys, *base.rare.keys])}
    found = np.fromiter((places.setdefault(key, len(places)) for key in counted.keys), np.int64)
    new = np.zeros(len(places) - len(base) - len(base.rare), np.int64)
    counts = np.concatenate([base.counts, base.rare.counts, new])
    documents = np.concatenate([base.documents, base.rare.documents, new])
    counts[found] += counted.counts
    documents[found] += counted.documents
    return Vocabulary(Keys.of(places), counts, documents), found


def _too_few_keys(counts: Longs, kept: int, min_count: int) -> Invalid:
    way_out = (
        f"Lower params.min_count to {counts[1]}, or add data." if len(counts) > 1 else "Check the reader, or add data."
    )
    message = (
        f"The corpus has {counts.sum():,} tokens and {len(counts):,} distinct keys, of which {kept} occur at least "
        f"min_count={min_count} times; training needs two. {way_out}"
    )
    return Invalid("empty_vocabulary", message, tokens=int(counts.sum()), distinct=len(counts), min_count=min_count)

"""Which keys a model has: the corpus's counts, added to an earlier model's, cut at min_count and max_vocab."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.params import ResolvedParams
from core.vocabulary import Keys, Vocabulary


@dataclass(frozen=True, eq=False)
class Selection:
    kept: Vocabulary
    rare: Vocabulary
    rows: Ids
    """The model's row for each of the corpus's token ids, or -1."""
    base_rows: Longs
    """The model's row for each of the earlier model's keys."""


def select_keys(counted: Vocabulary, params: ResolvedParams, base: Embedding | None) -> Selection:
    everything, places, inherited = counted, np.arange(len(counted)), 0
    if base:
        assert base.counts is not None and base.documents is not None and base.rare is not None
        earlier = Vocabulary(base.keys, base.counts, base.documents)
        (everything, (_, _, places)), inherited = add_vocabularies([earlier, base.rare, counted]), len(base)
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


def add_vocabularies(parts: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Longs]]:
    """Summed counts, with the keys in order of first appearance; and the place there of each part's keys."""
    known: dict[str, int] = {}
    places = [np.fromiter((known.setdefault(key, len(known)) for key in part.keys), np.int64) for part in parts]
    counts, documents = np.zeros((2, len(known)), np.int64)
    for part, found in zip(parts, places, strict=True):
        counts[found] += part.counts
        documents[found] += part.documents
    return Vocabulary(Keys.of(known), counts, documents), places


def _too_few_keys(counts: Longs, kept: int, min_count: int) -> Invalid:
    way_out = (
        f"Lower params.min_count to {counts[1]}, or add data." if len(counts) > 1 else "Check the reader, or add data."
    )
    message = (
        f"The corpus has {counts.sum():,} tokens and {len(counts):,} distinct keys, of which {kept} occur at least "
        f"min_count={min_count} times; training needs two. {way_out}"
    )
    return Invalid("empty_vocabulary", message, tokens=int(counts.sum()), distinct=len(counts), min_count=min_count)

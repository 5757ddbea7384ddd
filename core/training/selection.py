"""Which keys a model has: the corpus's counts, added to an earlier model's, cut at min_count and max_vocab."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.params import Params, ResolvedParams
from core.vocabulary import Keys, Vocabulary


@dataclass(frozen=True, eq=False)
class Selection:
    kept: Vocabulary
    rare: Vocabulary
    rows: Ids
    """The model's row for each of the corpus's token ids, or -1."""
    base_rows: Longs
    """The model's row for each of the earlier model's keys."""

    def dropped(self, counted: Vocabulary) -> dict[str, int]:
        """For a tally: what was left out of the corpus."""
        counts = counted.counts[self.rows < 0]
        return {"keys_dropped": int(np.count_nonzero(counts)), "tokens_dropped": int(counts.sum())}


def select_keys(
    counted: Vocabulary, params: Params | ResolvedParams, base: Embedding | None, described: Keys | None = None
) -> Selection:
    """Keys that are `described` by a catalog need no `min_count`, and need not occur at all."""
    min_count, max_vocab = params.min_count or 1, params.max_vocab
    everything, places, inherited = counted, np.arange(len(counted)), 0
    if base:
        assert base.counts is not None and base.documents is not None and base.rare is not None
        earlier = Vocabulary(base.keys, base.counts, base.documents)
        (everything, (_, _, places)), inherited = add_vocabularies([earlier, base.rare, counted]), len(base)
    is_wanted = everything.counts >= min_count
    if described is not None:
        none = np.zeros(len(described), np.int64)
        everything, (_, rows_described) = add_vocabularies([everything, Vocabulary(described, none, none)])
        is_wanted = everything.counts >= min_count
        is_wanted[rows_described] = True
    order = np.argsort(-everything.counts, kind="stable")
    # An earlier model's keys all stay: callers hold their vectors.
    joins = (order >= inherited) & is_wanted[order]
    if max_vocab:
        joins &= np.cumsum(joins) <= max_vocab - inherited
    stays = joins | (order < inherited)
    occurs = everything.counts[order] > 0
    if (learnt := int(np.count_nonzero(stays & occurs))) < 2:
        raise _too_few_keys(everything.counts[order[occurs]], learnt, min_count)
    rows = np.full(len(everything), -1, np.int32)
    rows[order[stays]] = np.arange(stays.sum())
    kept, rare = everything.take(order[stays]), everything.take(order[occurs & ~stays])
    return Selection(kept, rare, rows[places], rows[:inherited].astype(np.int64))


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

"""Listing keys, and finding them by their beginnings or by any part of their titles."""

from itertools import chain
from typing import Any

import numpy as np

from core.arrays import Ids, Longs
from core.search.interruption import stop_if_abandoned
from core.search.key_space import KeySpace
from core.search.queries import VocabularyQuery
from core.search.results import VocabularyPage
from core.search.scan import Mask

_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 12, 1 << 17  # rows. Most pages fill up among the frequent keys


def vocabulary_page(space: KeySpace, query: VocabularyQuery, start: int, limit: int) -> VocabularyPage:
    """The keys that match, from the row `start` on. Added keys come last."""
    rows = _with_prefix(space, query.prefix) if query.prefix else None
    found: list[int] = []
    size = _FIRST_BLOCK
    while start < len(space) and len(found) <= limit:
        stop_if_abandoned()
        block = range(start, min(start + size, space.trained if start < space.trained else len(space)))
        wanted = _containing(space, query, block)
        if rows is not None:
            wanted &= np.isin(np.arange(block.start, block.stop), rows)
        if start >= space.trained:  # a vacant place has no vector
            wanted &= space.added.scales[block.start - space.trained : block.stop - space.trained] > 0
        found += (start + np.flatnonzero(wanted)[: limit + 1 - len(found)]).tolist()
        start, size = block.stop, min(2 * size, _LARGEST_BLOCK)
    page, counts = found[:limit], space.embedding.counts
    return VocabularyPage(
        keys=space.keys(page),
        counts=None if counts is None else [counts.item(row) if row < space.trained else 0 for row in page],
        attributes=space.attributes_of(page, query.include) if query.include else None,
        next=found[limit] if len(found) > limit else None,
    )


def _with_prefix(space: KeySpace, prefix: str) -> Longs:
    for spelling in chain([prefix], space.embedding.tokenizer.spellings(prefix)):
        if len(rows := space.embedding.keys.starting_with(spelling)):
            break
    added = [space.trained + place for key, place in space.added.places.items() if key.startswith(prefix)]
    return np.concatenate([rows, np.array(added, np.int64)])


def _containing(space: KeySpace, query: VocabularyQuery, block: range) -> Mask:
    """Which of these rows have every word, each in the key or in one of the attributes."""
    wanted = np.ones(len(block), np.bool_)
    if not (words := set(query.contains.split())):
        return wanted
    import pyarrow.compute as pc

    texts: list[tuple[Ids, Any]] = [(np.arange(len(block), dtype=np.int32), _keys_as_array(space, block))]
    for name in query.include or space.attributes.columns:
        if column := space.attributes.columns.get(name, {}).get("text"):
            first, last = column.rows.searchsorted([block.start, block.stop])
            texts.append((column.rows[first:last] - block.start, column.values[first:last]))
    for word in words:
        having = np.zeros(len(block), np.bool_)
        for places, values in texts:
            having[places[pc.match_substring(values, word, ignore_case=True).to_numpy(zero_copy_only=False)]] = True
        if not (wanted := wanted & having).any():
            break
    return wanted


def _keys_as_array(space: KeySpace, block: range) -> Any:
    import pyarrow as pa

    if block.start >= space.trained:
        return pa.array(space.keys(block), pa.large_string())
    keys = space.embedding.keys
    offsets = keys.offsets[block.start : block.stop + 1]
    return pa.LargeStringArray.from_buffers(len(block), pa.py_buffer(offsets), pa.py_buffer(keys.text))

"""Which keys a ranking may return."""

from collections.abc import Iterable

import numpy as np

from core.embedding import Embedding
from core.search.attributes import Attributes
from core.search.interruption import stop_if_abandoned
from core.search.queries import RankingOptions
from core.search.scan import Mask
from core.search.texts import missing_counts


def allowed_keys(embedding: Embedding, attributes: Attributes, options: RankingOptions) -> Mask | None:
    """None if all are allowed."""
    if not options.filtered:
        return None
    allowed = np.full(len(embedding), options.among is None)
    allowed[known_rows(embedding, options.among or ())] = True
    allowed[known_rows(embedding, options.exclude)] = False
    if options.min_count:
        allowed &= frequent_keys(embedding, options.min_count)
    if options.where:
        allowed &= attributes.matching(options.where)
    return allowed


def frequent_keys(embedding: Embedding, min_count: int) -> Mask:
    if embedding.counts is None:
        raise missing_counts("min_count")
    return embedding.counts >= min_count


def known_rows(embedding: Embedding, keys: Iterable[str]) -> list[int]:
    """The distinct rows of those keys that have one."""
    rows = set()
    for key in keys:
        stop_if_abandoned()
        if (row := embedding.row(key)) is not None:
            rows.add(row)
    return list(rows)


def unknown_attributes(attributes: Attributes, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name not in attributes.columns)

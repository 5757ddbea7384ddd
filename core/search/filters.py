"""What filters ask of a version's counts and attributes."""

from collections.abc import Iterable

from core.embedding import Embedding
from core.search.attributes import Attributes
from core.search.scan import Mask
from core.search.texts import missing_counts


def frequent_keys(embedding: Embedding, min_count: int) -> Mask:
    if embedding.counts is None:
        raise missing_counts("min_count")
    return embedding.counts >= min_count


def unknown_attributes(attributes: Attributes, names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name not in attributes.columns)

"""What stops working for a model's callers when one version takes the place of another."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from core.catalog import Catalog
from core.embedding import Embedding
from core.retraining.alignment import mean_cosine
from core.retraining.matching import SharedKeys

SAME_SPACE_COSINE = 0.3
"""Two versions whose vectors agree less than this, on average, do not share a space."""

Feature = Literal["senses", "subwords", "contexts", "counts", "texts", "attributes", "features"]

_SENSES_KEPT = 0.8  # the share of the keys with senses; those at the edge of `top` come and go
_DESCRIBED_KEPT = 0.8  # likewise of the keys that a catalog describes, as products are delisted
_EXAMPLES = 3


class Loss(BaseModel):
    """Something that the earlier version could answer, and the later one cannot."""

    code: Literal["stored_vectors", "keys"] | Feature = Field(examples=["senses"])
    message: str = Field(examples=["/senses has no answer any more: this version has no senses."])


def losses(shared: SharedKeys) -> list[Loss]:
    return [*_lost_space(shared), *_lost_keys(shared), *lost_features(shared)]


def _lost_space(shared: SharedKeys) -> Iterator[Loss]:
    if shared.old.dim != shared.new.dim:
        cause = f"dim goes from {shared.old.dim} to {shared.new.dim}"
    elif (cosine := mean_cosine(shared)) is None:
        cause = "the two versions share no key"
    elif cosine < SAME_SPACE_COSINE:
        cause = f"a key's old and new vectors have a mean cosine of {cosine:.2f}"
    else:
        return
    yield Loss(code="stored_vectors", message=f"Vectors that callers have stored must be fetched again: {cause}.")


def _lost_keys(shared: SharedKeys) -> Iterator[Loss]:
    if len(gone := np.flatnonzero(shared.to_new < 0)):
        examples = ", ".join(repr(shared.old.keys[row][:50]) for row in gone[:_EXAMPLES].tolist())
        yield Loss(code="keys", message=f"The vocabulary loses {len(gone):,} of {len(shared.old):,} keys: {examples}.")


def lost_features(shared: SharedKeys) -> Iterator[Loss]:
    old, new = shared.old, shared.new
    if old.senses and not new.senses:
        yield Loss(code="senses", message="/senses has no answer any more: this version has no senses.")
    elif old.senses and new.senses:
        had = np.unique(old.senses.rows)
        kept = np.count_nonzero(np.isin(shared.to_new[had], new.senses.rows))
        if kept < _SENSES_KEPT * len(had):
            yield Loss(
                code="senses", message=f"/senses answers for only {kept:,} of the {len(had):,} keys that it did."
            )
    if old.subwords and not new.subwords:
        yield Loss(code="subwords", message="Unknown words get no vectors any more: this version has no subwords.")
    if (old.weights or old.recommender) and not (new.weights or new.recommender):
        yield Loss(code="contexts", message="/contexts has no answer any more: this version has no output vectors.")
    if old.counts is not None and new.counts is None:
        yield Loss(code="counts", message="min_count and sif weighting stop working: this version has no counts.")
    if old.documents is not None and new.documents is None:
        yield Loss(code="counts", message="idf weighting stops working: this version has no document counts.")
    if _folds_case(old) and not _folds_case(new):
        message = "Capitals and punctuation in a query no longer find their words: this version has another tokenizer."
        yield Loss(code="texts", message=message)
    elif old.text_encoder and not new.text_encoder:
        yield Loss(code="texts", message="Only texts of known keys get a vector: this version has no text model.")
    if old.catalog:
        yield from _lost_catalog(old.catalog, new.catalog, shared)


def _lost_catalog(old: Catalog, new: Catalog | None, shared: SharedKeys) -> Iterator[Loss]:
    if old.features and not (new and new.features):
        yield Loss(code="features", message="New keys can no longer be added: this version learnt from no features.")
    if gone := [name for name in old.columns if not new or name not in new.columns]:
        yield Loss(code="attributes", message=f"The catalog no longer has the attributes {gone[:_EXAMPLES]}.")
    elif new:
        before, after = _types(old), _types(new)
        if changed := [name for name, types in after.items() if types.isdisjoint(before.get(name, types))]:
            yield Loss(code="attributes", message=f"The catalog's {changed[:_EXAMPLES]} are now of another type.")
        had = shared.to_new[old.described & (shared.to_new >= 0)]
        if (kept := np.count_nonzero(new.described[had])) < _DESCRIBED_KEPT * len(had):
            yield Loss(code="attributes", message=f"The catalog has only {kept:,} of the {len(had):,} keys it had.")


def _types(catalog: Catalog) -> dict[str, set[type]]:
    """Of each attribute's values, among the most frequent keys."""
    types: dict[str, set[type]] = {}
    for record in next(catalog.pages())[1]:
        for name, value in record.items():
            for entry in value if isinstance(value, list) else [value]:
                types.setdefault(name, set()).add(float if type(entry) is int else type(entry))
    return types


def _folds_case(embedding: Embedding) -> bool:
    return "a" in embedding.tokenizer.spellings("A")

"""Rotating a new version onto the one before it (orthogonal Procrustes), so that stored vectors keep their meaning."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from core.arrays import Floats
from core.embedding import Embedding
from core.retraining.matching import leading_pairs, matching_rows
from core.search.scan import nearest, unit

_MOST_ANCHORS = 20_000
_FEWEST_ANCHORS = 10
_HOLD_OUT_EVERY = 10


class Alignment(BaseModel):
    aligned: bool
    reference: str | None = None
    """The version that was live, as `name@number`."""
    reason: str | None = None
    """Why the version could not be aligned."""
    anchors: int | None = None
    """The shared keys that the rotation was fitted to."""
    held_out: int | None = None
    """Those of them that a trial fit left out, and that the figures below were measured on."""
    cosine: float | None = None
    """The mean cosine between a key's two vectors."""
    cosine_before: float | None = None
    top_hit: float | None = None
    """The share of old vectors that find their own key first among the anchors."""


def align(embedding: Embedding, onto: Embedding) -> tuple[Embedding, Alignment]:
    """The embedding, rotated if that is possible, and how well it then fits."""
    if embedding.dim != onto.dim:
        reason = f"This version has dim {embedding.dim} and the live one has {onto.dim}."
        return embedding, Alignment(aligned=False, reason=reason)
    old_rows, new_rows = leading_pairs(onto, embedding, matching_rows(onto.keys, embedding.keys), _MOST_ANCHORS)
    # It takes `dim` keys to fix a rotation, but a vocabulary that small does not fill its space either.
    needed = max(_FEWEST_ANCHORS, min(embedding.dim, len(embedding) // 2, len(onto) // 2))
    if len(old_rows) < needed:
        reason = f"This version shares {len(old_rows)} keys with the live one, and alignment needs {needed}."
        return embedding, Alignment(aligned=False, reason=reason)

    old, new = unit(onto.vectors[old_rows]), unit(embedding.vectors[new_rows])
    held = np.arange(len(old)) % _HOLD_OUT_EVERY == _HOLD_OUT_EVERY // 2
    predicted = old[held] @ procrustes(new[~held], old[~held]).T
    hits = nearest(new, predicted, 1).rows
    fit = Alignment(
        aligned=True,
        anchors=len(old),
        held_out=len(predicted),
        cosine=float(np.einsum("ij,ij->i", predicted, new[held]).mean()),
        cosine_before=float(np.einsum("ij,ij->i", old[held], new[held]).mean()),
        top_hit=float(np.mean(hits[:, 0] == np.flatnonzero(held))),
    )
    return rotated(embedding, procrustes(new, old)), fit


def procrustes(source: Floats, target: Floats) -> Floats:
    """The orthogonal (dim, dim) matrix R that minimises ‖source R − target‖ (Schönemann 1966)."""
    correlation = source.T.astype(np.float64) @ target
    # The nudge leaves directions that no anchor spans as they are, where they would be turned at random.
    left, _, right = np.linalg.svd(correlation + 1e-5 * np.eye(len(correlation)))
    rotation: Floats = (left @ right).astype(np.float32)
    return rotation


def rotated(embedding: Embedding, rotation: Floats) -> Embedding:
    """Turn everything that lives in the space, so that every cosine and every input · output stays as it was."""
    weights, subwords = embedding.weights, embedding.subwords
    return replace(
        embedding,
        vectors=embedding.vectors @ rotation,
        weights=weights and replace(weights, input=weights.input @ rotation, output=weights.output @ rotation),
        center=None if embedding.center is None else embedding.center @ rotation,
        subwords=subwords and replace(subwords, vectors=subwords.vectors @ rotation),
        senses=embedding.senses and embedding.senses.rotated(rotation),
    )

"""Rotating a new version onto the one before it (orthogonal Procrustes), so that stored vectors keep their meaning."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.retraining.matching import leading_pairs, matching_rows
from core.search.scan import nearest, unit

_MOST_ANCHORS = 20_000
_FEWEST_ANCHORS = 10
_HOLD_OUT_EVERY = 10
_WORTH_UNTYING = 0.5, 0.97  # the held-out cosine: below, the versions are unrelated; above, no key is at risk
_UNTIED, _RIVALS = 10_000, 100_000  # of the most frequent keys
_UNTYING_ROUNDS, _UNTYING_STEP = 8, 0.025
_UNTYING_COST = 0.01  # the most that it may take from the mean cosine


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
    cosine = float(np.vecdot(predicted, new[held]).mean())
    hits = nearest(new, predicted, 1).rows
    fit = Alignment(
        aligned=True,
        anchors=len(old),
        held_out=len(predicted),
        cosine=cosine,
        cosine_before=float(np.vecdot(old[held], new[held]).mean()),
        top_hit=float(np.mean(hits[:, 0] == np.flatnonzero(held))),
    )
    rotation = procrustes(new, old)
    if _WORTH_UNTYING[0] < cosine < _WORTH_UNTYING[1]:
        rotation = _refine_top_hits(rotation, new, old, embedding.vectors, new_rows)
    return rotated(embedding, rotation), fit


def procrustes(source: Floats, target: Floats) -> Floats:
    """The orthogonal (dim, dim) matrix R that minimises ‖source R − target‖ (Schönemann 1966)."""
    return _nearest_rotation(source.T @ target)


def _refine_top_hits(rotation: Floats, new: Floats, old: Floats, vectors: Floats, rows: Longs) -> Floats:
    """Adjust the rotation so that a frequent key's old vector finds that key, and not a near tie such as the next year.

    Least squares takes no notice of which key comes first. So, as a perceptron does, each round adds the difference
    between each key at risk and its closest rival to the correlation. `rows` are where `new` stands in `vectors`.
    """
    correlation, step = new.T @ old, _UNTYING_STEP * len(old) / old.shape[1]
    mean_product = correlation / len(old)  # its dot product with a rotation is the anchors' mean cosine
    least_cosine = np.vdot(mean_product, rotation) - _UNTYING_COST
    new, old, rows = new[:_UNTIED], old[:_UNTIED], rows[:_UNTIED]
    found = nearest(vectors[:_RIVALS], old @ rotation.T, 4, exclude=rows[:, None]).rows
    leads = new[:, None] - unit(vectors[found])
    best, most_hits = rotation, 0
    for _ in range(_UNTYING_ROUNDS):
        margins = np.vecdot(leads, (old @ rotation.T)[:, None])
        rival, margin = margins.argmin(axis=1), margins.min(axis=1)
        if (hits := int(np.count_nonzero(margin > 0))) > most_hits:
            best, most_hits = rotation, hits
        at_risk = np.flatnonzero((margin < 0.02) & (margin > -0.1))  # further behind, the key has truly moved
        correlation += step * leads[at_risk, rival[at_risk]].T @ old[at_risk]
        rotation = _nearest_rotation(correlation)
        if np.vdot(mean_product, rotation) < least_cosine:
            break
    return best


def _nearest_rotation(correlation: Floats) -> Floats:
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

"""Rotating a new version onto the one before it (orthogonal Procrustes), so that stored vectors keep their meaning."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from core.arrays import Floats, Longs
from core.documents.anchors import shared_directions
from core.embedding import Embedding
from core.retraining.matching import SharedKeys, in_blocks
from core.search.scan import Mask, nearest, unit

_MOST_ANCHORS = 20_000
_FEWEST_ANCHORS = 10
_HOLD_OUT_EVERY = 10
_WORTH_REFINING = 0.5, 0.97  # the anchors' mean cosine: below, the versions are far apart; above, no key is at risk
_REFINED, _RIVALS = 10_000, 100_000  # of the most frequent keys
_REFINING_ROUNDS, _REFINING_STEP = 8, 0.025
_WIDEST_REFINED = 512  # each round decomposes a (dim, dim) matrix
_REFINING_COST = 0.01  # the most that it may take from the mean cosine


class Alignment(BaseModel):
    """How well a version fits the one that it was rotated onto."""

    aligned: bool
    reference: str | None = None
    """That version, as `name@number`."""
    reason: str | None = None
    """Why the version could not be aligned."""
    anchors: int | None = None
    """How many shared keys were used."""
    held_out: int | None = None
    """Those of them that the rotation never saw. The figures below are of these or, if there are none, of all."""
    cosine: float | None = None
    """The mean cosine between a key's two vectors."""
    cosine_before: float | None = None
    top_hit: float | None = None
    """The share of old vectors that find their own key first among the 100,000 most frequent."""


def align(embedding: Embedding, onto: Embedding) -> tuple[Embedding, Alignment]:
    """The embedding, rotated if that is possible, and how well it then fits."""
    if embedding.dim != onto.dim:
        reason = f"This version has dim {embedding.dim} and the other has {onto.dim}."
        return embedding, Alignment(aligned=False, reason=reason)
    shared = SharedKeys(onto, embedding)
    old_rows = shared.most_frequent(_MOST_ANCHORS)
    new_rows = shared.to_new[old_rows]
    # It takes `dim` keys to fix a rotation, but a vocabulary that small does not fill its space either.
    needed = max(_FEWEST_ANCHORS, min(embedding.dim, len(embedding) // 2, len(onto) // 2))
    words = embedding.texts and onto.texts and shared_directions(embedding.texts, onto.texts)
    needed = 1 if words else needed
    if len(old_rows) < needed:
        reason = f"This version shares {len(old_rows)} keys with the other, and alignment needs {needed}."
        return embedding, Alignment(aligned=False, reason=reason)

    old, new = unit(onto.vectors[old_rows]), unit(embedding.vectors[new_rows])
    held_out = _held_out(len(old), embedding.dim)
    fitted = ~held_out
    if words:
        rotation = procrustes(np.concatenate([new[fitted], words[0]]), np.concatenate([old[fitted], words[1]]))
    else:
        rotation = procrustes(new[fitted], old[fitted])
        cosine = np.vecdot(old[fitted], new[fitted] @ rotation).mean()
        if _WORTH_REFINING[0] < cosine < _WORTH_REFINING[1] and embedding.dim <= _WIDEST_REFINED:
            rotation = _refine_top_hits(rotation, new[fitted], old[fitted], embedding.vectors, new_rows[fitted])
    aligned = rotated(embedding, rotation)

    measured = held_out if held_out.any() else fitted
    old, new, new_rows = old[measured], new[measured], new_rows[measured]
    cosines = np.vecdot(old, new @ rotation)
    best_rivals = nearest(aligned.vectors[:_RIVALS], old, 1, exclude=new_rows[:, None]).scores[:, 0]
    return aligned, Alignment(
        aligned=True,
        anchors=len(held_out),
        held_out=int(held_out.sum()),
        cosine=float(cosines.mean()),
        cosine_before=float(np.vecdot(old, new).mean()),
        top_hit=float(np.mean(cosines > best_rivals)),
    )


def mean_cosine(shared: SharedKeys) -> float | None:
    """`Alignment.cosine`, for any two versions as they stand. None if their dims differ or they share no key."""
    old, new, rows = shared.old, shared.new, shared.most_frequent(_MOST_ANCHORS)
    if old.dim != new.dim or not len(rows):
        return None
    if (held_out := _held_out(len(rows), new.dim)).any():
        rows = rows[held_out]
    cosines = [np.vecdot(unit(old.vectors[some]), unit(new.vectors[shared.to_new[some]])) for some in in_blocks(rows)]
    return float(np.concatenate(cosines).mean())


def _held_out(anchors: int, dim: int) -> Mask:
    """Every tenth anchor, unless there are so few that the rest would not fix the rotation."""
    mask: Mask = np.arange(anchors) % _HOLD_OUT_EVERY == _HOLD_OUT_EVERY // 2
    return mask & (anchors >= 2 * dim)


def procrustes(source: Floats, target: Floats) -> Floats:
    """The orthogonal (dim, dim) matrix R that minimises ‖source R − target‖ (Schönemann 1966)."""
    return _nearest_rotation(source.T @ target)


def _refine_top_hits(rotation: Floats, new: Floats, old: Floats, vectors: Floats, rows: Longs) -> Floats:
    """Adjust the rotation so that a frequent key's old vector finds that key, and not a near tie such as the next year.

    Least squares takes no notice of which key comes first. So, as a perceptron does, each round adds the difference
    between each key at risk and its closest rival to the correlation. `rows` are where `new` stands in `vectors`.
    """
    correlation, step = new.T @ old, _REFINING_STEP * len(old) / old.shape[1]
    mean_product = correlation / len(old)  # its dot product with a rotation is the anchors' mean cosine
    least_cosine = np.vdot(mean_product, rotation) - _REFINING_COST
    new, old, rows = new[:_REFINED], old[:_REFINED], rows[:_REFINED]
    found = nearest(vectors[:_RIVALS], old @ rotation.T, 4, exclude=rows[:, None]).rows
    leads = new[:, None] - unit(vectors[found])
    best, most_hits = rotation, 0
    for _ in range(_REFINING_ROUNDS):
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
    recommender = embedding.recommender and embedding.recommender.rotated(rotation)
    return replace(
        embedding,
        vectors=recommender.answers if recommender else embedding.vectors @ rotation,
        recommender=recommender,
        texts=embedding.texts and embedding.texts.rotated(rotation),
        weights=weights and replace(weights, input=weights.input @ rotation, output=weights.output @ rotation),
        center=None if embedding.center is None else embedding.center @ rotation,
        subwords=subwords and replace(subwords, vectors=subwords.vectors @ rotation),
        senses=embedding.senses and embedding.senses.rotated(rotation),
    )

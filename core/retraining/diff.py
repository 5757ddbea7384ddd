"""What changed between two versions. Nothing here depends on whether they are aligned."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Floats, Longs
from core.retraining.matching import leading_pairs, matching_rows
from core.search.scan import Hits, unit
from core.version import Version
from core.vocabulary import Keys

COMPARED_KEYS = 2000
NEIGHBORS = 10
LISTED_KEYS = 20

_ROUNDING = 1e-5
_BLOCK = 256  # keys whose neighbours' vectors are in memory at once


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class KeyList(_Documented):
    count: int = Field(examples=[2])
    keys: list[str] = Field(examples=[["podcast", "emoji"]])
    """The most frequent of them."""


class Move(_Documented):
    key: str = Field(examples=["cloud"])
    shift: float = Field(examples=[0.31])
    """How far the cosines to its old neighbours fell, and those to its new ones rose, on average."""
    overlap: float
    before: list[str] = Field(examples=[["fog", "mist"]])
    after: list[str] = Field(examples=[["server", "hosting"]])


class Diff(_Documented):
    added: KeyList
    removed: KeyList
    shared: int = Field(examples=[70000])
    vocabulary_overlap: float = Field(examples=[0.96])
    """The share of the first version's keys that the second has too."""
    compared: int
    """How many of the most frequent shared keys had their neighbours compared."""
    neighbor_overlap: float | None = Field(examples=[0.55])
    """The mean share of such a key's neighbours that stayed."""
    moved: list[Move]


def diff(
    old: Version, new: Version, compare: int = COMPARED_KEYS, k: int = NEIGHBORS, limit: int = LISTED_KEYS
) -> Diff:
    old_keys, new_keys = old.embedding.keys, new.embedding.keys
    to_new = matching_rows(old_keys, new_keys)
    kept = np.flatnonzero(to_new >= 0)
    to_old = np.full(len(new_keys), -1)
    to_old[to_new[kept]] = kept

    old_rows, new_rows = leading_pairs(old.embedding, new.embedding, to_new, compare)
    before = old.index.search(old.embedding.vectors[old_rows], k, exclude=old_rows[:, None], kind="neighbors")
    after = new.index.search(new.embedding.vectors[new_rows], k, exclude=new_rows[:, None], kind="neighbors")
    before_in_new, after_in_old = _translated(before.rows, to_new), _translated(after.rows, to_old)
    stayed = (before_in_new[:, :, None] == after.rows[:, None, :]).any(axis=2) & (before_in_new >= 0)
    overlaps = stayed.sum(axis=1) / np.maximum(1, (before.rows >= 0).sum(axis=1))
    # Overlap alone would single out words such as "also", whose many near ties reshuffle in every run.
    fell = _cosine_lost(before, new.embedding.vectors, new_rows, before_in_new)
    rose = _cosine_lost(after, old.embedding.vectors, old_rows, after_in_old)
    shifts = (fell + rose) / 2
    moved = [
        Move(
            key=old_keys[old_rows[place]],
            shift=float(shifts[place]),
            overlap=float(overlaps[place]),
            before=_names(old_keys, before.rows[place]),
            after=_names(new_keys, after.rows[place]),
        )
        for place in np.argsort(-shifts, kind="stable")[:limit]
        if shifts[place] > _ROUNDING
    ]
    added, removed = np.flatnonzero(to_old < 0), np.flatnonzero(to_new < 0)
    return Diff(
        added=KeyList(count=len(added), keys=_names(new_keys, added[:limit])),
        removed=KeyList(count=len(removed), keys=_names(old_keys, removed[:limit])),
        shared=len(kept),
        vocabulary_overlap=len(kept) / len(old_keys),
        compared=len(overlaps),
        neighbor_overlap=float(overlaps.mean()) if len(overlaps) else None,
        moved=moved,
    )


def _translated(rows: Longs, to_other: Longs) -> Longs:
    return np.where(rows >= 0, to_other[rows], -1)


def _cosine_lost(hits: Hits, vectors: Floats, rows: Longs, neighbors: Longs) -> Floats:
    """How much further each key is from its `hits` in the other version, which has them at `neighbors`, or -1."""
    cosines = np.empty(neighbors.shape, np.float32)
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        cosines[block] = np.vecdot(unit(vectors[rows[block, None]]), unit(vectors[neighbors[block]]))
    known = neighbors >= 0
    lost: Floats = np.sum(hits.scores - cosines, axis=1, where=known) / np.maximum(1, known.sum(axis=1))
    return lost


def _names(keys: Keys, rows: Longs) -> list[str]:
    return [keys[row] for row in rows.tolist() if row >= 0]

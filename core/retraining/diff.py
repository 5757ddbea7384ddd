"""What changed between two versions. Nothing here depends on whether they are aligned."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Doubles, Floats, Longs
from core.errors import Invalid, NotFound
from core.model import Model
from core.retraining.matching import SharedKeys, in_blocks
from core.search.scan import Hits, Mask, unit
from core.vocabulary import Keys

COMPARED_KEYS = 2000
SEARCHED_KEYS = 20_000
NEIGHBORS = 10
LISTED_KEYS = 20

_BAND = 500  # keys of like frequency, which together say what shift is usual
_SHIFT_NEIGHBORS = 50  # ten are too few to average out chance
_LENGTH_POWER = 0.75  # a word that keeps to a few topics has a long vector, and shifts more from sample to sample
_SIGNIFICANT = 4.0  # about the greatest z-score that 20,000 unchanged keys reach
_ENOUGH_NEIGHBORS = 200
_ROUNDING = 1e-5
_NORMAL_UPPER_DECILE = 1.2816  # standard deviations above the median
_LEAST_DEVIATION = 1e-3  # between near copies of one version, no shift of this size is news
_BLOCK = 64  # keys whose neighbours' vectors are in memory at once


class _Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class KeyList(_Documented):
    count: int = Field(examples=[2])
    keys: list[str] = Field(examples=[["podcast", "emoji"]])
    """The most frequent of them."""


class Move(_Documented):
    key: str = Field(examples=["cloud"])
    shift: float = Field(examples=[0.31])
    """How far the cosines to its 50 old neighbours fell, and those to its new ones rose, on average."""
    expected_shift: float = Field(examples=[0.08])
    """What retraining alone gives a key of this frequency and length."""
    z_score: float = Field(examples=[9.2])
    """How far `shift` is above that, in standard deviations."""
    significant: bool
    """Whether `z_score` is too high for chance."""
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


class Neighborhoods:
    """The nearest neighbours of some shared keys, in each of two versions."""

    def __init__(self, old: Model, new: Model, shared: SharedKeys, old_rows: Longs, k: int) -> None:
        new_rows = shared.to_new[old_rows]
        self._shared, self._old_rows, self._new_rows = shared, old_rows, new_rows
        self.before, self.after = old.neighbors_of_rows(old_rows, k), new.neighbors_of_rows(new_rows, k)

    def overlaps(self, k: int) -> Doubles:
        """For each key, the share of its first k neighbours that stayed among them."""
        shares: Doubles = self._stayed(k).sum(axis=1) / np.maximum(1, (self.before.rows[:, :k] >= 0).sum(axis=1))
        return shares

    def overlap_apart_from_spelling(self, k: int, n: int) -> float | None:
        """The share that stayed of the neighbours that have no character n-gram in common with their key.

        With subwords, words that are spelt alike stay neighbours even after training on noise. Where nearly all
        neighbours are such, as among numbered keys, all of them count.
        """

        def ngrams(row: int) -> set[str]:
            word = f"<{self._shared.old.keys[row]}>"
            return {word[start : start + n] for start in range(len(word) - n + 1)}

        neighbors = self.before.rows[:, :k]
        unlike = np.zeros(neighbors.shape, bool)
        for place, row in enumerate(self._old_rows.tolist()):
            own = ngrams(row)
            unlike[place] = [near >= 0 and own.isdisjoint(ngrams(near)) for near in neighbors[place].tolist()]
        counted = unlike if unlike.sum() >= _ENOUGH_NEIGHBORS else neighbors >= 0
        return float(self._stayed(k)[counted].mean()) if counted.any() else None

    def shifts(self) -> Floats:
        """For each key, `Move.shift`. Overlap would single out words such as "also", whose near ties reshuffle."""
        shared, before, after = self._shared, self.before, self.after
        fell = _cosine_lost(before, shared.new.vectors, self._new_rows, _translated(before.rows, shared.to_new))
        rose = _cosine_lost(after, shared.old.vectors, self._old_rows, _translated(after.rows, shared.to_old))
        return (fell + rose) / 2

    def _stayed(self, k: int) -> Mask:
        """(keys, k): whether each old neighbour is a new one too."""
        before = _translated(self.before.rows[:, :k], self._shared.to_new)
        stayed: Mask = (before[:, :, None] == self.after.rows[:, None, :k]).any(axis=2) & (before >= 0)
        return stayed


def diff(
    old: Model,
    new: Model,
    compare: int | None = None,
    k: int = NEIGHBORS,
    limit: int = LISTED_KEYS,
    keys: Sequence[str] = (),
) -> Diff:
    """`moved` holds `keys` or, without any, the `limit` that moved most."""
    shared = SharedKeys(old.embedding, new.embedding)
    compared = shared.most_frequent(compare or COMPARED_KEYS)
    overlaps = np.concatenate([Neighborhoods(old, new, shared, rows, k).overlaps(k) for rows in in_blocks(compared)])
    if keys:
        candidates = np.unique([_shared_row(key, old, new, shared) for key in keys])
    else:
        candidates = shared.most_frequent((compare or SEARCHED_KEYS) if limit else 0)
    shifts = sorted(_shifts(old, new, shared, candidates), key=lambda shift: -shift.z_score)
    listed = shifts if keys else [shift for shift in shifts if shift.shift > _ROUNDING][:limit]
    added, removed = np.flatnonzero(shared.to_old < 0), np.flatnonzero(shared.to_new < 0)
    return Diff(
        added=KeyList(count=len(added), keys=_names(shared.new.keys, added[:limit])),
        removed=KeyList(count=len(removed), keys=_names(shared.old.keys, removed[:limit])),
        shared=len(shared.ranked),
        vocabulary_overlap=shared.vocabulary_overlap,
        compared=len(compared),
        neighbor_overlap=float(overlaps.mean()) if len(overlaps) else None,
        moved=_moves(old, new, shared, listed, k),
    )


def _shared_row(key: str, old: Model, new: Model, shared: SharedKeys) -> int:
    """The old row of a key that both versions have."""
    for side, model in (("from", old), ("to", new)):
        if model.embedding.row(key) is None:
            raise NotFound("unknown_key", f"The key {key[:100]!r} is not in the `{side}` version.", key=key[:100])
    row = old.row_of(key)
    if shared.to_new[row] < 0 or not len(shared.with_vectors(np.array([row]))):
        message = f"{key[:100]!r} cannot be compared: in one version it has no vector, or another spelling."
        raise Invalid("key_not_shared", message, key=key[:100])
    return row


class _Shift(NamedTuple):
    old_row: int
    shift: float
    expected: float
    z_score: float


def _shifts(old: Model, new: Model, shared: SharedKeys, old_rows: Longs) -> Iterator[_Shift]:
    """Each key's shift, set against the quantiles of its whole band of frequency.

    Most keys keep their meaning, so their shifts are what another seed and another sample give at that frequency. The
    few true changes do not sway a quantile.
    """
    wanted = np.zeros(len(shared.old), bool)
    wanted[old_rows] = True
    for band in in_blocks(shared.ranked, _BAND):
        if not wanted[band].any():
            continue
        rows = shared.with_vectors(band)
        shifts = Neighborhoods(old, new, shared, rows, _SHIFT_NEIGHBORS).shifts()
        old_vectors, new_vectors = shared.old.vectors[rows], shared.new.vectors[shared.to_new[rows]]
        scales = np.sqrt(np.linalg.norm(old_vectors, axis=1) * np.linalg.norm(new_vectors, axis=1)) ** _LENGTH_POWER
        median, upper = np.quantile(shifts / scales, [0.5, 0.9])
        expected, deviations = median * scales, (upper - median) / _NORMAL_UPPER_DECILE * scales
        z_scores = (shifts - expected) / np.maximum(deviations, _LEAST_DEVIATION)
        for place in np.flatnonzero(wanted[rows]):
            yield _Shift(int(rows[place]), float(shifts[place]), float(expected[place]), float(z_scores[place]))


def _moves(old: Model, new: Model, shared: SharedKeys, shifts: Sequence[_Shift], k: int) -> list[Move]:
    found = Neighborhoods(old, new, shared, np.array([shift.old_row for shift in shifts], np.int64), k)
    return [
        Move(
            key=shared.old.keys[shift.old_row],
            shift=shift.shift,
            expected_shift=shift.expected,
            z_score=shift.z_score,
            significant=shift.z_score > _SIGNIFICANT,
            overlap=overlap,
            before=_names(shared.old.keys, before),
            after=_names(shared.new.keys, after),
        )
        for shift, overlap, before, after in zip(
            shifts, found.overlaps(k).tolist(), found.before.rows, found.after.rows, strict=True
        )
    ]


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

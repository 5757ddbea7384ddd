"""What changed between two versions. Nothing here depends on whether they are aligned."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from core.arrays import Doubles, Floats, Longs
from core.errors import Invalid
from core.model import Model
from core.retraining.matching import SharedKeys
from core.search.scan import Hits, Mask, unit
from core.vocabulary import Keys

COMPARED_KEYS = 2000
SEARCHED_KEYS = 10_000
NEIGHBORS = 10
LISTED_KEYS = 20

_BAND = 500  # keys of like frequency, which together say what shift is usual
_SHIFT_NEIGHBORS = 50  # ten are too few to average out chance
_LENGTH_POWER = 0.75  # a word that keeps to a few topics has a long vector, and shifts more from sample to sample
_SIGNIFICANT = 4.0  # about the greatest z-score that 10,000 unchanged keys reach
_ENOUGH_NEIGHBORS = 200
_ROUNDING = 1e-5
_LEAST_SPREAD = 1e-3  # between near copies of one version, no shift of this size is news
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

    def __init__(self, old: Model, new: Model, shared: SharedKeys, old_rows: Longs, new_rows: Longs, k: int) -> None:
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
    old_rows, new_rows = shared.most_frequent(len(old.embedding))  # a key's place in these is its rank
    compared = np.arange(min(len(old_rows), compare or COMPARED_KEYS))
    if keys:
        candidates = np.unique([_rank_of(key, old, new, old_rows) for key in keys])
    else:
        candidates = np.arange(min(len(old_rows), compare or SEARCHED_KEYS) if limit else 0)

    # Whole bands are measured, so that a key's figures do not depend on what else was asked.
    bands = np.minimum(np.arange(len(old_rows)) // _BAND, max(0, len(old_rows) // _BAND - 1))
    ranks = np.flatnonzero(np.isin(bands, bands[np.concatenate([compared, candidates])]))
    found = Neighborhoods(old, new, shared, old_rows[ranks], new_rows[ranks], max(k, _SHIFT_NEIGHBORS))
    overlaps, shifts = found.overlaps(k), found.shifts()
    lengths = _lengths(shared.old.vectors[old_rows[ranks]], shared.new.vectors[new_rows[ranks]])
    expected, z_scores = _against_band(shifts, bands[ranks], lengths**_LENGTH_POWER)

    places = np.searchsorted(ranks, candidates)
    places = places[np.argsort(-z_scores[places], kind="stable")]
    moved = [
        Move(
            key=shared.old.keys[old_rows[ranks[place]]],
            shift=float(shifts[place]),
            expected_shift=float(expected[place]),
            z_score=float(z_scores[place]),
            significant=bool(z_scores[place] > _SIGNIFICANT),
            overlap=float(overlaps[place]),
            before=_names(shared.old.keys, found.before.rows[place, :k]),
            after=_names(shared.new.keys, found.after.rows[place, :k]),
        )
        for place in (places if keys else places[shifts[places] > _ROUNDING][:limit])
    ]
    added, removed = np.flatnonzero(shared.to_old < 0), np.flatnonzero(shared.to_new < 0)
    return Diff(
        added=KeyList(count=len(added), keys=_names(shared.new.keys, added[:limit])),
        removed=KeyList(count=len(removed), keys=_names(shared.old.keys, removed[:limit])),
        shared=len(shared.old) - len(removed),
        vocabulary_overlap=shared.vocabulary_overlap,
        compared=len(compared),
        neighbor_overlap=float(overlaps[compared].mean()) if len(compared) else None,
        moved=moved,
    )


def _rank_of(key: str, old: Model, new: Model, ranked_rows: Longs) -> int:
    row = old.row_of(key)
    new.row_of(old.embedding.keys[row])
    if not len(ranks := np.flatnonzero(ranked_rows == row)):
        message = f"{key[:100]!r} cannot be compared: in one version it has no vector, or another spelling."
        raise Invalid("key_not_shared", message, key=key[:100])
    return int(ranks[0])


def _lengths(old: Floats, new: Floats) -> Floats:
    """The geometric mean of each key's two vectors' lengths."""
    lengths: Floats = np.sqrt(np.linalg.norm(old, axis=1) * np.linalg.norm(new, axis=1))
    return lengths


def _against_band(shifts: Floats, bands: Longs, scales: Floats) -> tuple[Doubles, Doubles]:
    """Each shift's expected value and z-score, from the quantiles of shift / scale in its band.

    Most keys keep their meaning, so their shifts are what another seed and another sample give at that frequency. The
    few true changes do not sway a quantile.
    """
    expected, spread = np.empty((2, len(shifts)))
    for band in np.unique(bands):
        peers = bands == band
        median, upper = np.quantile(shifts[peers] / scales[peers], [0.5, 0.9])
        expected[peers] = median * scales[peers]
        spread[peers] = (upper - median) / 1.2816 * scales[peers]  # 1.2816 is the 0.9 quantile of a normal
    return expected, (shifts - expected) / np.maximum(spread, _LEAST_SPREAD)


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

"""Learning from pairs of a text and its key. A key's vector is that of its document, if any, plus a row of its own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.documents.lexicon import hash_of, signs
from core.documents.model import TextModel
from core.documents.term_pairs import ADJACENT, term_pairs
from core.params import TwoTowerParams
from core.progress import Tick
from core.training.texts.counting import Counted
from core.training.texts.pair_table import Pairs, PairTable

_IDF_POWER = 0.25
_ADJACENT_WEIGHT, _NEAR_WEIGHT = 0.5, 0.3  # beside a term's, which is about 1
_FIRST_LENGTH = 0.15  # of a term's row, where there are no documents to start from
_PAIR_NUMBERS = 1 << 25  # that the rows of pairs of terms may take
_COUNTED_TEXTS = 100_000
_FEWEST_TO_HOLD_OUT, _MOST_HELD_OUT = 200, 2000  # distinct texts
_CHANCE = 1.5  # standard errors


class HeldOutRanks(NamedTuple):
    """Where each held-out pair's key ranks for its text, before and after training on the other pairs."""

    before: Longs
    after: Longs


class Learnt(NamedTuple):
    model: TextModel
    clicked: Longs
    """The keys that some pair has, ascending."""
    key_rows: Floats
    """What each of them adds to the vector of its text."""
    epochs: int
    losses: list[float]
    held_out: HeldOutRanks | None
    """None if the pairs are too few."""
    terms_adapted: bool


def blank_model(counted: Counted, width: int, dim: int) -> TextModel:
    """Short random rows in the first `width` dimensions, which are the same in every run."""
    axes = _FIRST_LENGTH * np.eye(width, dim, dtype=np.float32)
    rows = signs(np.fromiter(map(hash_of, counted.lexicon.terms), np.int32), width) @ axes
    weights = _weights(counted)
    return TextModel(
        counted.lexicon, rows, weights[:-1], np.zeros(0, np.int64), axes, float(weights[-1]), 0.0, axes[:0]
    )


def learn_pairs(
    start: TextModel, counted: Counted, pairs: Pairs, params: TwoTowerParams, choose_epochs: bool, tick: Tick
) -> Learnt:
    """Hold out some texts, and see for how many epochs training helps, up to `params.epochs`; then train on all."""
    table = PairTable(_with_term_pairs(start, counted, pairs), pairs, params)
    epochs, adapt_terms, held_out, done = params.epochs, True, None, 0.0
    if len(pairs.texts.written) >= _FEWEST_TO_HOLD_OUT:
        (asked, kept), done = _hold_out(pairs, np.random.default_rng(params.seed)), 0.5
        towers = table.towers(kept, adapt_terms)
        ranks = [table.ranks(asked, towers.average)]
        for epoch in range(params.epochs):
            towers.run(epoch, epoch + 1, _within(tick, 0, done, epoch, params.epochs))
            ranks.append(table.ranks(asked, towers.average))
            if choose_epochs and any(_is_better(earlier, ranks[-1]) for earlier in ranks[1:]):
                epochs, ranks = epoch, ranks[:-1]
                break
            if choose_epochs and epoch and not pairs.documents.written and not _is_better(ranks[-1], ranks[-2]):
                break  # labels level off and stay there, so the rest of the trial would tell nothing
        held_out = HeldOutRanks(before=ranks[0], after=ranks[-1])
        # If new texts fare worse than before, only the keys learn: they still move towards the texts that led to them.
        if (pairs.documents.written or start.pretrained) and _is_better(held_out.before, held_out.after):
            adapt_terms, towers = False, table.towers(kept, adapt_terms=False)
            for epoch in range(epochs):
                towers.run(epoch, epoch + 1, lambda _: tick(done))
            held_out = held_out._replace(after=table.ranks(asked, towers.average))
        del towers
    towers, losses = table.towers(np.arange(len(pairs.key_of)), adapt_terms), []
    for epoch in range(epochs):
        loss, examples = towers.run(epoch, epoch + 1, _within(tick, done, 1, epoch, epochs))
        losses.append(loss / examples)
    model, key_rows = table.result(towers.average)
    return Learnt(model, table.clicked, key_rows, epochs, losses, held_out, adapt_terms)


def _hold_out(pairs: Pairs, random: np.random.Generator) -> tuple[Longs, Longs]:
    """One pair of each of some texts, to ask; and all pairs of the other texts, to learn from."""
    texts = len(pairs.texts.written)
    is_held_out = (random.permutation(texts) < min(texts // 10, _MOST_HELD_OUT))[pairs.text_of]
    theirs = random.permutation(np.flatnonzero(is_held_out))
    return theirs[np.unique(pairs.text_of[theirs], return_index=True)[1]], np.flatnonzero(~is_held_out)


def _within(tick: Tick, start: float, stop: float, epoch: int, epochs: int) -> Tick:
    return lambda done: tick(start + (stop - start) * (epoch + done) / epochs)


def _is_better(these: Longs, those: Longs) -> bool:
    """Whether these ranks have a greater mean reciprocal than those of the same questions, beyond chance."""
    gains = 1 / these - 1 / those
    return bool(gains.mean() > _CHANCE * gains.std() / len(gains) ** 0.5)


def _weights(counted: Counted) -> Floats:
    """For each term, and last for an unlisted stem. They are nearly equal: training finds out which words matter."""
    idf = np.log((counted.texts.words.size + 1) / (np.append(counted.holders, 1).clip(1) + 0.5))
    return np.asarray((idf.clip(0.1) / 6) ** _IDF_POWER, np.float32)


def _with_term_pairs(start: TextModel, counted: Counted, pairs: Pairs) -> TextModel:
    """A model with the same vectors, but with the weights for training, and a row of zeros for each frequent pair."""
    dim, words = start.rows.shape[1], pairs.texts.words
    owners, codes = term_pairs(words.take(np.arange(0, words.size, 1 + words.size // _COUNTED_TEXTS)))
    order = np.lexsort(np.stack([owners, codes]))
    once_a_text = (np.diff(codes[order], prepend=-1) != 0) | (np.diff(owners[order], prepend=-1) != 0)
    codes, holders = np.unique(codes[order][once_a_text], return_counts=True)
    most = min(np.count_nonzero(holders > 1), _PAIR_NUMBERS // dim)
    codes = np.sort(codes[np.argsort(-holders, kind="stable")[:most]])
    weights = _weights(counted)
    model = replace(
        start,
        rows=np.pad(start.rows * (start.weights / weights[:-1])[:, None], [(0, len(codes)), (0, 0)]),
        weights=np.append(weights[:-1], np.where(codes & ADJACENT, _ADJACENT_WEIGHT, _NEAR_WEIGHT)).astype(np.float32),
        pairs=codes,
        unlisted_axes=start.unlisted_axes * np.float32(start.unlisted_weight / weights[-1]),
        unlisted_weight=float(weights[-1]),
    )
    sample = counted.texts.words.take(np.arange(0, counted.texts.words.size, 1 + counted.texts.words.size // 500))
    before, after = (float(np.linalg.norm(one.sums(one.shares(sample)))) for one in (start, model))
    model.rows[:] *= (scale := before / after if after else 1)
    model.unlisted_axes[:] *= scale
    return model

"""Learning from pairs of a text and its key. A key's vector is that of its document, if any, plus a row of its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from core.arrays import Floats, Ids, Longs
from core.documents.lexicon import UNLISTED, hash_of, signs
from core.documents.model import TextModel
from core.documents.term_pairs import ADJACENT, term_pairs
from core.documents.words import blocks_of
from core.params import TwoTowerParams
from core.progress import Tick
from core.search.scan import inverse_lengths, unit
from core.training.texts.counting import Counted, Texts
from core.training.texts.held_out import ranks_of
from core.training.texts.pair_examples import PairExamples
from core.training.two_tower.bags import Bags
from core.training.two_tower.towers import Descent, Towers

_IDF_POWER = 0.25
_ADJACENT_WEIGHT, _NEAR_WEIGHT, _NGRAM_WEIGHT = 0.5, 0.3, 0.35  # beside a term's, which is about 1
_FIRST_LENGTH = 0.1  # of a term's row, where there are no documents to start from
_FIRST_KEY_LENGTH = 0.5
_PAIR_NUMBERS = 1 << 25  # that the rows of pairs of terms may take
_COUNTED_TEXTS = 100_000
_MOST_TERMS = 200  # of a document, while training
_FEWEST_TO_HOLD_OUT, _MOST_HELD_OUT, _MOST_RIVALS = 200, 2000, 10_000
_CHANCE = 1.5  # standard errors
_FROZEN = 1e30  # Adagrad's sum of squares for a row that must not move


@dataclass(frozen=True, eq=False)
class Pairs:
    """What is learnt from."""

    texts: Texts
    """Distinct."""
    documents: Texts
    """One for each key, or none."""
    keys: int
    text_of: Ids
    key_of: Ids
    """For each pair."""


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
    """Hold out some pairs, and see for how many epochs training helps, up to `params.epochs`; then train on all."""
    table = _Table(_with_term_pairs(start, counted, pairs), pairs, params)
    order = np.random.default_rng(params.seed).permutation(len(pairs.key_of))
    epochs, adapt_terms, held_out, done = params.epochs, True, None, 0.0
    if len(order) >= _FEWEST_TO_HOLD_OUT:
        asked, kept = np.split(order, [min(len(order) // 10, _MOST_HELD_OUT)])
        towers, ranks_in, done = table.towers(kept, adapt_terms), table.examiner(asked), 0.5
        ranks = [ranks_in(towers.average)]
        for epoch in range(params.epochs):
            towers.run(epoch, epoch + 1, _within(tick, 0, done, epoch, params.epochs))
            ranks.append(ranks_in(towers.average))
            if choose_epochs and any(_is_better(earlier, ranks[-1]) for earlier in ranks[1:]):
                epochs = epoch
                break
        del towers
        held_out = HeldOutRanks(before=ranks[0], after=ranks[epochs])
        # If new texts fare worse than before, only the keys learn: they still move towards the texts that led to them.
        if (pairs.documents.written or start.pretrained) and _is_better(held_out.before, held_out.after):
            adapt_terms, towers = False, table.towers(kept, adapt_terms=False)
            for epoch in range(epochs):
                towers.run(epoch, epoch + 1, lambda _: tick(done))
            held_out = held_out._replace(after=ranks_in(towers.average))
    towers, losses = table.towers(order, adapt_terms), []
    for epoch in range(epochs):
        loss, examples = towers.run(epoch, epoch + 1, _within(tick, done, 1, epoch, epochs))
        losses.append(loss / examples)
    model, key_rows = table.result(towers.average)
    return Learnt(model, table.clicked, key_rows, epochs, losses, held_out, adapt_terms)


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
    order = np.lexsort([owners, codes])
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


class _Table:
    """The trainer's rows: the model's, then character n-grams', the pretrained tokens', and the clicked keys' own."""

    def __init__(self, model: TextModel, pairs: Pairs, params: TwoTowerParams) -> None:
        self._model, self._pairs, self._params = model, pairs, params
        self.clicked: Longs = np.unique(pairs.key_of).astype(np.int64)
        # With documents, n-grams would multiply the time for little gain.
        self._ngrams = _shared_ngrams(model, none=bool(pairs.documents.written))
        self._tokens_from = len(model.rows) + self._ngrams.shape[1]
        texts, documents_bags = self._bags(pairs.texts), self._bags(pairs.documents)
        self._tokens = _keep_used(self._tokens_from, texts, documents_bags)
        self._texts, self._keys_from = texts, self._tokens_from + len(self._tokens)
        documents = documents_bags.matrix(self._keys_from)
        documents.resize(pairs.keys, self._keys_from)
        own = eye_array(pairs.keys, dtype=np.float32, format="csc")[:, self.clicked].tocsr()
        self._keys = Bags.of_matrix(hstack([documents, own], format="csr"))

    def _bags(self, texts: Texts) -> Bags:
        model, found = self._model, [Bags.of_lists([])]
        for some in map(texts.part, blocks_of(texts.written)):
            shares = model.shares(some.words)
            terms = shares.where(shares.rows < UNLISTED).heaviest(_MOST_TERMS).matrix(len(model.rows))
            parts = [terms, terms @ self._ngrams]
            if pretrained := model.pretrained:
                tokens = pretrained.tokens(some.written)
                tokens = tokens._replace(weights=inverse_lengths(tokens.sums(pretrained.rows))[tokens.owners])
                parts.append(tokens.matrix(len(pretrained.rows)))
                parts[-1].sum_duplicates()
            found.append(Bags.of_matrix(hstack(parts, format="csr")))
        return Bags.joined(found)

    def towers(self, chosen: Longs, adapt_terms: bool) -> Towers:
        """Ready to train on these pairs."""
        model, params, pairs = self._model, self._params, self._pairs
        text_of, key_of = pairs.text_of[chosen], pairs.key_of[chosen]
        examples = PairExamples(self._texts, self._keys, (text_of, key_of), params.dropout, params.negatives)
        descent = Descent(params.learning_rate, params.temperature, 0.0, threads=params.threads, seed=params.seed)
        towers = Towers(examples, self._keys_from + len(self.clicked), params.dim, np.ones(1, np.float32), descent)
        towers.table[: len(model.rows)] = model.rows
        if pretrained := model.pretrained:
            towers.table[self._tokens_from : self._keys_from] = pretrained.rows[self._tokens] @ pretrained.projection
        towers.state["squares"][self._tokens_from if adapt_terms else 0 : self._keys_from] = _FROZEN
        # A key with no text starts at the mean of the texts that led to it.
        bare = np.flatnonzero(self._keys.lengths[self.clicked] == 1)
        led_to = csr_array((np.ones(len(chosen), np.float32), (key_of, text_of)), (pairs.keys, self._texts.size))
        means = (led_to[self.clicked[bare]] @ self._texts.matrix(len(towers.table))) @ towers.state["table"]
        towers.state["table"][self._keys_from + bare] = _FIRST_KEY_LENGTH * unit(means)
        return towers

    def examiner(self, held_out: Longs) -> Callable[[Floats], Longs]:
        """What gives these pairs' ranks, from the trainer's table."""
        pairs = self._pairs
        rivals = np.union1d(pairs.key_of[held_out], np.arange(0, pairs.keys, 1 + pairs.keys // _MOST_RIVALS))
        texts, keys = self._texts.take(pairs.text_of[held_out]), self._keys.take(rivals)
        answers = rivals.searchsorted(pairs.key_of[held_out])
        return lambda table: ranks_of(texts.sums(table), keys.sums(table), answers)

    def result(self, table: Floats) -> tuple[TextModel, Floats]:
        """The model, with each term's n-grams added to its row; and the clicked keys' own rows."""
        size, table = len(self._model.rows), table[:, : self._params.dim]
        rows = table[:size] + self._ngrams @ table[size : self._tokens_from]
        return replace(self._model, rows=rows), table[self._keys_from :].copy()


def _keep_used(first: int, *bags: Bags) -> Longs:
    """Renumber, in place, the rows from `first` on that some bag uses. Returns their old numbers, less `first`."""
    used = np.unique(np.concatenate([np.unique(some.rows[some.rows >= first]) for some in bags]))
    for some in bags:
        later = some.rows >= first
        some.rows[later] = first + used.searchsorted(some.rows[later])
    return used.astype(np.int64) - first


def _shared_ngrams(model: TextModel, none: bool) -> csr_array:
    """(the model's rows, n-grams): the runs of 3 and 4 characters that a term shares with another."""
    columns: dict[str, int] = {}
    words = () if none else (f"<{term.strip()}>" for term in model.lexicon.terms)
    ngrams = (dict.fromkeys(word[at : at + n] for n in (3, 4) for at in range(len(word) - n + 1)) for word in words)
    matrix = Bags.of_lists([columns.setdefault(ngram, len(columns)) for ngram in some] for some in ngrams).matrix(
        len(columns)
    )
    matrix.resize(len(model.rows), len(columns))
    return matrix[:, np.bincount(matrix.indices, minlength=len(columns)) > 1] * np.float32(_NGRAM_WEIGHT)

"""A text model laid out as the one table of rows that the two-tower trainer learns."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, hstack

from core.arrays import Floats, Ids, Longs
from core.documents.lexicon import UNLISTED
from core.documents.model import TextModel
from core.documents.words import blocks_of
from core.params import TwoTowerParams
from core.search.scan import inverse_lengths, unit
from core.training.texts.counting import Texts
from core.training.texts.held_out import ranks_of
from core.training.texts.pair_examples import PairExamples
from core.training.two_tower.bags import Bags
from core.training.two_tower.towers import Descent, Towers

_NGRAM_WEIGHT = 0.35  # beside the term's own row
_FIRST_KEY_LENGTH = 0.5
_MOST_TERMS = 200  # of a document, while training
_MOST_RIVALS = 10_000  # keys that a held-out pair's key is ranked among, beside the other held-out ones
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


class PairTable:
    """Its rows are the model's, then character n-grams', the pretrained tokens', and the clicked keys' own."""

    def __init__(self, model: TextModel, pairs: Pairs, params: TwoTowerParams) -> None:
        self._model, self._pairs, self._params = model, pairs, params
        self.clicked: Longs = np.unique(pairs.key_of).astype(np.int64)
        # With documents, n-grams would multiply the time for little gain.
        terms = [] if pairs.documents.written else list(model.lexicon.terms)
        self._ngrams = _shared_ngrams(terms, len(model.rows))
        self._tokens_from = len(model.rows) + self._ngrams.shape[1]
        self._texts = self._bags(pairs.texts)
        self._documents = self._bags(pairs.documents) if pairs.documents.written else Bags.of_lists([[]] * pairs.keys)
        self._tokens = _keep_used(self._tokens_from, self._texts, self._documents)
        self._keys_from = self._tokens_from + len(self._tokens)
        self._own_rows = (self._keys_from + self.clicked.searchsorted(np.arange(pairs.keys))).astype(np.int32)

    def _bags(self, texts: Texts) -> Bags:
        model, found = self._model, []
        for some in map(texts.part, blocks_of(texts.written)):
            shares = model.shares(some.words)
            terms = shares.where(shares.rows < UNLISTED).heaviest(_MOST_TERMS).matrix(len(model.rows))
            parts = [terms, terms @ self._ngrams]
            if pretrained := model.pretrained:
                tokens = pretrained.tokens(some.written)
                tokens = tokens._replace(weights=inverse_lengths(tokens.sums(pretrained.rows))[tokens.owners])
                parts.append(tokens.matrix(len(pretrained.rows)))
                parts[-1].sum_duplicates()
                parts[-1].eliminate_zeros()
            found.append(Bags.of_matrix(hstack(parts, format="csr")))
        return Bags.joined(found)

    def towers(self, chosen: Longs, adapt_terms: bool) -> Towers:
        """Ready to train on these pairs."""
        model, params, pairs = self._model, self._params, self._pairs
        text_of, key_of = pairs.text_of[chosen], pairs.key_of[chosen]
        examples = PairExamples(
            self._texts, self._documents, self._own_rows, (text_of, key_of), params.dropout, params.negatives
        )
        descent = Descent(params.learning_rate, params.temperature, 0.0, threads=params.threads, seed=params.seed)
        towers = Towers(examples, self._keys_from + len(self.clicked), params.dim, np.ones(1, np.float32), descent)
        towers.table[: len(model.rows)] = model.rows
        if pretrained := model.pretrained:
            towers.table[self._tokens_from : self._keys_from] = pretrained.rows[self._tokens] @ pretrained.projection
        towers.state["squares"][self._tokens_from if adapt_terms else 0 : self._keys_from] = _FROZEN
        # A key with no document starts at the mean of the texts that led to it.
        bare = self.clicked[self._documents.lengths[self.clicked] == 0]
        led_to = csr_array((np.ones(len(chosen), np.float32), (key_of, text_of)), (pairs.keys, self._texts.size))
        means = (led_to[bare] @ self._texts.matrix(len(towers.table))) @ towers.state["table"]
        towers.state["table"][self._own_rows[bare]] = _FIRST_KEY_LENGTH * unit(means)
        return towers

    def ranks(self, asked: Longs, table: Floats) -> Longs:
        """Where these pairs' keys rank for their texts, by the trainer's table."""
        pairs = self._pairs
        rivals = np.union1d(pairs.key_of[asked], np.arange(0, pairs.keys, 1 + pairs.keys // _MOST_RIVALS))
        keys, clicked = self._documents.take(rivals).sums(table), np.isin(rivals, self.clicked)
        keys[clicked] += table[self._own_rows[rivals[clicked]]]
        texts = self._texts.take(pairs.text_of[asked]).sums(table)
        return ranks_of(texts, keys, rivals.searchsorted(pairs.key_of[asked]))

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


def _shared_ngrams(terms: list[str], rows: int) -> csr_array:
    """(rows, n-grams): the runs of 3 and 4 characters that a term shares with another."""
    columns: dict[str, int] = {}

    def columns_of(word: str) -> list[int]:
        ngrams = dict.fromkeys(word[at : at + n] for n in (3, 4) for at in range(len(word) - n + 1))
        return [columns.setdefault(ngram, len(columns)) for ngram in ngrams]

    of_terms = [columns_of(f"<{term.strip()}>") for term in terms]
    matrix = Bags.of_lists(of_terms + [[]] * (rows - len(terms))).matrix(len(columns))
    return csr_array(matrix[:, np.bincount(matrix.indices, minlength=len(columns)) > 1] * np.float32(_NGRAM_WEIGHT))

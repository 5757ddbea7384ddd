"""Adapting pretrained word or token vectors to a corpus, by skip-gram or CBOW, without losing what they knew.

The corpus's words start from their pretrained directions and are trained gently. Each then keeps a share of its move
that grows with its count. Lengths stay, since they are the words' weights in a text, and so does every other key.
"""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.corpus import Corpus
from core.embedding import Embedding, Weights
from core.errors import Invalid
from core.limits import Limits
from core.params import Params
from core.progress import Report, ignore
from core.search.scan import Mask, unit
from core.training.defaults import resolve
from core.training.train import Checkpoints, Trained, train, trainer_for
from core.training.trainer import Start, Trainer, TrainingTask
from core.vocabulary import Keys

_START_LENGTH = 2.5  # about what training from nothing ends with
_MOST_EPOCHS = 8
_LEARNING_RATE = 0.025
# A word keeps _GREATEST_SHARE · count / (count + _HALFWAY_COUNT) of its move.
_GREATEST_SHARE = 0.6
_HALFWAY_COUNT = 30


class _Priors(NamedTuple):
    """What the pretrained model says of each of the corpus's keys."""

    rows: Longs
    """The row of exactly this key, or -1."""
    vectors: Floats
    """From that row, from another spelling's or from pieces; or else zeros."""
    is_known: Mask
    """Whether the vector is a row's, and no guess."""


def adapt(
    corpus: Corpus,
    given: Params,
    pretrained: Embedding,
    limits: Limits,
    scratch: Path,
    report: Report = ignore,
    checkpoints: Checkpoints | None = None,
) -> Trained:
    """The result has the pretrained keys in their order, then the corpus's new ones, all in the same space."""
    params = _gentle(given, corpus, pretrained)
    found: list[_Priors] = []

    def make_trainer(task: TrainingTask[Any]) -> Trainer[Any]:
        found.append(priors := _look_up(pretrained, task.vocabulary.keys))
        started = np.flatnonzero(priors.vectors.any(axis=1))
        inputs = _START_LENGTH * unit(priors.vectors[started])
        return trainer_for(task.params)(replace(task, start=Start(Weights(inputs, inputs[:0]), None, started)))

    trained = train(corpus, params, limits, scratch, report, None, checkpoints, make_trainer)
    (priors,), learnt = found, trained.embedding
    merged = _merged(pretrained, learnt, priors.rows, _blended(priors, learnt))
    tally = {"keys_adapted": int(np.count_nonzero(priors.rows >= 0)), "keys_added": len(merged) - len(pretrained)}
    return replace(trained, embedding=merged, tally=trained.tally | tally)


def _gentle(given: Params, corpus: Corpus, pretrained: Embedding) -> Params:
    if pretrained.text_encoder and not pretrained.pieces:
        raise _refusal("Its keys are documents or labels, and not words. Start from word vectors or a Model2Vec model.")
    if given.algorithm == "glove":
        raise _refusal("GloVe cannot start from other vectors. Use skipgram or cbow.")
    if given.dim not in (None, pretrained.dim):
        raise _refusal(f"It has {pretrained.dim} dimensions, and params.dim is {given.dim}. Leave params.dim out.")
    if given.subwords or given.center or given.vectors not in (None, "input"):
        raise _refusal("The result stays in its space. Leave params.subwords, params.center and params.vectors out.")
    usual = resolve(given, corpus)
    rate = usual.learning_rate if given.loss == "softmax" else min(usual.learning_rate, _LEARNING_RATE)
    chosen = {"epochs": given.epochs or min(usual.epochs, _MOST_EPOCHS), "learning_rate": given.learning_rate or rate}
    return given.model_copy(update=chosen | {"dim": pretrained.dim, "vectors": "input", "center": False})


def _refusal(cause: str) -> Invalid:
    return Invalid("cannot_start_from", f"The job cannot start from this version. {cause}")


def _look_up(pretrained: Embedding, keys: Keys) -> _Priors:
    rows = pretrained.keys.rows_of(keys)
    vectors, is_known = pretrained.vectors[rows], rows >= 0
    for place in np.flatnonzero(rows < 0).tolist():
        key = keys[place]
        # A corpus is mostly read in lower case, and many pretrained models are not.
        spelt = (row for spelling in (key, key.title(), key.upper()) if (row := pretrained.row(spelling)) is not None)
        if (row := next(spelt, None)) is not None:
            vectors[place], is_known[place] = pretrained.vectors[row], True
        else:
            vectors[place] = 0 if (composed := pretrained.compose(key)) is None else composed
    is_known &= vectors.any(axis=1)
    if not vectors.any():
        raise _refusal(f"It knows none of the corpus's {len(keys):,} keys, such as {keys[0]!r}. Check the reader.")
    return _Priors(rows, vectors, is_known)


def _blended(priors: _Priors, learnt: Embedding) -> Floats:
    """The corpus's keys' vectors, on the pretrained scale."""
    assert learnt.counts is not None
    start = unit(priors.vectors)
    moves = learnt.vectors / np.float32(_START_LENGTH) - start
    # Training pushes all words one way, to account for the negatives. That says nothing of their meanings.
    drift = unit(moves.mean(axis=0))
    moves -= np.outer(moves @ drift, drift)
    shares = np.where(priors.is_known, _GREATEST_SHARE * learnt.counts / (learnt.counts + _HALFWAY_COUNT), 1)[:, None]
    directions = unit((1 - shares) * start + shares * unit(start + moves))
    lengths = np.linalg.norm(priors.vectors, axis=1)
    typical = np.median(lengths[priors.is_known] if priors.is_known.any() else lengths[lengths > 0])
    # A row of zeros stays so: it is how a model leaves a token out of texts.
    return np.asarray(
        directions * np.where(priors.is_known | (priors.rows >= 0), lengths, typical)[:, None], np.float32
    )


def _merged(pretrained: Embedding, learnt: Embedding, rows: Longs, adapted: Floats) -> Embedding:
    assert learnt.counts is not None and learnt.documents is not None and learnt.lines is not None
    new = np.flatnonzero(rows < 0)
    size, rows = len(pretrained) + len(new), rows.copy()
    rows[new] = np.arange(len(pretrained), size)
    vectors = np.concatenate([pretrained.vectors, adapted[new]])
    vectors[rows] = adapted
    counts, documents = np.zeros((2, size), np.int64)
    counts[rows], documents[rows] = learnt.counts, learnt.documents
    for total, earlier in (counts, pretrained.counts), (documents, pretrained.documents):
        total[: len(pretrained)] += 0 if earlier is None else earlier
    # Queries are read as before, unless an import has no capitals to lose by the corpus's rules.
    reads_as_before = pretrained.reader or (
        not pretrained.pieces and any(key != key.lower() for key in pretrained.keys)
    )
    spelling = pretrained if reads_as_before else learnt
    return Embedding(
        keys=Keys.of(chain(pretrained.keys, learnt.keys.take(new))),
        vectors=vectors,
        counts=counts,
        documents=documents,
        lines=learnt.lines + (pretrained.lines or 0),
        center=pretrained.center,
        subwords=pretrained.subwords,
        params=learnt.params,
        reader=spelling.reader,
        phrases=spelling.phrases,
        pieces=pretrained.pieces,
    )

"""The input and output matrices of skip-gram and CBOW: how they start, and what they are at the end."""

import numpy as np

from core.arrays import Floats
from core.embedding import Weights
from core.params import Word2VecParams
from core.subwords import Subwords
from core.training.ngrams import Ngrams
from core.training.trainer import TrainingTask

# Inputs start in ±_SPREAD / dim. With word2vec's 0.5, much of the first epoch goes on leaving the saddle at zero.
_SPREAD = 6
_ROWS_AT_ONCE = 4096


def initialise(task: TrainingTask[Word2VecParams], ngrams: Ngrams | None, inputs: Floats, outputs: Floats) -> None:
    """Fill matrices of zeros. `inputs` has a row for each key, then one for each of the n-grams' buckets."""
    random, spread = np.random.default_rng(task.params.seed), _SPREAD / max(task.params.dim, 16)
    for first in range(0, len(inputs), _ROWS_AT_ONCE):
        rows = inputs[first : first + _ROWS_AT_ONCE]
        rows[:] = (random.random(rows.shape, np.float32) - 0.5) * (2 * spread)
    if (start := task.start) is None:
        return
    if len(start.weights.output):  # pretrained vectors come without
        outputs[start.rows] = start.weights.output
    if not (ngrams and start.subwords):
        inputs[start.rows] = start.weights.input
        return
    # What is stored is the mean of a key's own row and its n-grams' rows: solve for the own row.
    order = np.argsort(ngrams.buckets)
    places = order[np.searchsorted(ngrams.buckets, start.subwords.buckets, sorter=order)]
    inputs[len(task.vocabulary) + places] = start.subwords.vectors
    inputs[start.rows] = 0
    from_ngrams = ngrams.averaging[start.rows] @ inputs
    inputs[start.rows] = (start.weights.input - from_ngrams) * np.diff(ngrams.ends)[start.rows, None]


def finish(
    task: TrainingTask[Word2VecParams], ngrams: Ngrams | None, inputs: Floats, outputs: Floats
) -> tuple[Weights, Subwords | None]:
    if not (ngrams and task.params.subword_settings):
        return Weights(inputs, outputs), None
    order = np.argsort(ngrams.buckets)
    subwords = Subwords(task.params.subword_settings, ngrams.buckets[order], inputs[len(task.vocabulary) + order])
    return Weights(ngrams.averaging @ inputs, outputs), subwords

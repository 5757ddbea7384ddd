"""Skip-gram and CBOW with the exact softmax: P(key | h) ∝ exp(h · output[key]), as matrix products over batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from threadpoolctl import threadpool_limits

from core.arrays import Floats
from core.embedding import Weights
from core.errors import TooLarge
from core.params import Word2VecParams
from core.progress import Tick
from core.subwords import Subwords
from core.threads import thread_map
from core.training.matrices import finish, initialise
from core.training.ngrams import most_ngrams, ngrams_of
from core.training.trainer import TrainingTask
from core.training.windows import CHUNK, LONGEST_CHUNK, Chunks, form_blocks, schedule, token_stream
from core.vocabulary import Vocabulary

MAX_KEYS = 20_000
_BLOCK = 256  # examples that are scored at once
_STEPS = 300  # in a run; a larger corpus gets larger batches, up to _BATCH_PAIRS
_BATCH_PAIRS = 1 << 19
_FIRST_SQUARES = 0.1


class Softmax:
    def __init__(self, task: TrainingTask[Word2VecParams]) -> None:
        self._task, self._text, params, size = task, token_stream(task), task.params, len(task.vocabulary)
        if size > MAX_KEYS:
            message = (
                f"The softmax loss scores every key each time, so it takes up to {MAX_KEYS:,} keys, not {size:,}. "
                f"Set params.max_vocab to {MAX_KEYS} or less, or params.loss to 'negative'."
            )
            raise TooLarge("vocabulary_too_large", message, size=size, limit=MAX_KEYS)
        self._ngrams = ngrams_of(task.vocabulary.keys, params.subword_settings) if params.subword_settings else None
        heights = {"input": size + (len(self._ngrams.buckets) if self._ngrams else 0), "output": size}
        self.state = {name: np.zeros((rows, params.dim), np.float32) for name, rows in heights.items()}
        initialise(task, self._ngrams, self.state["input"], self.state["output"])
        self.state |= {
            f"{name}_squares": np.full((rows, 1), _FIRST_SQUARES, np.float32) for name, rows in heights.items()
        }

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: Word2VecParams) -> int:
        size, settings = min(len(vocabulary), MAX_KEYS), params.subword_settings
        ngrams = min(most_ngrams(vocabulary.keys, settings), settings.buckets) if settings else 0
        rows = 3 * (2 * size + ngrams) + 2 * size * params.threads + 3 * _BATCH_PAIRS // params.window
        pairs = max(_BATCH_PAIRS, params.window * LONGEST_CHUNK)
        return 4 * (rows * params.dim + params.threads * _BLOCK * size) + 48 * pairs

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        chunks, params = schedule(self._task, start, stop), self._task.params
        tokens = min(_BATCH_PAIRS // params.window, len(self._task.tokens) * params.epochs // _STEPS)
        step, loss, predictions = max(1, tokens // CHUNK), 0.0, 0.0
        with threadpool_limits(1, "blas"):  # our own threads also share out the exponentials
            for first in range(0, len(chunks.starts), step):
                means, targets = self._examples(Chunks._make(field[first : first + step] for field in chunks))
                if self._ngrams:
                    means = means @ self._ngrams.averaging
                loss += self._step(means, targets, chunks.rates[first], partial(tick, first / len(chunks.starts)))
                predictions += float(targets.sum())
        return loss, predictions

    def result(self) -> tuple[Weights, Subwords | None]:
        return finish(self._task, self._ngrams, self.state["input"], self.state["output"])

    def _examples(self, chunks: Chunks) -> tuple[csr_array, csr_array]:
        """Two (examples, keys) matrices: the keys whose mean is h, and how often h is to predict each key."""
        kept, ends = np.zeros((2, LONGEST_CHUNK + 1), np.int32)
        found, lengths = [], []
        for start, stop, line, stream, _ in zip(*chunks, strict=True):
            number = form_blocks(self._text, start, stop, line, stream, kept, ends)
            found.append(kept[: ends[number]].copy())
            lengths.append(np.diff(ends[: number + 1]))
        sizes = np.concatenate(lengths)
        keys, sizes = np.concatenate(found)[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
        tokens = _one_hot(keys, len(self._task.vocabulary))
        members = _one_hot(np.repeat(np.arange(len(sizes)), sizes), len(sizes))
        blocks = members.T @ tokens
        if self._task.params.algorithm == "cbow":
            shares = np.repeat(1 / (sizes - 1), sizes).astype(np.float32)
            return diags_array(shares) @ (members @ blocks - tokens), tokens
        # All occurrences of a key have the same h, so they are scored once.
        centers = _one_hot(np.unique(keys), tokens.shape[1])
        return centers, centers @ (blocks.T @ blocks - tokens.T @ tokens)

    def _step(self, means: csr_array, targets: csr_array, rate: float, tick: Callable[[], None]) -> float:
        hidden, outputs, threads = means @ self.state["input"], self.state["output"], self._task.params.threads
        loss, h_gradient, output_gradient = gradients(hidden, outputs, targets, threads, lambda done: tick())
        for name, gradient in ("input", means.T @ h_gradient), ("output", output_gradient):
            # AdaGrad, with one sum for each row: a frequent key's gradient is thousands of times a rare one's.
            squares = self.state[f"{name}_squares"]
            squares[:, 0] += np.einsum("ij,ij->i", gradient, gradient) / gradient.shape[1]
            gradient *= np.float32(rate) / np.sqrt(squares)
            self.state[name] -= gradient
        return loss


def gradients(
    hidden: Floats, outputs: Floats, targets: csr_array, threads: int, tick: Tick
) -> tuple[float, Floats, Floats]:
    """-Σ targets · log softmax(hidden @ outputs.T), and its gradients for `hidden` and `outputs`."""
    firsts = range(0, len(hidden), _BLOCK)
    predictions = targets.sum(axis=1)[:, None]
    h_gradient = -(targets @ outputs)
    output_gradients = np.zeros((max(1, min(threads, len(firsts))), *outputs.shape), np.float32)
    true_scores = -float((hidden * h_gradient).sum(dtype=np.float64))

    def normalise(thread: int, first: int) -> float:
        block = slice(first, first + _BLOCK)
        scores = hidden[block] @ outputs.T
        highest = scores.max(axis=1, keepdims=True)
        scores -= highest
        np.exp(np.maximum(scores, -40, out=scores), out=scores)  # smaller ones would lead to denormals
        sums = scores.sum(axis=1, keepdims=True)
        h_gradient[block] += scores @ outputs * (predictions[block] / sums)
        output_gradients[thread] += scores.T @ (hidden[block] * (predictions[block] / sums))
        return float((predictions[block] * (highest + np.log(sums))).sum(dtype=np.float64))

    loss = sum(thread_map(normalise, firsts, threads, tick)) - true_scores
    return loss, h_gradient, output_gradients.sum(axis=0) - targets.T @ hidden


def _one_hot(columns: NDArray[np.integer[Any]], width: int) -> csr_array:
    ones = np.ones(len(columns), np.float32)
    return csr_array((ones, columns, np.arange(len(columns) + 1)), shape=(len(columns), width))

"""Latent semantic analysis: vectors that are alike for words of the same documents."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from core.arrays import Floats, Ids, Longs
from core.search.scan import unit

_TOPICS = 100
_MOST_TOKENS = 600_000
_LONGEST_DOCUMENT = 500  # tokens; a longer line is cut into several
_FEWEST_LINES = 1000
_ITERATIONS = 3


def topics(tokens: Ids, offsets: Longs, words: int, line_keys: Longs | None) -> Floats:
    """(words, topics): unit rows of U Σ, from the TF-IDF matrix of the first `words` words by documents.

    A document is a line or, with `line_keys`, all the lines that led to one key.
    """
    counts = _counts(tokens, offsets, words, line_keys)
    frequencies = np.diff(counts.indptr)
    idf = np.log((counts.shape[1] + 1) / np.maximum(frequencies, 1))
    counts.data = ((1 + np.log(counts.data)) * np.repeat(idf, frequencies)).astype(np.float32)
    matrix = csr_array(counts @ diags_array(1 / np.sqrt((counts * counts).sum(axis=0) + np.float32(1e-9))))
    # Subspace iteration (Halko et al. 2011). The Gram matrix's eigenvectors orthonormalize far sooner than QR does.
    rank = min(_TOPICS, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((words, rank), np.float32)
    for _ in range(_ITERATIONS + 1):
        basis = matrix @ (matrix.T @ basis)
        squares, axes = np.linalg.eigh(basis.T @ basis)
        lengths = np.sqrt(np.maximum(squares, 1e-6 * squares[-1] + 1e-30))  # which tend to Σ²
        basis = basis @ (axes / lengths)
    return unit(basis * np.sqrt(lengths))


def _counts(tokens: Ids, offsets: Longs, words: int, line_keys: Longs | None) -> csr_array:
    """(words, documents), from lines spread evenly over the corpus."""
    step = 1 + len(tokens) // _MOST_TOKENS
    lines = np.arange(0, len(offsets) - 1, min(step, 1 + len(offsets) // _FEWEST_LINES))
    pieces = -(-(offsets[lines + 1] - offsets[lines]) // _LONGEST_DOCUMENT)
    starts = np.repeat(offsets[lines], pieces) + _LONGEST_DOCUMENT * _counting_up(pieces)
    lines = np.repeat(lines, pieces)
    lengths = np.minimum(offsets[lines + 1] - starts, _LONGEST_DOCUMENT)
    step = 1 + int(lengths.sum()) // _MOST_TOKENS  # above 1 where the lines are few and long
    lines, starts, lengths = lines[::step], starts[::step], lengths[::step]
    documents = np.arange(len(starts))
    if line_keys is not None:
        keys = line_keys[lines]
        documents = np.unique(np.where(keys >= 0, keys, -1 - documents), return_inverse=True)[1]
    chosen = tokens[np.repeat(starts, lengths) + _counting_up(lengths)]
    known = chosen < words
    entries = np.ones(np.count_nonzero(known), np.float32), (chosen[known], np.repeat(documents, lengths)[known])
    return csr_array(entries, (words, documents.max() + 1))


def _counting_up(lengths: Longs) -> Longs:
    """0, 1, … up to each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)

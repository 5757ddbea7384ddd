"""Terms' rows from documents alone, in closed form: a part for topics, and a part that keeps each term itself.

Let A be the documents' shares of the terms, V its leading right singular vectors, and S a matrix of random signs with a
row for each term. Then

    rows = [V · gains, (I - V Vᵀ) S]

With gains of 1, dot products are those of TF-IDF, but for the noise of S, so a rare name still finds its document.
Gains above 1 on the first topics add what latent semantic indexing finds: documents that say it in other words.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from core.arrays import Floats
from core.documents.lexicon import UNLISTED, hash_of, signs
from core.documents.model import TextModel
from core.training.texts.counting import Counted
from core.training.two_tower.bags import Bags

_IDF_POWER = 0.85
_STOP_WORD_WEIGHT = 0.1  # not 0, so that "to be or not to be" has a vector
_LEAD = 1.5
_FIRST_GAIN = 11  # squared, less 1
_TOPIC_SHARE = 1 / 4  # of the dimensions
_EXACT_SHARE = 3 / 4  # with fewer documents than this share of the dimensions, the topics span them all
_MOST_WORDS = 3_000_000  # of the documents that the topics are found from
_POWER_STEPS, _SPARE_TOPICS = 3, 32


def topic_model(counted: Counted, documents: Bags, width: int, dim: int, seed: int) -> TextModel:
    """A model that fills the first `width` of `dim` dimensions. Its documents' sums have a length of about 1.

    `documents` are in the lexicon's numbers.
    """
    lexicon, texts = counted.lexicon, counted.texts.words.size
    idf = np.log((texts + 1) / (np.append(counted.holders, 1) + 0.5)) ** _IDF_POWER
    nothing = np.zeros((0, dim), np.float32)
    model = TextModel(
        lexicon=lexicon,
        rows=nothing,
        weights=np.where(counted.is_stop_word, _STOP_WORD_WEIGHT, idf[:-1]).clip(0.05).astype(np.float32),
        pairs=np.zeros(0, np.int64),
        unlisted_axes=nothing,
        unlisted_weight=float(idf[-1]),
        lead=_LEAD,
        sample_queries=nothing,
    )
    random = np.random.default_rng(seed)
    sample = random.permutation(np.flatnonzero(documents.lengths))
    sample = sample[: 1 + np.searchsorted(documents.lengths[sample].cumsum(), _MOST_WORDS)]
    shares = model.shares(documents.take(np.sort(sample)))
    count = len(sample) if len(sample) <= _EXACT_SHARE * width else int(_TOPIC_SHARE * width)
    topics = _leading_topics(shares.where(shares.rows < UNLISTED).matrix(len(lexicon.terms)), count, random)
    count = topics.shape[1]

    rows = np.zeros((len(topics), dim), np.float32)
    half_gain_at = max(1.0, _TOPIC_SHARE * min(count, _TOPIC_SHARE * width))
    rows[:, :count] = topics * np.sqrt(1 + _FIRST_GAIN / (1 + np.arange(count, dtype=np.float32) / half_gain_at) ** 2)
    own = signs(np.fromiter(map(hash_of, lexicon.terms), np.int32, len(rows)), width - count)
    np.subtract(own, topics @ (topics.T @ own), out=rows[:, count:width])
    model = replace(model, rows=rows, unlisted_axes=np.eye(width - count, dim, count, np.float32))
    length = np.linalg.norm(model.sums(shares.take(np.arange(0, shares.size, 1 + shares.size // 500))), axis=1).mean()
    model.rows[:] /= length
    model.unlisted_axes[:] /= length
    return model


def _leading_topics(shares: csr_array, count: int, random: np.random.Generator) -> Floats:
    """(terms, at most count): right singular vectors, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    if not (count and shares.nnz):
        return np.zeros((shares.shape[1], 0), np.float32)
    by_term = shares.T.tocsr()
    if shares.shape[0] <= count + _SPARE_TOPICS:
        spanning = np.eye(shares.shape[0], dtype=np.float32)
    else:
        spanning = random.standard_normal((shares.shape[0], count + _SPARE_TOPICS), np.float32)
        for _ in range(_POWER_STEPS):
            spanning = _principal_axes(shares @ (by_term @ spanning))
    return _principal_axes(by_term @ spanning)[:, :count]


def _principal_axes(columns: Floats) -> Floats:
    """Orthonormal columns with the same span, the strongest first, less those that float32 cannot tell from none."""
    squares, turns = eigh((columns.T @ columns).astype(np.float64), driver="evd")
    kept = np.flatnonzero(squares > 1e-6 * squares[-1])[::-1]
    return np.asarray(columns @ (turns[:, kept] / np.sqrt(squares[kept])).astype(np.float32))

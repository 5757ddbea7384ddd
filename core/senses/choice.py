"""A key's senses, and which of them a context calls for. A key that was not split has one sense: its plain vector."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import Invalid, NotFound
from core.search.interruption import stop_if_abandoned
from core.search.scan import unit
from core.senses.table import Senses

_TEMPERING = 0.5  # the tokens of a context are not independent evidence, so the plain odds are too sure
_BLOCK_TOKENS = 512


def require_senses(embedding: Embedding) -> Senses:
    if embedding.senses is None:
        message = "This version has no senses. POST /v1/jobs/senses makes a version that has; query that one."
        raise Invalid("no_senses", message)
    return embedding.senses


def sense_vectors(embedding: Embedding, row: int) -> Floats:
    """(senses, dim), by id."""
    if embedding.senses is not None and len(vectors := embedding.senses.vectors[embedding.senses.of(row)]):
        return vectors
    return embedding.vectors[row : row + 1]


def sense_vector(embedding: Embedding, row: int, sense: int) -> Floats:
    require_senses(embedding)
    vectors = sense_vectors(embedding, row)
    if not 0 <= sense < len(vectors):
        key = embedding.keys[row]
        message = f"{key!r} has no sense {sense}. Its ids run from 0 to {len(vectors) - 1}; /senses lists them."
        raise NotFound("unknown_sense", message, key=key, senses=len(vectors))
    vector: Floats = vectors[sense]
    return vector


def sense_probabilities(embedding: Embedding, row: int, before: Sequence[str], after: Sequence[str]) -> Floats:
    """(senses,), given the tokens on either side of the key. If none of them is known, the senses' shares."""
    if embedding.senses is None:
        return np.ones(1, np.float32)
    nearness = embedding.senses.space.nearness
    before, after = before[::-1][: len(nearness)], after[: len(nearness)]
    return _posterior(embedding, row, [*before, *after], np.append(nearness[: len(before)], nearness[: len(after)]))


def disambiguate(embedding: Embedding, row: int, context: str) -> tuple[int, Floats]:
    """The id of the sense that fits a text, which need not hold the key, and the probability of each sense."""
    require_senses(embedding)
    tokens, key = embedding.tokenizer.tokens(context), embedding.keys[row]
    if key in tokens:
        place = tokens.index(key)
        probabilities = sense_probabilities(embedding, row, tokens[:place], tokens[place + 1 :])
    else:
        counted = Counter(tokens)
        probabilities = _posterior(embedding, row, list(counted), np.array([*counted.values()], np.float32))
    return int(probabilities.argmax()), probabilities


def _posterior(embedding: Embedding, row: int, tokens: list[str], nearness: Floats) -> Floats:
    """The probability of each of a key's senses, given the tokens of a context and the weight of each."""
    senses = require_senses(embedding)
    if len(centroids := senses.centroids[senses.of(row)]) < 2:
        return np.ones(1, np.float32)
    rows = np.array([-1 if (found := embedding.row(token)) is None else found for token in tokens], np.int64)
    known = (rows >= 0) & (rows != row)
    rows, nearness, context = rows[known], nearness[known], np.zeros(embedding.dim, np.float32)
    for start in range(0, len(rows), _BLOCK_TOKENS):
        stop_if_abandoned()
        block = slice(start, start + _BLOCK_TOKENS)
        context += nearness[block] @ senses.space.terms(embedding.vectors, rows[block])
    if not context.any():
        return senses.shares[senses.of(row)]
    scores = senses.space.sharpness * (centroids @ unit(context))
    odds: Floats = (senses.shares[senses.of(row)] * np.exp(scores - scores.max())) ** _TEMPERING
    return odds / np.float32(odds.sum())

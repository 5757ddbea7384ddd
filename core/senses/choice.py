"""A key's senses, and which of them a context calls for. A key that was not split has one sense: its plain vector."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import Invalid, NotFound
from core.senses.table import Senses

_SHARPNESS = 10.0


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
    senses = embedding.senses
    if senses is None or len(centroids := senses.centroids[senses.of(row)]) < 2:
        return np.ones(1, np.float32)
    rows = embedding.keys.rows_of([*before[-senses.window :], *after[: senses.window]])
    rows = rows[(rows >= 0) & (rows != row)]
    context = senses.context_weights[rows] @ embedding.vectors[rows]
    if not context.any():
        return senses.shares[senses.of(row)]
    odds: Floats = np.exp(_SHARPNESS * (centroids @ context) / np.linalg.norm(context))
    return odds / np.float32(odds.sum())


def disambiguate(embedding: Embedding, row: int, context: str) -> tuple[int, Floats]:
    """The id of the sense that fits a text, which need not hold the key, and the probability of each sense."""
    require_senses(embedding)
    tokens, key = embedding.tokenizer.tokens(context), embedding.keys[row]
    place = tokens.index(key) if key in tokens else len(tokens) // 2
    probabilities = sense_probabilities(embedding, row, tokens[:place], tokens[place + (key in tokens) :])
    return int(probabilities.argmax()), probabilities

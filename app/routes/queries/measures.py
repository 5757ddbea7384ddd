"""The questions that need no search: similarity, vectors of keys and texts, the odd one out, the vocabulary."""

from itertools import chain
from typing import Any

import numpy as np

from app.routes.queries.lookup import Lookup, key_weights, no_direction
from app.routes.queries.requests import SimilarityQuery, VocabularyCall
from core.arrays import Floats
from core.embedding import Embedding
from core.errors import Invalid
from core.search.scan import unit
from core.search.texts import Weighting


def similarity(embedding: Embedding, weighting: Weighting, query: SimilarityQuery) -> dict[str, Any]:
    lookup = Lookup(embedding)

    def side(
        name: str, keys: str | tuple[str, ...], text: str | None, sense: int | None, context: str | None
    ) -> Floats:
        vectors = lookup.vectors(keys, sense, context, f"{name}_sense")
        if bool(vectors) == (text is not None):
            raise Invalid("invalid_query", f"Give either {name}, for one or more keys, or {name}_text.")
        vector = sum(vectors[1:], vectors[0]) if text is None else lookup.text(text, key_weights(embedding, weighting))
        if not np.count_nonzero(vector):
            raise no_direction(f"The side {name}")
        return vector

    a = side("a", query.a, query.a_text, query.a_sense, query.a_context)
    b = side("b", query.b, query.b_text, query.b_sense, query.b_context)
    return {"score": min(1, max(-1, np.dot(*unit(np.array([a, b])))))} | lookup.notes


def key_vector(embedding: Embedding, normalize: bool, key: str) -> dict[str, Any]:
    lookup = Lookup(embedding)
    vector = lookup.vector(key)
    return {"key": key, "vector": unit(vector) if normalize else vector} | lookup.notes


def own_weights(embedding: Embedding, given: dict[str, float]) -> dict[str, float]:
    """A caller's weights under the spellings that the tokenizer gives. One that is so spelt already has priority."""
    return (
        {next(embedding.tokenizer.spellings(key), key): weight for key, weight in given.items()}
        | {embedding.keys[row]: weight for key, weight in given.items() if (row := embedding.row(key)) is not None}
        | given
    )


def text_vector(
    embedding: Embedding, weights: Floats, own: dict[str, float], normalize: bool, text: str
) -> dict[str, Any]:
    """`weights` is as from `key_weights`. `own` takes its place for the tokens that it has."""
    lookup = Lookup(embedding)
    bag = lookup.bag(text)
    shares = weights[bag.rows]
    if own:
        for place, (token, row) in enumerate(zip(bag.tokens, bag.rows.tolist(), strict=True)):
            shares[place] = own.get(token, shares[place] if row < 0 else own.get(embedding.keys[row], shares[place]))
    if not np.count_nonzero(vector := bag.mean(shares)):
        message = "The text's known tokens have no weight, or cancel out, so it has no vector. Change the weights."
        raise Invalid("zero_vector", message)
    return {"vector": unit(vector) if normalize else vector, "unknown": []} | lookup.notes


def odd_one_out(embedding: Embedding, keys: tuple[str, ...]) -> dict[str, Any]:
    if len(keys) < 3:
        raise Invalid("invalid_query", "Of fewer than three keys, none is the odd one out. Give at least three.")
    lookup = Lookup(embedding)
    directions = unit(np.array([lookup.vector(key) for key in keys]))
    scores = directions @ unit(directions.mean(axis=0))
    results = [{"key": keys[place], "score": scores[place]} for place in np.argsort(scores, kind="stable")]
    return {"key": results[0]["key"], "results": results} | lookup.notes


def vocabulary(embedding: Embedding, call: VocabularyCall) -> dict[str, Any]:
    """The cursor is the row that the page starts from."""
    keys, start = embedding.keys, call.cursor or 0
    rows = np.arange(start, min(len(keys), start + call.limit + 1))
    if call.prefix:
        for spelling in chain([call.prefix], embedding.tokenizer.spellings(call.prefix)):
            if len(rows := keys.starting_with(spelling)):
                break
        rows = rows[rows >= start][: call.limit + 1]
    counts = embedding.counts
    page = [{"key": keys[row], "count": None if counts is None else counts[row]} for row in rows[: call.limit].tolist()]
    return {"data": page, "next": str(rows[-1]) if len(rows) > call.limit else None}

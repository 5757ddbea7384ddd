"""Batches of texts as vectors: what /embed, /v1/embeddings and the evaluations ask of a model."""

from collections.abc import Iterable, Iterator

import numpy as np

from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid
from core.search.encoders import TextEncoder
from core.search.interruption import stop_if_abandoned
from core.search.lookup import Lookup, no_known_tokens
from core.search.results import Notes, TextVector
from core.search.scan import unit
from core.search.texts import Pooler

# Of a block: enough to share among the cores, and few enough to need only some megabytes and milliseconds.
_BLOCK_NUMBERS = 1 << 18
_BLOCK_CHARACTERS = 1 << 18


def embed_texts(
    embedding: Embedding, texts: Iterable[str], pooler: Pooler, normalize: bool
) -> Iterator[TextVector | EmbedloomError]:
    """For each text, its vector or why it has none."""
    pooler.check()
    if pooler.encoder:
        for block in _blocks(texts, max(1, _BLOCK_NUMBERS // embedding.dim)):
            yield from _encoded(pooler.encoder, block, normalize)
        return
    for text in texts:
        stop_if_abandoned()
        try:
            pooled = (lookup := Lookup(embedding)).text(text, pooler)
        except EmbedloomError as error:
            yield error.with_traceback(None)
            continue
        vector = unit(pooled.vector) if normalize else pooled.vector
        yield TextVector(vector, pooled.tokens, lookup.notes) if np.count_nonzero(vector) else _zero_vector()


def _encoded(encoder: TextEncoder, texts: list[str], normalize: bool) -> Iterator[TextVector | EmbedloomError]:
    stop_if_abandoned()
    vectors, counts = encoder.encode(texts)
    nothing = Notes()
    directed = vectors.any(axis=1).tolist()
    for vector, count, has_direction in zip(
        unit(vectors) if normalize else vectors, counts.tolist(), directed, strict=True
    ):
        if has_direction:
            yield TextVector(vector, count, nothing)
        else:
            yield _zero_vector() if count else no_known_tokens([])


def _blocks(texts: Iterable[str], most: int) -> Iterator[list[str]]:
    block: list[str] = []
    characters = 0
    for text in texts:
        block.append(text)
        characters += len(text)
        if len(block) == most or characters >= _BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block


def _zero_vector() -> Invalid:
    message = "The text's known tokens have no weight, or cancel out, so it has no vector."
    return Invalid("zero_vector", f"{message} Change the text or the weights.")

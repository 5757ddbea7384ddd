"""Batches of texts as vectors: what /embed, /v1/embeddings and the evaluations ask of a model."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.embedding import Embedding
from core.errors import EmbedloomError, Invalid
from core.search.encoders import TextEncoder
from core.search.interruption import stop_if_abandoned
from core.search.lookup import Lookup, no_known_tokens
from core.search.results import Notes, TextVector
from core.search.scan import inverse_lengths
from core.search.texts import Pooler

# Of a block: enough to share among the cores, and few enough to need only some megabytes and milliseconds.
_BLOCK_NUMBERS = 1 << 18
_BLOCK_CHARACTERS = 1 << 18
_TEXTS_A_TURN = 64


class EmbeddedBlock(NamedTuple):
    """The vectors of some consecutive texts."""

    vectors: Floats
    """(texts, dim), with a zero row for a text that has no vector."""
    tokens: list[int]
    remarks: dict[int, Notes | EmbedloomError]
    """By place in the block: why a text has no vector, or what there is to note about it. Most texts have neither."""


def embed_texts(
    embedding: Embedding, texts: Iterable[str], pooler: Pooler, normalize: bool
) -> Iterator[TextVector | EmbedloomError]:
    """For each text, its vector or why it has none."""
    nothing = Notes()
    for block in embed_blocks(embedding, texts, pooler, normalize):
        for place, (vector, tokens) in enumerate(zip(block.vectors, block.tokens, strict=True)):
            remark = block.remarks.get(place, nothing)
            yield remark if isinstance(remark, EmbedloomError) else TextVector(vector, tokens, remark)


def embed_blocks(
    embedding: Embedding, texts: Iterable[str], pooler: Pooler, normalize: bool
) -> Iterator[EmbeddedBlock]:
    """As `embed_texts`, for a caller who need not take a step of Python for each text."""
    pooler.check()
    for some in _blocks(texts, max(1, _BLOCK_NUMBERS // embedding.dim)):
        stop_if_abandoned()
        block = _encoded(pooler.encoder, some) if pooler.encoder else _pooled(embedding, pooler, some)
        scales = inverse_lengths(block.vectors)
        for place in np.flatnonzero(scales == 0).tolist():
            if block.tokens[place]:
                block.remarks[place], block.tokens[place] = _zero_vector(), 0
            elif place not in block.remarks:
                block.remarks[place] = no_known_tokens([])
        yield block._replace(vectors=block.vectors * scales[:, None]) if normalize else block


def _encoded(encoder: TextEncoder, texts: list[str]) -> EmbeddedBlock:
    vectors, counts = encoder.encode(texts)
    return EmbeddedBlock(vectors, counts.tolist(), {})


def _pooled(embedding: Embedding, pooler: Pooler, texts: list[str]) -> EmbeddedBlock:
    block = EmbeddedBlock(np.zeros((len(texts), embedding.dim), np.float32), [0] * len(texts), {})
    for place, text in enumerate(texts):
        stop_if_abandoned()
        if (place + 1) % _TEXTS_A_TURN == 0:
            time.sleep(1e-5)  # NumPy drops the GIL too briefly for a waiting thread to get it, yet resets its timer
        try:
            pooled = (lookup := Lookup(embedding)).text(text, pooler)
        except EmbedloomError as error:
            block.remarks[place] = error.with_traceback(None)
            continue
        block.vectors[place], block.tokens[place] = pooled.vector, pooled.tokens
        if pooled.composed or pooled.unknown:
            block.remarks[place] = lookup.notes
    return block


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

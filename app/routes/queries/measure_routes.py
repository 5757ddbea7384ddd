"""/similarity, /vectors, /embed and /odd-one-out, singly and in batches, and /vocabulary."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, TypeVar

import numpy as np
from fastapi import Query, Request, Response

from app.routes.dependencies import RefPath
from app.routes.queries import measures, replies
from app.routes.queries.lookup import key_weights
from app.routes.queries.replies import Batch
from app.routes.queries.requests import (
    EmbedBatch,
    EmbedCall,
    OddOneOutBatch,
    OddOneOutCall,
    SimilarityBatch,
    SimilarityCall,
    VectorsBatch,
    VectorsCall,
    VocabularyCall,
)
from app.routes.queries.running import as_batch, each, is_short, query_router, reply, version_of
from core.embedding import Embedding

Question = TypeVar("Question")

router = query_router()


@router.get("/similarity", response_model=replies.SimilarityReply)
async def similarity(request: Request, ref: RefPath, call: Annotated[SimilarityCall, Query()]) -> Response:
    """The cosine of two keys, sets of keys or texts."""
    version = await version_of(request, ref)
    answer = partial(measures.similarity, version.embedding, call.weighting, call)
    return await reply(version, answer, light=is_short(request))


@router.get("/vectors", response_model=replies.VectorsReply)
async def vectors(request: Request, ref: RefPath, call: Annotated[VectorsCall, Query()]) -> Response:
    """The vectors of some keys, as exports have them."""
    version = await version_of(request, ref, len(call.key))

    def answer() -> dict[str, Any]:
        return {"results": [measures.key_vector(version.embedding, call.normalize, key) for key in call.key]}

    return await reply(version, answer, light=is_short(request))


@router.get("/embed", response_model=replies.TextVectorReply)
async def embed(request: Request, ref: RefPath, call: Annotated[EmbedCall, Query()]) -> Response:
    """A text's vector: the weighted mean of its tokens' vectors."""
    version = await version_of(request, ref)

    def answer() -> dict[str, Any]:
        weights = key_weights(version.embedding, call.weighting)
        return measures.text_vector(version.embedding, weights, {}, call.normalize, call.text)

    return await reply(version, answer)


@router.get("/odd-one-out", response_model=replies.OddOneOutReply)
async def odd_one_out(request: Request, ref: RefPath, call: Annotated[OddOneOutCall, Query()]) -> Response:
    """The key that fits least with the others."""
    version = await version_of(request, ref)
    return await reply(version, partial(measures.odd_one_out, version.embedding, call.key), light=is_short(request))


@router.get("/vocabulary", response_model=replies.VocabularyPage)
async def vocabulary(request: Request, ref: RefPath, call: Annotated[VocabularyCall, Query()]) -> Response:
    """The keys, most frequent first."""
    version = await version_of(request, ref)
    return await reply(version, partial(measures.vocabulary, version.embedding, call))


@router.post("/similarity", response_model=Batch[replies.Similarity])
async def similarity_batch(request: Request, ref: RefPath, batch: SimilarityBatch) -> Response:
    """The cosine of each pair. A query that fails gets an error in its place."""
    return await _each(request, ref, batch.queries, lambda model: partial(measures.similarity, model, batch.weighting))


@router.post("/vectors", response_model=Batch[replies.KeyVector])
async def vectors_batch(request: Request, ref: RefPath, batch: VectorsBatch) -> Response:
    """The vector of each key. An unknown key gets an error in its place."""
    return await _each(request, ref, batch.keys, lambda model: partial(measures.key_vector, model, batch.normalize))


@router.post("/embed", response_model=Batch[replies.TextVector])
async def embed_batch(request: Request, ref: RefPath, batch: EmbedBatch) -> Response:
    """The vector of each text. A text with no known token gets an error in its place."""

    def prepare(embedding: Embedding) -> Callable[[str], dict[str, Any]]:
        if batch.default_weight is None:
            weights = key_weights(embedding, batch.weighting)
        else:
            weights = np.broadcast_to(np.float32(batch.default_weight), len(embedding) + 1)
        own = measures.own_weights(embedding, batch.weights)
        return partial(measures.text_vector, embedding, weights, own, batch.normalize)

    return await _each(request, ref, batch.texts, prepare)


@router.post("/odd-one-out", response_model=Batch[replies.OddOneOut])
async def odd_one_out_batch(request: Request, ref: RefPath, batch: OddOneOutBatch) -> Response:
    """The key that fits least in each set. A query that fails gets an error in its place."""
    sets = [query.keys for query in batch.queries]
    return await _each(request, ref, sets, lambda embedding: partial(measures.odd_one_out, embedding))


async def _each(
    request: Request,
    ref: str,
    queries: Sequence[Question],
    prepare: Callable[[Embedding], Callable[[Question], dict[str, Any]]],
) -> Response:
    version = await version_of(request, ref, len(queries))
    return await reply(version, lambda: as_batch(version.embedding, each(prepare(version.embedding), queries)))

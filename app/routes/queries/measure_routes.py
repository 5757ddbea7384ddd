"""/similarity, /vectors, /embed and /odd-one-out, singly and in batches, and /vocabulary."""

from functools import partial
from itertools import zip_longest
from typing import Annotated

from fastapi import Query, Request, Response

from app.routes.dependencies import RefPath
from app.routes.queries import rendering, replies, text_vectors
from app.routes.queries.rendering import checked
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
    few,
    short,
)
from app.routes.queries.route import query_router, version_of
from app.routes.queries.running import Fields, Listing, reply

router = query_router()

_QUICK_PAGE = 100  # keys


@router.get("/similarity", response_model=replies.SimilarityReply)
async def similarity(request: Request, ref: RefPath, call: Annotated[SimilarityCall, Query()]) -> Response:
    """The cosine of two keys, sets of keys or texts."""
    version = await version_of(request, ref)
    found = version.similarities([call], call.weighting)
    return await reply(request, version, lambda: rendering.cosine(checked(next(found))), call.is_short)


@router.get("/vectors", response_model=replies.VectorsReply)
async def vectors(request: Request, ref: RefPath, call: Annotated[VectorsCall, Query()]) -> Response:
    """The vectors of some keys, as exports have them."""
    version = await version_of(request, ref, len(call.key))

    def answer() -> Listing:
        found = [checked(outcome) for outcome in version.vectors(call.key, call.normalize)]
        return Listing({}, "results", map(partial(rendering.key_vector, call.encoding_format), found))

    return await reply(request, version, answer, few(call.key))


@router.get("/embed", response_model=replies.TextVectorReply)
async def embed(request: Request, ref: RefPath, call: Annotated[EmbedCall, Query()]) -> Response:
    """A text's vector: the weighted mean of its tokens' vectors."""
    version = await version_of(request, ref)

    def answer() -> Fields:
        (found,) = version.embed([call.text], version.pooler(call.weighting), call.normalize)
        return rendering.text_vector(call.encoding_format, checked(found))

    return await reply(request, version, answer, short([call.text], call.weighting))


@router.get("/odd-one-out", response_model=replies.OddOneOutReply)
async def odd_one_out(request: Request, ref: RefPath, call: Annotated[OddOneOutCall, Query()]) -> Response:
    """The key that fits least with the others."""
    version = await version_of(request, ref)
    found = version.odd_ones_out([call.key])
    return await reply(request, version, lambda: rendering.odd_one_out(checked(next(found))), few(call.key))


@router.get("/vocabulary", response_model=replies.VocabularyPage)
async def vocabulary(request: Request, ref: RefPath, call: Annotated[VocabularyCall, Query()]) -> Response:
    """The keys, most frequent first. `contains` finds them by any part of their titles."""
    reads_attributes = bool(call.contains or call.include)
    version = await version_of(request, ref, attributes=reads_attributes)

    def answer() -> Listing:
        page = version.vocabulary(call, call.cursor or 0, call.limit)
        data = [{"key": key, "count": count} for key, count in zip_longest(page.keys, page.counts or ())]
        entries = data if page.attributes is None else map(rendering.with_attributes, data, page.attributes)
        return Listing({}, "data", entries, {"next": None if page.next is None else str(page.next)})

    return await reply(
        request, version, answer, quick=not (call.prefix or reads_attributes) and call.limit <= _QUICK_PAGE
    )


@router.post("/similarity", response_model=Batch[replies.Similarity])
async def similarity_batch(request: Request, ref: RefPath, body: SimilarityBatch) -> Response:
    """The cosine of each pair. A query that fails gets an error in its place."""
    version = await version_of(request, ref, len(body.queries))
    found = version.similarities(body.queries, body.weighting)
    return await reply(request, version, lambda: rendering.batch(version, found, rendering.cosine))


@router.post("/vectors", response_model=Batch[replies.KeyVector])
async def vectors_batch(request: Request, ref: RefPath, body: VectorsBatch) -> Response:
    """The vector of each key. An unknown key gets an error in its place."""
    version = await version_of(request, ref, len(body.keys))
    found, render = version.vectors(body.keys, body.normalize), partial(rendering.key_vector, body.encoding_format)
    return await reply(request, version, lambda: rendering.batch(version, found, render))


@router.post("/embed", response_model=Batch[replies.TextVector], responses=text_vectors.RAW_RESPONSE)
async def embed_batch(request: Request, ref: RefPath, body: EmbedBatch) -> Response:
    """The vector of each text. A text with no known token gets an error in its place.

    With `Accept: application/octet-stream` the reply is the bare matrix of little-endian float32, and such a text's
    row is zeros.
    """
    return await text_vectors.reply_to_texts(request, await version_of(request, ref, len(body.texts)), body)


@router.post("/odd-one-out", response_model=Batch[replies.OddOneOut])
async def odd_one_out_batch(request: Request, ref: RefPath, body: OddOneOutBatch) -> Response:
    """The key that fits least in each set. A query that fails gets an error in its place."""
    version = await version_of(request, ref, len(body.queries))
    found = version.odd_ones_out(query.keys for query in body.queries)
    return await reply(request, version, lambda: rendering.batch(version, found, rendering.odd_one_out))

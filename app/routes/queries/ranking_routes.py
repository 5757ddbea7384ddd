"""/neighbors, /analogy and /contexts, singly and in batches."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from fastapi import Query, Request, Response

from app.routes.dependencies import RefPath
from app.routes.queries import rankings
from app.routes.queries.filters import allowed_keys, current_attributes
from app.routes.queries.gathering import gathered
from app.routes.queries.rankings import Outcome
from app.routes.queries.replies import RankingBatch, RankingReply
from app.routes.queries.requests import (
    AnalogyBatch,
    AnalogyCall,
    ContextsBatch,
    ContextsCall,
    NeighborsBatch,
    NeighborsCall,
    RankingOptions,
)
from app.routes.queries.running import as_batch, as_single, is_short, query_router, reply, version_of
from core.errors import TooLarge
from core.search.scan import Mask
from core.version import Version

Options = TypeVar("Options", bound=RankingOptions)
Question = TypeVar("Question")

router = query_router()

_MOST_RESULTS = 1_000_000
_LIGHT_K = 100
_LIGHT_SCAN = 2_000_000  # numbers


@router.get("/neighbors", response_model=RankingReply)
async def neighbors(request: Request, ref: RefPath, call: Annotated[NeighborsCall, Query()]) -> Response:
    """The keys with the greatest cosine to a key, to several, to a vector or to a text."""
    return await _rank(request, ref, rankings.neighbors, call, [call], scans=call.exact)


@router.get("/analogy", response_model=RankingReply)
async def analogy(request: Request, ref: RefPath, call: Annotated[AnalogyCall, Query()]) -> Response:
    """a is to b as c is to what?"""
    return await _rank(request, ref, rankings.analogies, call, [call], scans=call.exact or call.method == "mul")


@router.get("/contexts", response_model=RankingReply)
async def contexts(request: Request, ref: RefPath, call: Annotated[ContextsCall, Query()]) -> Response:
    """The keys most likely to occur with a key, by the model's own prediction. For items: bought together."""
    return await _rank(request, ref, rankings.contexts, call, [call])


@router.post("/neighbors", response_model=RankingBatch)
async def neighbors_batch(request: Request, ref: RefPath, batch: NeighborsBatch) -> Response:
    """Neighbours for each query. A query that fails gets an error in its place."""
    return await _rank(request, ref, rankings.neighbors, batch, batch.queries)


@router.post("/analogy", response_model=RankingBatch)
async def analogy_batch(request: Request, ref: RefPath, batch: AnalogyBatch) -> Response:
    """Answers for each analogy. A query that fails gets an error in its place."""
    return await _rank(request, ref, rankings.analogies, batch, batch.queries)


@router.post("/contexts", response_model=RankingBatch)
async def contexts_batch(request: Request, ref: RefPath, batch: ContextsBatch) -> Response:
    """Contexts for each key or basket. A query that fails gets an error in its place."""
    return await _rank(request, ref, rankings.contexts, batch, batch.queries)


async def _rank(
    request: Request,
    ref: str,
    rank: Callable[[Version, Options, Sequence[Question], Mask | None], list[Outcome]],
    options: Options,
    queries: Sequence[Question],
    scans: bool = True,
) -> Response:
    version = await version_of(request, ref, len(queries))
    embedding = version.embedding
    _check_size(options.k, len(queries) * min(options.k, len(embedding)), request.app.state.settings.max_k)
    attributes = await current_attributes(request.app.state, version) if options.where else None
    shape = as_batch if request.scope["method"] == "POST" else as_single

    def answer() -> dict[str, Any]:
        body = shape(embedding, rank(version, options, queries, allowed_keys(embedding, options, attributes)))
        if attributes and (unknown := [name for name in options.where or () if name not in attributes.columns]):
            body["unknown_attributes"] = unknown
        return body

    indexed = not scans and not options.filtered and version.index.serves(_LIGHT_K, len(embedding))
    light = is_short(request) and options.k <= _LIGHT_K and (indexed or embedding.vectors.size <= _LIGHT_SCAN)
    if light and not options.filtered:
        kind = version, rank, options.k, options.min_score, scans, getattr(options, "method", None)
        outcome = await gathered(kind, queries[0], lambda together: rank(version, options, together, None))
        return await reply(version, lambda: as_single(embedding, [outcome]), light=True)
    return await reply(version, answer, light=light)


def _check_size(k: int, results: int, max_k: int) -> None:
    if k > max_k:
        raise TooLarge("k_too_large", f"k may be at most {max_k:,}. Lower it, or raise EMBEDLOOM_MAX_K.", limit=max_k)
    if results > max(_MOST_RESULTS, max_k):
        message = f"The batch asks for {results:,} results and the limit is {_MOST_RESULTS:,}. Split it, or lower k."
        raise TooLarge("batch_too_large", message, limit=_MOST_RESULTS)

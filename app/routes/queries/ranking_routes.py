"""/neighbors, /analogy, /contexts, /recommend and /search, singly and in batches."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.routes.dependencies import RefPath
from app.routes.queries import rendering
from app.routes.queries.gathering import gathered
from app.routes.queries.replies import RankingBatch, RankingReply
from app.routes.queries.requests import (
    AnalogyBatch,
    AnalogyCall,
    ContextsBatch,
    ContextsCall,
    NeighborsBatch,
    NeighborsCall,
    RankingCall,
    RecommendBatch,
    RecommendCall,
    SearchBatch,
    SearchCall,
    few,
)
from app.routes.queries.route import query_router, version_of
from app.routes.queries.running import Fields, Listing, reply, with_fields
from core.errors import TooLarge
from core.model import Model, Outcomes
from core.search.filters import unknown_attributes
from core.search.queries import RankingOptions
from core.search.results import Ranking
from store.versions import Published

Rank = Callable[[Model, Sequence[Any], Any], Outcomes[Ranking]]
"""A method of the model that takes queries and their options."""

router = query_router()

_MOST_RESULTS = 1_000_000
_SMALL_BATCH = 16  # queries, with a k of up to _QUICK_K
_QUICK_K = 100
_QUICK_FILTERED = 16_000_000  # keys × dim: a filter may have the index read every code
_QUICK_SCAN = 2_000_000  # numbers


@router.get("/neighbors", response_model=RankingReply)
async def neighbors(request: Request, ref: RefPath, call: Annotated[NeighborsCall, Query()]) -> Response:
    """The keys with the greatest cosine to a key, to several, to a vector or to a text."""
    return await _single(request, ref, Model.neighbors, call)


@router.get("/analogy", response_model=RankingReply)
async def analogy(request: Request, ref: RefPath, call: Annotated[AnalogyCall, Query()]) -> Response:
    """a is to b as c is to what?"""
    return await _single(request, ref, Model.analogies, call)


@router.get("/contexts", response_model=RankingReply)
async def contexts(request: Request, ref: RefPath, call: Annotated[ContextsCall, Query()]) -> Response:
    """The keys most likely to occur with a key, by the model's own prediction. For items: bought together."""
    return await _single(request, ref, Model.contexts, call)


@router.get("/recommend", response_model=RankingReply)
async def recommend(request: Request, ref: RefPath, call: Annotated[RecommendCall, Query()]) -> Response:
    """What is likely to follow a history, or to complete a basket. Unknown keys are passed over."""
    return await _single(request, ref, Model.recommend, call)


@router.get("/search", response_model=RankingReply)
async def search(request: Request, ref: RefPath, call: Annotated[SearchCall, Query()]) -> Response:
    """The keys that fit a text: documents, labels or items."""
    return await _single(request, ref, Model.search, call)


@router.post("/neighbors", response_model=RankingBatch)
async def neighbors_batch(request: Request, ref: RefPath, body: NeighborsBatch) -> Response:
    """Neighbours for each query. A query that fails gets an error in its place."""
    return await _batch(request, ref, Model.neighbors, body.queries, body)


@router.post("/analogy", response_model=RankingBatch)
async def analogy_batch(request: Request, ref: RefPath, body: AnalogyBatch) -> Response:
    """Answers for each analogy. A query that fails gets an error in its place."""
    return await _batch(request, ref, Model.analogies, body.queries, body)


@router.post("/contexts", response_model=RankingBatch)
async def contexts_batch(request: Request, ref: RefPath, body: ContextsBatch) -> Response:
    """Contexts for each key or basket. A query that fails gets an error in its place."""
    return await _batch(request, ref, Model.contexts, body.queries, body)


@router.post("/recommend", response_model=RankingBatch)
async def recommend_batch(request: Request, ref: RefPath, body: RecommendBatch) -> Response:
    """Recommendations for each history or basket. A query that fails gets an error in its place."""
    return await _batch(request, ref, Model.recommend, body.queries, body)


@router.post("/search", response_model=RankingBatch)
async def search_batch(request: Request, ref: RefPath, body: SearchBatch) -> Response:
    """The keys that fit each text. A text that has no vector gets an error in its place."""
    return await _batch(request, ref, Model.search, body.queries, body)


async def _single(request: Request, ref: str, rank: Rank, call: RankingCall) -> Response:
    attributes = bool(call.where or call.include)
    version = await version_of(request, ref, attributes=attributes)
    _check_size(request, version, call.k, 1)
    quick, outcome = _is_quick(version, call), None
    if quick and not call.filtered:
        kind = version, rank, _options_of(type(call))(call)
        outcome = await gathered(kind, call, lambda together: rank(version, together, call))

    def answer() -> Fields | Listing:
        body = rendering.ranking(rendering.checked(outcome or next(rank(version, [call], call))))
        return with_fields(_unknown_attributes(version, call), body) if attributes else body

    return await reply(request, version, answer, quick)


async def _batch(request: Request, ref: str, rank: Rank, queries: Sequence[Any], options: RankingOptions) -> Response:
    attributes = bool(options.where or options.include or any(query.where for query in queries))
    version = await version_of(request, ref, len(queries), attributes)
    _check_size(request, version, options.k, len(queries))
    data = rendering.batch(version, rank(version, queries, options), rendering.ranking)
    large = len(queries) * max(options.k, _QUICK_K) > _SMALL_BATCH * _QUICK_K
    return await reply(request, version, lambda: with_fields(_unknown_attributes(version, options), data), large=large)


def _is_quick(version: Published, call: RankingCall) -> bool:
    if not call.is_short or call.k > _QUICK_K or call.include:
        return False
    space, kind = version.space, version.space.kind(call.kind)
    if call.filtered and not few(call.exclude + (call.among or ())):
        return False
    if call.where and not space.attributes.remembers(call.where):
        return False
    if call.kind == "search" and space.embedding.recommender:  # composing an item may build a table first
        return False
    filters_slowly = call.filtered and len(space) * space.embedding.dim > _QUICK_FILTERED
    indexed = not call.scans and not filters_slowly and space.index.serves(_QUICK_K, space.trained, kind)
    return (len(space.added) if indexed else len(space)) * space.embedding.dim <= _QUICK_SCAN


@cache
def _options_of(call: type[RankingCall]) -> Callable[[RankingCall], tuple[Any, ...]]:
    """Gets a call's options, which calls must share to be answered as one batch."""
    bases = [base for base in call.__bases__ if issubclass(base, RankingOptions)]
    return attrgetter(*{name for base in bases for name in base.model_fields})


def _unknown_attributes(version: Published, options: RankingOptions) -> Fields:
    names = [*(options.where or ()), *options.include]
    unknown = names and unknown_attributes(version.space.attributes, names)
    return {"unknown_attributes": unknown} if unknown else {}


def _check_size(request: Request, version: Published, k: int, queries: int) -> None:
    if k > (max_k := request.app.state.settings.max_k):
        raise TooLarge("k_too_large", f"k may be at most {max_k:,}. Lower it, or raise EMBEDLOOM_MAX_K.", limit=max_k)
    if (results := queries * min(k, len(version.embedding))) > max(_MOST_RESULTS, max_k):
        message = f"The batch asks for {results:,} results and the limit is {_MOST_RESULTS:,}. Split it, or lower k."
        raise TooLarge("batch_too_large", message, limit=_MOST_RESULTS)

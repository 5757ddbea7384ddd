"""/v1/embeddings, as OpenAI's clients call it."""

from collections.abc import Iterator
from itertools import chain, starmap
from typing import Literal

from fastapi import Request, Response
from orjson import Fragment
from pydantic import StrictInt

from app.errors import BadRequest, documented
from app.middleware.access import caller
from app.routes.queries import rendering
from app.routes.queries.replies import FromVersion
from app.routes.queries.requests import VectorEncoding, example
from app.routes.queries.route import query_router, version_of
from app.routes.queries.running import Listing, reply, to_json
from core.errors import EmbedloomError, Invalid
from core.model import Model
from core.schema import Schema
from core.search.queries import Key, Text, TextOptions
from core.search.results import TextVector

router = query_router("/v1")

_KEPT_BYTES = 1 << 25


class EmbeddingsRequest(TextOptions):
    model_config = example(model="wiki", input=["red wine", "bread and butter"])

    model: Key
    """A ref: `wiki`, `wiki@3` or `wiki@ALIAS`."""
    input: Text | list[Text] | list[StrictInt] | list[list[StrictInt]]
    """Texts. Token ids are refused: they come from another model's vocabulary."""
    encoding_format: VectorEncoding | None = None
    dimensions: int | None = None
    """If given, it must be the version's."""
    user: str | None = None
    """Ignored."""


class TextEmbedding(Schema):
    model_config = example(object="embedding", index=0, embedding=[0.6, -0.8])

    object: Literal["embedding"]
    index: int
    embedding: list[float] | str
    """Of length 1. As base64, little-endian float32."""
    composed: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


class Usage(Schema):
    model_config = example(prompt_tokens=5, total_tokens=5)

    prompt_tokens: int
    total_tokens: int


class EmbeddingsReply(FromVersion):
    object: Literal["list"]
    data: list[TextEmbedding]
    usage: Usage


@router.post("/embeddings", response_model=EmbeddingsReply, responses=documented(BadRequest))
async def embeddings(request: Request, body: EmbeddingsRequest) -> Response:
    """Text vectors for OpenAI's clients. A text with no known token fails the call; `/embed` fails only that text."""
    caller().check_model(body.model)
    inputs = [body.input] if isinstance(body.input, str) else body.input
    texts = [text for text in inputs if isinstance(text, str)]
    if not inputs:
        raise BadRequest("empty_input", "`input` is an empty list. Send at least one text.")
    if len(texts) < len(inputs):
        message = (
            "`input` holds token ids, which mean nothing to this model. Send text. "
            "With LangChain, use OpenAIEmbeddings(check_embedding_ctx_length=False)."
        )
        raise BadRequest("token_ids", message)
    version = await version_of(request, body.model, len(texts))
    if body.dimensions not in (None, dim := version.embedding.dim):
        message = f"This version's vectors have {dim} dimensions and cannot be shortened. Leave `dimensions` out."
        raise BadRequest("wrong_dimension", message, dim=dim)
    return await reply(request, version, lambda: _embed(version, body, texts))


def _embed(model: Model, body: EmbeddingsRequest, texts: list[str]) -> Listing:
    """Any text may fail the call, so all are tried before the reply begins. Those that do not fit are pooled again."""

    def vectors(start: int) -> Iterator[tuple[int, TextVector]]:
        for index, found in enumerate(model.embed(texts[start:], model.pooler(body.weighting), normalize=True), start):
            if isinstance(found, EmbedloomError):
                raise Invalid(found.code, f"input[{index}]: {found.message}", index=index, **found.details)
            yield index, found

    def entry(index: int, found: TextVector) -> bytes:
        embedding = rendering.vector(found.vector, body.encoding_format)
        return to_json({"object": "embedding", "index": index, "embedding": embedding} | rendering.notes(found.notes))

    kept, size, tokens = [], 0, 0
    for index, found in vectors(0):
        tokens += found.tokens
        if size < _KEPT_BYTES:
            kept.append(entry(index, found))
            size += len(kept[-1])
    fields = {"object": "list", "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}
    return Listing(fields, "data", map(Fragment, chain(kept, starmap(entry, vectors(len(kept))))))

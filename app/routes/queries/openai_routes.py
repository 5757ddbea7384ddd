"""/v1/embeddings, as OpenAI's clients call it."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from fastapi import Request, Response
from orjson import Fragment
from pydantic import StrictInt

from app.errors import BadRequest, Error, documented
from app.middleware.access import caller
from app.routes.queries.replies import FromVersion
from app.routes.queries.requests import VectorEncoding, example
from app.routes.queries.route import query_router, version_of
from app.routes.queries.running import Fields, Listing, reply
from app.routes.queries.text_vectors import as_entries, remark_fields, rendered_rows
from core.errors import EmbedloomError, Invalid
from core.model import Model
from core.schema import Schema
from core.search.embedding_texts import EmbeddedBlock, embed_blocks
from core.search.queries import Key, Text, TextOptions

router = query_router("/v1")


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
    error: Error | None = None
    """Why the text has no vector. `embedding` is then all zeros."""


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
    """Text vectors for OpenAI's clients. A text that has no vector gets zeros and an `error`, and fails no other."""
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
    """`usage` is known only once every text has been read, so it follows `data`."""
    pooler, usage = model.pooler(body.weighting), {"prompt_tokens": 0, "total_tokens": 0}
    blocks = embed_blocks(model.embedding, texts, pooler, normalize=True)
    if not model.embedding.text_encoder:
        blocks = _unless_all_fail(blocks)

    def entries() -> Iterator[Fragment]:
        done = 0
        for block in blocks:
            vectors = enumerate(rendered_rows(block.vectors, body.encoding_format), done)
            data: list[Fields] = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in vectors]
            for place, remark in block.remarks.items():
                data[place] |= remark_fields(remark)
            usage["prompt_tokens"] = usage["total_tokens"] = usage["total_tokens"] + sum(block.tokens)
            done += len(data)
            yield as_entries(data)

    return Listing({"object": "list"}, "data", entries(), after={"usage": usage})


def _unless_all_fail(blocks: Iterator[EmbeddedBlock]) -> Iterator[EmbeddedBlock]:
    """A model of words that knows nothing of a call's texts is most likely the wrong model."""
    read = []
    for block in blocks:
        read.append(block)
        if any(block.tokens):
            return chain(read, blocks)
    error = read[0].remarks[0]
    assert isinstance(error, EmbedloomError)
    raise Invalid(error.code, f"input[0]: {error.message}", index=0, **error.details)

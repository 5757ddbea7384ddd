"""/v1/embeddings, as OpenAI's clients call it."""

from base64 import b64encode
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import StrictInt

from app.errors import BadRequest, documented
from app.routes.queries.lookup import Lookup, key_weights
from app.routes.queries.replies import FromVersion
from app.routes.queries.requests import Key, Text, TextOptions, example
from app.routes.queries.running import reply, version_of
from core.embedding import Embedding
from core.errors import Invalid, NotFound, TooLarge
from core.schema import Schema
from core.search.scan import unit

router = APIRouter(tags=["queries"])


class EmbeddingsRequest(TextOptions):
    model_config = example(model="wiki", input=["red wine", "bread and butter"])

    model: Key
    """A ref: `wiki`, `wiki@3` or `wiki@ALIAS`."""
    input: Text | list[Text] | list[StrictInt] | list[list[StrictInt]]
    """Texts. Token ids are refused: they come from another model's vocabulary."""
    encoding_format: Literal["float", "base64"] | None = None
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


@router.post("/v1/embeddings", response_model=EmbeddingsReply, responses=documented(BadRequest, NotFound, TooLarge))
async def embeddings(request: Request, body: EmbeddingsRequest) -> Response:
    """Text vectors for OpenAI's clients. A text with no known token fails the call; `/embed` fails only that text."""
    inputs = [body.input] if isinstance(body.input, str) else body.input
    texts = [text for text in inputs if isinstance(text, str)]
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
    return await reply(version, lambda: _embed(version.embedding, body, texts))


def _embed(embedding: Embedding, body: EmbeddingsRequest, texts: list[str]) -> dict[str, Any]:
    weights = key_weights(embedding, body.weighting)
    data, tokens = [], 0
    for index, text in enumerate(texts):
        lookup = Lookup(embedding)
        try:
            bag = lookup.bag(text)
        except Invalid as error:
            raise Invalid(error.code, f"input[{index}]: {error.message}", index=index, **error.details) from error
        vector = unit(bag.mean(weights[bag.rows]))
        encoded = b64encode(vector.astype("<f4").tobytes()).decode() if body.encoding_format == "base64" else vector
        data.append({"object": "embedding", "index": index, "embedding": encoded} | lookup.notes)
        tokens += int(bag.repeats.sum())
    return {"object": "list", "data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}

"""The reply to a batch of texts, written a block at a time: embedding a short text takes less than listing it would."""

from binascii import b2a_base64
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from orjson import Fragment

from app.routes.queries import rendering
from app.routes.queries.requests import EmbedBatch, VectorEncoding
from app.routes.queries.running import Fields, Listing, reply, to_json
from core.arrays import Floats
from core.errors import EmbedloomError
from core.search.embedding_texts import EmbeddedBlock, embed_blocks
from core.search.results import Notes
from store.versions import Published

RAW = "application/octet-stream"
RAW_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {RAW: {}}}}
"""For the OpenAPI document."""


async def reply_to_texts(request: Request, version: Published, body: EmbedBatch) -> Response:
    """JSON, or the bare matrix for a caller who accepts only that."""

    def blocks() -> Iterator[EmbeddedBlock]:
        pooler = version.pooler(body.weighting, body.weights, body.default_weight)
        yield from embed_blocks(version.embedding, body.texts, pooler, body.normalize)

    if request.headers.get("accept") == RAW:
        return await _matrix(version, blocks(), len(body.texts))
    entries = (_entries(block, body.encoding_format) for block in blocks())
    return await reply(request, version, lambda: Listing({}, "data", entries))


async def _matrix(version: Published, blocks: Iterator[EmbeddedBlock], rows: int) -> Response:
    pieces = (block.vectors.astype("<f4", copy=False).tobytes() for block in blocks)
    first = await run_in_threadpool(lambda: next(pieces, b""))  # an error that concerns the whole batch shows here
    headers = {"content-length": str(4 * rows * version.embedding.dim), "embedloom-version": str(version.number)}
    return StreamingResponse(chain([first], pieces), headers=headers, media_type=RAW)


def _entries(block: EmbeddedBlock, encoding: VectorEncoding) -> Fragment:
    data: list[Fields] = [{"vector": vector, "unknown": ()} for vector in rendered_rows(block.vectors, encoding)]
    for place, remark in block.remarks.items():
        data[place] = ({} if isinstance(remark, EmbedloomError) else data[place]) | remark_fields(remark)
    return as_entries(data)


def rendered_rows(vectors: Floats, encoding: VectorEncoding | None) -> list[Floats] | list[str]:
    rows = np.ascontiguousarray(vectors, "<f4")
    return [b2a_base64(row, newline=False).decode() for row in rows] if encoding == "base64" else list(rows)


def remark_fields(remark: Notes | EmbedloomError) -> Fields:
    return {"error": remark.as_json()} if isinstance(remark, EmbedloomError) else rendering.notes(remark)


def as_entries(data: list[Fields]) -> Fragment:
    """Several entries of a `Listing`, as one."""
    return Fragment(to_json(data)[1:-1])

"""A version as a file, made while it downloads."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from app.errors import documented
from app.routes.dependencies import RefPath, StoreDep
from core.errors import Invalid, NotFound
from core.formats.base import Export
from core.formats.registry import WRITERS
from core.schema import Schema
from core.synonyms.pairs import Decision
from store import registry, synonyms
from store.versions import Published

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*WRITERS]

router = APIRouter(tags=["models"])

# Exports take turns on threads of their own, so that however many run, queries never wait for one.
_turns = ThreadPoolExecutor(4, "export")


def _documented_options() -> list[dict[str, Any]]:
    """Every format's options as query parameters. Bounds and defaults differ by format, so they go in the text."""
    parameters: dict[str, dict[str, Any]] = {}
    for format, writer in WRITERS.items():
        for name, schema in writer.options.model_json_schema()["properties"].items():
            kind = {key: value for key, value in schema.get("anyOf", [schema])[0].items() if key in ("type", "enum")}
            entry = {"name": name, "in": "query", "schema": kind, "description": f"{schema['description']} For:"}
            default = "" if schema["default"] is None else f" (default {json.dumps(schema['default'])})"
            parameters.setdefault(name, entry)["description"] += f" `{format}`{default}"
    return list(parameters.values())


@router.get(
    "/v1/models/{ref}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {writer.media_type: {} for writer in WRITERS.values()}}} | documented(NotFound),
    openapi_extra={"parameters": _documented_options()},
)
async def export(
    ref: RefPath, format: Annotated[Format, Query(examples=["word2vec-text"])], request: Request, store: StoreDep
) -> StreamingResponse:
    """Download a version. `curl -OJ` saves it under its own name."""
    writer = WRITERS[format]
    options = _options(request, format)
    version: Published = await request.app.state.models.get(ref)

    def read_synonyms() -> dict[str, Decision]:
        with store.database.connect() as connection:
            return synonyms.read(connection, version.model)

    def begin() -> Iterator[bytes]:
        with store.database.connect() as connection:
            scores = registry.read_scores(connection, version.model, version.number)
        try:
            # It opens all that it needs, so no delete cuts it.
            return writer.write(Export(version, scores, read_synonyms), options)
        except FileNotFoundError:
            raise NotFound("unknown_version", f"{version.ref} has just been deleted.", model=version.model) from None

    headers = {
        "content-disposition": f'attachment; filename="{version.model}-{version.number}.{writer.extension}"',
        "embedloom-version": str(version.number),
    }
    return StreamingResponse(_in_turns(await asyncio.to_thread(begin)), headers=headers, media_type=writer.media_type)


def _options(request: Request, format: str) -> Schema:
    given = {name: value for name, value in request.query_params.items() if name != "format"}
    known = WRITERS[format].options.model_fields
    if stray := sorted(given.keys() - known):
        message = (
            f"{stray[0][:100]} is not an option of the format {format}, which takes: {', '.join(known) or 'none'}."
        )
        raise Invalid("invalid_request", message)
    try:
        return WRITERS[format].options.model_validate(given)
    except ValidationError as error:
        raise RequestValidationError([found | {"loc": ("query", *found["loc"])} for found in error.errors()]) from error


async def _in_turns(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    loop = asyncio.get_running_loop()
    while (chunk := await loop.run_in_executor(_turns, next, chunks, None)) is not None:
        yield chunk

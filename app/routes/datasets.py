"""Uploaded files."""

import hashlib
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path as FilePath
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.errors import documented
from app.middleware.bodies import limited_stream
from app.routes.dependencies import STRICT_QUERY, StoreDep
from app.routes.pages import Limit, NameCursor, Page, page_of
from core.errors import Conflict, Invalid, NotFound, TooLarge
from store import cleanup, datasets
from store.disk import disk_full, is_full

router = APIRouter(tags=["datasets"], dependencies=STRICT_QUERY)

DatasetPath = Annotated[str, Path(description="Its extension says what a file is", examples=["wiki.txt.gz"])]
_BLOCK_BYTES = 4 * 2**20
_RAW_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class Dataset(BaseModel, from_attributes=True):
    name: str = Field(examples=["wiki.txt.gz"])
    size: int = Field(examples=[36_445_475])
    sha256: str = Field(examples=[hashlib.sha256(b"example").hexdigest()])
    created_at: datetime


@router.put(
    "/v1/datasets/{name}",
    status_code=201,
    responses={200: {"model": Dataset, "description": "These bytes were there already"}}
    | documented(Conflict, TooLarge),
    openapi_extra={"requestBody": _RAW_BODY},
)
async def upload_dataset(
    name: DatasetPath,
    request: Request,
    response: Response,
    store: StoreDep,
    replace: Annotated[
        bool, Query(description="Take the name over. Jobs can name the old bytes by hash for an hour")
    ] = False,
) -> Dataset:
    """Store the raw body: `curl -T wiki.txt.gz localhost:8000/v1/datasets/`."""
    if len(name) > 255 or not name.isprintable() or not name.strip(". ") or "\ufffd" in name:
        raise Invalid("invalid_name", "A dataset's name is 1 to 255 printable characters, in UTF-8. Choose another.")
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("form_upload", "Send the file itself as the body, with `curl -T FILE`, and not as a form.")
    try:
        with store.cache.scratch() as folder:
            chunks = limited_stream(request, store.settings.max_upload_bytes, "EMBEDLOOM_MAX_UPLOAD_BYTES")
            sha256 = await _receive(chunks, folder / datasets.FILE)
            dataset, before = await run_in_threadpool(datasets.add, store, name, folder, sha256, replace=replace)
    except OSError as error:
        # Left to the last handler, it would close the connection, and a client still sending would miss the reply.
        if is_full(store.settings.data_dir, error):
            raise disk_full() from error
        raise
    if before and before.blob != dataset.blob:
        await run_in_threadpool(cleanup.release, store, [before.blob])
    if before and before.sha256 == sha256:
        response.status_code = 200
    return Dataset.model_validate(dataset)


async def _receive(chunks: AsyncIterator[bytes], path: FilePath) -> str:
    digest, block = hashlib.sha256(), bytearray()

    def write(file: BinaryIO) -> None:
        digest.update(block)
        file.write(block)
        block.clear()

    with path.open("wb") as file:
        async for chunk in chunks:
            block += chunk
            if len(block) >= _BLOCK_BYTES:
                await run_in_threadpool(write, file)
        await run_in_threadpool(write, file)
        if not file.tell():
            raise Invalid("empty_upload", "The body is empty. Send a file with `curl -T FILE`.")
    return digest.hexdigest()


@router.put("/v1/datasets/", include_in_schema=False)
@router.put("/v1/datasets", include_in_schema=False)
async def upload_without_name() -> None:
    message = (
        "The URL lacks the dataset's name. Use /v1/datasets/NAME; curl -T adds the file's own after a final slash."
    )
    raise Invalid("invalid_name", message)


@router.get("/v1/datasets/", include_in_schema=False)
@router.get("/v1/datasets")
def list_datasets(store: StoreDep, cursor: NameCursor = "", limit: Limit = 100) -> Page[Dataset]:
    """In the order of their names."""
    with store.database.connect() as connection:
        found = datasets.page(connection, cursor, limit + 1)
    return page_of(found, limit, Dataset.model_validate, lambda dataset: dataset.name)


@router.get("/v1/datasets/{name}", responses=documented(NotFound))
def get_dataset(name: DatasetPath, store: StoreDep) -> Dataset:
    """A dataset's size and hash."""
    with store.database.connect() as connection:
        return Dataset.model_validate(datasets.get(connection, name))


@router.delete("/v1/datasets/{name}", status_code=204, responses=documented(NotFound))
def delete_dataset(name: DatasetPath, store: StoreDep) -> None:
    """Jobs that were submitted with it keep its bytes until they end."""
    cleanup.delete_dataset(store, name)

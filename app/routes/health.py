"""What an orchestrator and a monitor ask."""

import logging

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from app.errors import documented
from app.middleware import metrics
from app.routes.dependencies import StoreDep
from core.errors import Unavailable
from store.database import revision

router = APIRouter(tags=["operations"])

log = logging.getLogger(__name__)


class Health(BaseModel):
    status: str = Field(examples=["ok"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def alive() -> Health:
    """The process is running."""
    return Health(status="ok")


@router.get("/readyz", responses=documented(Unavailable))
def ready(store: StoreDep) -> Health:
    """The database and the storage answer."""
    try:
        with store.database.connect() as connection:
            revision(connection)
        store.blobs.check()
    except Unavailable as error:
        log.warning(error.message)  # it names hosts, and this call needs no key
        raise Unavailable(error.code, "Not ready. The server's log has the cause.") from None
    return Health(status="ok")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(store: StoreDep) -> Response:
    """Latency, the queue, training speed and loaded models, in Prometheus's format."""
    return Response(metrics.exposition(store.database), media_type=CONTENT_TYPE_LATEST)

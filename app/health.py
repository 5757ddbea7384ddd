"""What an orchestrator and a monitor ask."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from app import metrics
from app.dependencies import StoreDep
from app.errors import documented
from core.errors import Unavailable
from store.database import revision

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: str = Field(examples=["ok"])


@router.get("/healthz")
async def alive() -> Health:
    """The process is running."""
    return Health(status="ok")


@router.get("/readyz", responses=documented(Unavailable))
def ready(store: StoreDep) -> Health:
    """The database and the storage answer."""
    with store.database.connect() as connection:
        revision(connection)
    store.blobs.check()
    return Health(status="ok")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(store: StoreDep) -> Response:
    """Latency, the queue, training speed and loaded models, in Prometheus's format."""
    return Response(metrics.exposition(store.database), media_type=CONTENT_TYPE_LATEST)

"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from threading import Thread

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app import errors, openapi
from app.console import routes as console
from app.middleware.gateway import Gateway
from app.routes import aliases, datasets, diff, exports, health, jobs, keys, models, preview, recommendations, synonyms
from app.routes.queries import attribute_routes, measure_routes, openai_routes, ranking_routes, sense_routes
from app.routes.queries.route import QueryDispatcher
from app.routes.queries.running import sharing_fairly
from app.state.handover import Handover
from app.state.model_cache import ModelCache
from app.state.registry_cache import RegistryCache
from app.state.waiting import JobWaiters
from store import logs
from store.settings import Settings
from store.store import Store

_ROUTE_MODULES = [
    *(ranking_routes, measure_routes, openai_routes, sense_routes, attribute_routes),
    *(datasets, preview, jobs, models, aliases, exports, recommendations, diff, synonyms, keys, health, console),
]


def create_app() -> ASGIApp:
    """Called in each API process, once the database is migrated."""
    logs.configure()
    store = Store(Settings())
    registry_cache = RegistryCache(store.database)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.job_waiters.close_on_signals()
        await registry_cache.refresh()
        await asyncio.to_thread(store.cache.clear_abandoned)
        following = asyncio.create_task(registry_cache.follow())
        async with sharing_fairly():
            # After starting, which it would slow, and before the first query, which would wait for FAISS.
            Thread(target=import_module, args=("core.search.fastscan",)).start()
            yield
        following.cancel()

    app = FastAPIOffline(
        title="Embedloom",
        summary="Train word and item embeddings, and query them.",
        version=version("embedloom"),
        redoc_url=None,
        openapi_tags=[{"name": name} for name in ("datasets", "jobs", "models", "aliases", "queries")],
        lifespan=lifespan,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings, app.state.store, app.state.registry_cache = store.settings, store, registry_cache
    app.state.job_waiters = JobWaiters(store.database)
    app.state.models = ModelCache(store, registry_cache)
    app.state.handover = Handover(app.state.models, registry_cache)
    errors.install(app)
    # Flat, because an included router costs every request some time.
    app.router.routes[:0] = [route for module in _ROUTE_MODULES for route in module.router.routes]
    app.add_middleware(QueryDispatcher, routes=app.routes)
    generate = app.openapi
    app.openapi = lambda: openapi.complete(generate())  # type: ignore[method-assign]
    return Gateway(app, store.settings, registry_cache)

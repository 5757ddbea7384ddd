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
from app.routes import aliases, datasets, diff, exports, health, jobs, keys, models, preview, senses
from app.routes.queries import routes as queries
from app.routes.queries.shortcut import Shortcut
from app.state.model_cache import ModelCache
from app.state.registry_cache import RegistryCache
from app.state.waiting import JobWaiters
from store import logs
from store.settings import Settings
from store.store import Store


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
        async with queries.router.lifespan_context(app):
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
    errors.install(app)
    # Flat, with the queries first: routes are tried in turn, and an included router costs every request some time.
    modules = (queries, datasets, preview, jobs, models, aliases, exports, diff, senses, keys, health, console)
    app.router.routes[:0] = [route for module in modules for route in module.router.routes]
    app.add_middleware(Shortcut, routes=queries.router.routes)
    generate = app.openapi
    app.openapi = lambda: openapi.complete(generate())  # type: ignore[method-assign]
    return Gateway(app, store.settings, registry_cache)

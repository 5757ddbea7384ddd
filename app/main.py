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

from app import aliases, datasets, diff, errors, exports, health, jobs, keys, models, openapi, preview, senses
from app.catalog import Catalog
from app.console import routes as console
from app.gateway import Gateway
from app.model_cache import ModelCache
from app.queries import routes as queries
from app.queries.shortcut import Shortcut
from app.waiting import JobWaiters
from store import logs
from store.settings import Settings
from store.store import Store


def create_app() -> ASGIApp:
    """Called in each API process, once the database is migrated."""
    logs.configure()
    store = Store(Settings())
    catalog = Catalog(store.database)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.job_waiters.close_on_signals()
        await catalog.refresh()
        await asyncio.to_thread(store.cache.clear_abandoned)
        following = asyncio.create_task(catalog.follow())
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
    app.state.settings, app.state.store, app.state.catalog = store.settings, store, catalog
    app.state.job_waiters = JobWaiters(store.database)
    app.state.models = ModelCache(store, catalog)
    errors.install(app)
    # Flat, with the queries first: routes are tried in turn, and an included router costs every request some time.
    modules = (queries, datasets, preview, jobs, models, aliases, exports, diff, senses, keys, health, console)
    app.router.routes[:0] = [route for module in modules for route in module.router.routes]
    app.add_middleware(Shortcut, routes=queries.router.routes)
    generate = app.openapi
    app.openapi = lambda: openapi.complete(generate())  # type: ignore[method-assign]
    return Gateway(app, store.settings, catalog)

"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from app import aliases, datasets, errors, health, jobs, keys, models, openapi
from app.catalog import Catalog
from app.gateway import Gateway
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
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await catalog.refresh()
        await asyncio.to_thread(store.cache.clear_abandoned)
        following = asyncio.create_task(catalog.follow())
        yield
        following.cancel()

    app = FastAPIOffline(
        title="Embedloom",
        summary="Train word and item embeddings, and query them.",
        version=version("embedloom"),
        redoc_url=None,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings, app.state.store, app.state.catalog = store.settings, store, catalog
    app.state.job_waiters = JobWaiters(store.database)
    errors.install(app)
    for name in ("queries", "queries.routes", "preview", "exports", "diff", "senses"):
        try:
            if router := getattr(import_module(f"app.{name}"), "router", None):
                app.include_router(router)
        except Exception as error:
            print(f"SKIPPED app.{name}: {error!r}")
    try:
        app.state.models = import_module("app.model_cache").ModelCache(store, catalog)
    except Exception as error:
        print(f"SKIPPED app.model_cache: {error!r}")
    for module in (datasets, jobs, models, aliases, keys, health):
        app.include_router(module.router)
    generate = app.openapi
    app.openapi = lambda: openapi.complete(generate())  # type: ignore[method-assign]
    return Gateway(app, store.settings, catalog)

"""What routes ask for by annotation. A hot route reads `request.app.state` itself: each dependency costs time."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.exceptions import RequestValidationError

from app.state.registry_cache import RegistryCache
from store.store import Store


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _registry_cache(request: Request) -> RegistryCache:
    registry_cache: RegistryCache = request.app.state.registry_cache
    return registry_cache


StoreDep = Annotated[Store, Depends(_store)]
RegistryCacheDep = Annotated[RegistryCache, Depends(_registry_cache)]

RefPath = Annotated[str, Path(description="`wiki`, `wiki@3`, `wiki@latest` or `wiki@ALIAS`", examples=["wiki"])]
NamePath = Annotated[str, Path(description="The model's name", examples=["wiki"])]


async def _only_known_parameters(request: Request) -> None:
    known = {parameter.alias for parameter in request.scope["route"].dependant.query_params}
    if unknown := sorted(request.query_params.keys() - known):
        raise RequestValidationError([{"type": "extra_forbidden", "loc": ("query", name)} for name in unknown])


STRICT_QUERY = [Depends(_only_known_parameters)]
"""A router's `dependencies`, so that a misspelt parameter is refused rather than ignored."""

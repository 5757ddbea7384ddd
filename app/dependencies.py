"""What routes ask for by annotation. A hot route reads `request.app.state` itself: each dependency costs time."""

from typing import Annotated

from fastapi import Depends, Path, Request

from app.catalog import Catalog
from store.store import Store


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _catalog(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog


StoreDep = Annotated[Store, Depends(_store)]
CatalogDep = Annotated[Catalog, Depends(_catalog)]

RefPath = Annotated[str, Path(description="`wiki`, `wiki@3`, `wiki@latest` or `wiki@ALIAS`", examples=["wiki"])]
NamePath = Annotated[str, Path(description="The model's name", examples=["wiki"])]

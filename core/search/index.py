"""The index that a version is searched through."""

from pathlib import Path

from pydantic import BaseModel

from core.arrays import Floats, Longs
from core.search.scan import Hits, Mask, nearest


class IndexInfo(BaseModel):
    kind: str


def build_index(vectors: Floats, folder: Path) -> IndexInfo:
    return IndexInfo(kind="exact")


class Index:
    def __init__(self, vectors: Floats, folder: Path, info: IndexInfo) -> None:
        self.vectors = vectors

    def search(
        self, queries: Floats, k: int, exclude: Longs | None = None, allowed: Mask | None = None, exact: bool = False
    ) -> Hits:
        return nearest(self.vectors, queries, k, exclude, allowed)

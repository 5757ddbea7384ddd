"""The index that a version is searched through."""

from pathlib import Path

from pydantic import BaseModel

from core.arrays import Floats


class IndexInfo(BaseModel):
    kind: str


def build_index(vectors: Floats, folder: Path) -> IndexInfo:
    return IndexInfo(kind="exact")


class Index:
    def __init__(self, vectors: Floats, folder: Path, info: IndexInfo) -> None:
        self.vectors = vectors

"""The immutable folder that holds one version: its embedding, its index, and a manifest that vouches for both."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from core import folders
from core.embedding import Embedding
from core.errors import Invalid, Unavailable
from core.params import Params
from core.search.index import Index, IndexInfo, build_index
from core.text.reader import Reader

FORMAT = 1
MANIFEST = "manifest.json"


class DatasetUse(BaseModel):
    name: str
    sha256: str
    until: str | None = None
    """For events, the time up to which it was read."""


class Provenance(BaseModel):
    """How a version came to be."""

    origin: str
    """The kind of job that made it."""
    datasets: list[DatasetUse] = []
    inherited_datasets: list[DatasetUse] = []
    """What its ancestors were trained on."""
    parent: str | None = None
    """The version that it was made from, as `name@number`."""
    tally: dict[str, int] = {}
    """What became of the input's rows and tokens."""
    losses: list[float] = []
    timings: dict[str, float] = {}
    """Seconds for each stage."""
    alignment: dict[str, Any] | None = None


class StoredFile(BaseModel):
    size: int
    sha256: str


class Manifest(Provenance):
    format: int
    size: int
    dim: int
    params: Params | None
    reader: Reader | None
    index: IndexInfo
    files: dict[str, StoredFile]
    """Every file of the folder, which is flat, but the manifest."""


@dataclass(frozen=True, eq=False)
class Version:
    folder: Path
    manifest: Manifest
    embedding: Embedding
    index: Index


def write_version(folder: Path, embedding: Embedding, provenance: Provenance) -> Version:
    """Fill a new folder. The manifest comes last, so a folder that has one is whole."""
    started = time.perf_counter()
    folder.mkdir(parents=True)

    def save_embedding() -> dict[str, StoredFile]:
        folders.save(embedding, folder / "embedding")
        return {path.name: _describe(path.rename(folder / path.name)) for path in (folder / "embedding").iterdir()}

    with ThreadPoolExecutor(1) as pool:
        saved = pool.submit(save_embedding)
        index = build_index(embedding.vectors, folder)
    files = saved.result()
    (folder / "embedding").rmdir()
    files |= {path.name: _describe(path) for path in folder.iterdir() if path.name not in files}
    timings = provenance.timings | {"indexing": round(time.perf_counter() - started, 3)}
    manifest = Manifest(
        **{name: getattr(provenance, name) for name in Provenance.model_fields} | {"timings": timings},
        format=FORMAT,
        size=len(embedding),
        dim=embedding.dim,
        params=embedding.params,
        reader=embedding.reader,
        index=index,
        files=files,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
    return open_version(folder)


def read_manifest(folder: Path) -> Manifest:
    stored = json.loads((folder / MANIFEST).read_bytes())
    if stored["format"] > FORMAT:
        message = (
            f"This version has format {stored['format']} and this release reads up to {FORMAT}. Upgrade Embedloom."
        )
        raise Invalid("newer_format", message)
    return Manifest.model_validate(stored)


def open_version(folder: Path) -> Version:
    """Map a version into memory; almost nothing is read until it is used."""
    manifest = read_manifest(folder)
    embedding = folders.load(Embedding, folder)
    return Version(folder, manifest, embedding, Index(embedding.vectors, folder, manifest.index))


def verify_version(folder: Path, manifest: Manifest) -> None:
    """Read every file, and compare it with the manifest."""
    for name, expected in manifest.files.items():
        if not (folder / name).is_file() or _describe(folder / name) != expected:
            message = f"The version's file {name} does not match its checksum. Restore it, or use another version."
            raise Unavailable("corrupt_version", message, file=name)


def _describe(path: Path) -> StoredFile:
    with path.open("rb") as file:
        return StoredFile(size=path.stat().st_size, sha256=hashlib.file_digest(file, "sha256").hexdigest())

"""The immutable folder that holds one version: its embedding, its index, and a manifest that vouches for both."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, field_validator

from core import checksums, folders
from core.checksums import FileChecksum
from core.embedding import Embedding
from core.errors import Invalid, Unavailable
from core.model import Model
from core.params import ResolvedParams
from core.search.index import INDEX_FILES, IndexInfo, StoredIndex, VectorIndex, build_index
from core.search.query_samples import query_samples
from core.text.reader import Reader

FORMAT = 2
MANIFEST = "manifest.json"


class DatasetUse(BaseModel):
    """A dataset that a version was trained on."""

    name: str
    sha256: str
    until: str | None = None
    """For events, the time up to which it was read."""


class CatalogUse(BaseModel):
    """The table that described a version's keys."""

    name: str
    sha256: str
    features: list[str]
    """The columns that were learnt from."""
    attributes: list[str]
    """The columns that `where` and `include` can read."""


class Provenance(BaseModel):
    """How a version came to be."""

    origin: str
    """The kind of job that made it."""
    datasets: list[DatasetUse] = []
    inherited_datasets: list[DatasetUse] = []
    """What its ancestors were trained on."""
    catalog: CatalogUse | None = None
    parent: str | None = None
    """The version that it was made from, as `name@number`."""
    tally: dict[str, int] = {}
    """What became of the input's rows and tokens."""
    losses: list[float] = []
    timings: dict[str, float] = {}
    """Seconds for each stage."""
    alignment: dict[str, Any] | None = None


class Manifest(Provenance):
    """What manifest.json holds: a version's provenance, its shape and its files' checksums."""

    format: int
    size: int
    dim: int
    params: ResolvedParams | None
    reader: Reader | None
    index: IndexInfo
    files: dict[str, FileChecksum]
    """Every file of the folder, which is flat, but the manifest."""

    @field_validator("reader", mode="before")
    @classmethod
    def _with_first_rules(cls, reader: Any) -> Any:
        """Format 1 records no edition of the tokenizer's rules: there was only one."""
        return {"tokenizer_rules": 1} | reader if isinstance(reader, dict) else reader


@dataclass(frozen=True, eq=False)
class Version(Model):
    """A version's folder, mapped into memory."""

    folder: Path
    manifest: Manifest


def write_version(folder: Path, embedding: Embedding, provenance: Provenance) -> Version:
    """Fill a new folder. The manifest comes last, so a folder that has one is whole."""
    started = time.perf_counter()
    folder.mkdir(parents=True)

    def save_embedding() -> dict[str, FileChecksum]:
        folders.save(embedding, folder / "embedding")
        moved = [path.rename(folder / path.name) for path in (folder / "embedding").iterdir()]
        return {path.name: checksums.of_file(path) for path in moved}

    with ThreadPoolExecutor(1) as pool:
        saved = pool.submit(save_embedding)
        index_info = build_index(embedding.vectors, folder, query_samples(embedding))
    files = saved.result()
    (folder / "embedding").rmdir()
    files |= {path.name: checksums.of_file(path) for path in folder.iterdir() if path.name not in files}
    timings = provenance.timings | {"indexing": round(time.perf_counter() - started, 3)}
    manifest = Manifest(
        **{name: getattr(provenance, name) for name in Provenance.model_fields} | {"timings": timings},
        format=FORMAT,
        size=len(embedding),
        dim=embedding.dim,
        params=embedding.params,
        reader=embedding.reader,
        index=index_info,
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
    embedding = replace(folders.load(Embedding, folder), reader=manifest.reader)
    index = VectorIndex(embedding.vectors, StoredIndex(folder, manifest.index, manifest.files))
    return Version(folder=folder, manifest=manifest, embedding=embedding, index=index)


def verify_version(folder: Path, manifest: Manifest) -> None:
    """Compare the embedding's files with the manifest. The index checks its own, and can do without them."""
    for name, expected in manifest.files.items():
        if name not in INDEX_FILES and not expected.matches(folder / name):
            message = f"The version's file {name} does not match its checksum. Restore it, or use another version."
            raise Unavailable("corrupt_version", message, file=name)

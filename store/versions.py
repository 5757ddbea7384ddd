"""Opening a published version, wherever it is stored, and only if it is whole."""

import weakref
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from core import checksums
from core.errors import Unavailable
from core.search.key_space import KeySpace
from core.version import MANIFEST, Manifest, Version, open_version, read_manifest, verify_version
from store.registry import VersionRef
from store.store import Store
from store.version_keys import VersionKeys

QUICKLY_READ_BYTES = 32 * 2**20


@dataclass(frozen=True, eq=False)
class Published(Version):
    """A version that the registry has numbered."""

    model: str
    number: int
    verified: bool
    """Whether every byte has been compared with the manifest."""

    @property
    def ref(self) -> str:
        return f"{self.model}@{self.number}"

    @cached_property
    def current_keys(self) -> VersionKeys:
        """Without attributes or added keys until it is refreshed."""
        return VersionKeys(self.model, super().space)

    @property
    def space(self) -> KeySpace:
        return self.current_keys.space


def open_published(store: Store, ref: VersionRef, trust_untouched: bool = False) -> Published:
    """Slow: it may download, and it reads every byte. The folder stays in the cache while the result is referred to.

    `trust_untouched` leaves that reading to the caller if the files are large, local and older than their manifest.
    """
    verified = True

    def verify(folder: Path) -> None:
        nonlocal verified
        path = folder / MANIFEST
        if not path.is_file() or checksums.of_file(path).sha256 != ref.checksum:
            message = f"The manifest of {ref} is missing or damaged. Restore it, or use another version."
            raise Unavailable("corrupt_version", message, file=MANIFEST)
        manifest = read_manifest(folder)
        large = sum(file.size for file in manifest.files.values()) > QUICKLY_READ_BYTES
        verified = not (trust_untouched and large and store.blobs.root and _untouched(folder, manifest))
        if verified:
            verify_version(folder, manifest)

    with ExitStack() as held:
        version = open_version(held.enter_context(store.fetch(ref.blob, verify)))
        parts = {field.name: getattr(version, field.name) for field in fields(version)}
        published = Published(**parts, model=ref.model, number=ref.number, verified=verified)
        weakref.finalize(published, held.pop_all().close)
    return published


def _untouched(folder: Path, manifest: Manifest) -> bool:
    written_at = (folder / MANIFEST).stat().st_mtime
    found = {path.name: path.stat() for path in folder.iterdir()}
    return all(
        name in found and found[name].st_size == file.size and found[name].st_mtime <= written_at
        for name, file in manifest.files.items()
    )

"""Opening a published version, wherever it is stored, and only if it is whole."""

import hashlib
import weakref
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from core.errors import Unavailable
from core.version import MANIFEST, Manifest, Version, open_version, read_manifest, verify_version
from store.registry import VersionRef
from store.store import Store

QUICKLY_READ_BYTES = 32 * 2**20


@dataclass(frozen=True, eq=False)
class Published(Version):
    model: str
    number: int
    verified: bool
    """Whether every byte has been compared with the manifest."""

    @property
    def ref(self) -> str:
        return f"{self.model}@{self.number}"


def open_published(store: Store, ref: VersionRef, trust_untouched: bool = False) -> Published:
    """Slow: it may download, and it reads every byte. The folder stays in the cache while the result is referred to.

    `trust_untouched` leaves that reading to the caller if the files are large, local and not written to since sealing.
    """
    verified = True

    def verify(folder: Path) -> None:
        nonlocal verified
        path = folder / MANIFEST
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != ref.checksum:
            message = f"The manifest of {ref} is missing or damaged. Restore it, or use another version."
            raise Unavailable("corrupt_version", message, file=MANIFEST)
        manifest = read_manifest(folder)
        large = sum(file.size for file in manifest.files.values()) > QUICKLY_READ_BYTES
        verified = not (trust_untouched and large and store.blobs.root and _untouched(folder, manifest))
        if verified:
            verify_version(folder, manifest)

    with ExitStack() as held:
        version = open_version(held.enter_context(store.fetch(ref.blob, verify)))
        published = Published(**vars(version), model=ref.model, number=ref.number, verified=verified)
        weakref.finalize(published, held.pop_all().close)
    return published


def _untouched(folder: Path, manifest: Manifest) -> bool:
    sealed_at = (folder / MANIFEST).stat().st_mtime
    found = {path.name: path.stat() for path in folder.iterdir()}
    return all(
        name in found and found[name].st_size == file.size and found[name].st_mtime <= sealed_at
        for name, file in manifest.files.items()
    )

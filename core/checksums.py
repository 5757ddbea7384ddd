"""SHA-256 checksums of files and folders.

A version's manifest lists its files' checksums. A job's folder keeps one checksum of all of them, inside it.
"""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from core.errors import Unavailable

MISMATCH = "checksum_mismatch"
_FOLDER_CHECKSUM = "seal.sha256"  # stored checkpoints have it under this name


class FileChecksum(BaseModel):
    size: int
    sha256: str

    def matches(self, path: Path) -> bool:
        return path.is_file() and of_file(path) == self


def of_file(path: Path) -> FileChecksum:
    with path.open("rb") as file:
        return FileChecksum(size=path.stat().st_size, sha256=hashlib.file_digest(file, "sha256").hexdigest())


def record(folder: Path) -> None:
    """Write a folder's checksum into it."""
    path = folder / _FOLDER_CHECKSUM
    path.unlink(missing_ok=True)  # it may be linked to a stored one
    path.write_bytes(_of_folder(folder))


def verify(folder: Path) -> None:
    """Raise Unavailable unless the folder is as `record` found it."""
    path = folder / _FOLDER_CHECKSUM
    if not path.is_file() or path.read_bytes() != _of_folder(folder):
        raise Unavailable(MISMATCH, "A job's working files are damaged. Check the disk, and submit the job again.")


def _of_folder(folder: Path) -> bytes:
    total = hashlib.sha256()
    for path in sorted(set(filter(Path.is_file, folder.rglob("*"))) - {folder / _FOLDER_CHECKSUM}):
        total.update(path.name.encode() + bytes.fromhex(of_file(path).sha256))
    return total.hexdigest().encode()

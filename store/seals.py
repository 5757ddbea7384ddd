"""One checksum for a whole folder, kept inside it."""

import hashlib
from pathlib import Path

from core.errors import Unavailable

BROKEN = "broken_seal"
_FILE = "seal.sha256"


def seal(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)  # it may be linked to a stored one
    (folder / _FILE).write_bytes(_checksum(folder))


def verify(folder: Path) -> None:
    if not (folder / _FILE).is_file() or (folder / _FILE).read_bytes() != _checksum(folder):
        raise Unavailable(BROKEN, "A job's working files are damaged. Check the disk, and submit the job again.")


def _checksum(folder: Path) -> bytes:
    total = hashlib.sha256()
    for path in sorted(set(filter(Path.is_file, folder.rglob("*"))) - {folder / _FILE}):
        with path.open("rb") as file:
            total.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest().encode()

"""A full disk, as an error that says what to do."""

import errno
import shutil
from pathlib import Path

from core.errors import Unavailable

RESERVE_BYTES = 8 * 2**20
"""Nothing is stored in a disk's last bytes: SQLite needs them, even to delete what would make room."""
_NUMPY_SAYS = "Not enough free space"  # with no errno, and before it has written anything


def disk_full() -> Unavailable:
    message = "The server's disk is full. Delete datasets or versions, or lower EMBEDLOOM_CACHE_BYTES; then try again."
    return Unavailable("disk_full", message)


def is_full(folder: Path, error: BaseException | None = None) -> bool:
    """Asks the disk too, because NumPy, FAISS and DuckDB each report it in a way of their own."""
    if isinstance(error, OSError) and (error.errno in (errno.ENOSPC, errno.EDQUOT) or _NUMPY_SAYS in str(error)):
        return True
    return shutil.disk_usage(folder).free < RESERVE_BYTES

"""A full disk, as an error that says what to do."""

import errno

from core.errors import Unavailable


def as_disk_full(error: BaseException) -> Unavailable | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        message = (
            "The server's disk is full. Delete datasets or versions, or lower EMBEDLOOM_CACHE_BYTES; then try again."
        )
        return Unavailable("disk_full", message)
    return None

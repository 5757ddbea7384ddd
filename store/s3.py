"""How we talk to S3: part sizes, timeouts and retries, and its errors in plain words."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.store import S3Store

if TYPE_CHECKING:
    from obstore.store import BackoffConfig, ClientConfig, RetryConfig

_SILENCE = timedelta(minutes=1)  # after which a server counts as gone
_SLOWEST_UPLOAD = 32 * 2**10  # bytes a second

_SMALLEST_PART = 5 * 2**20
_MOST_PARTS = 10_000
_FILES_AT_ONCE = 4
_PARTS_AT_ONCE = 12  # of each file

_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
_REGION = "Set AWS_REGION to the bucket's region."
_REMEDIES = {
    "AccessDenied": f"{_KEYS} The key must be allowed to list, get, put and delete objects.",
    "AuthorizationHeaderMalformed": _REGION,
    "ExpiredToken": "Renew AWS_SESSION_TOKEN.",
    "InvalidAccessKeyId": _KEYS,
    "NoSuchBucket": "Create the bucket, or correct EMBEDLOOM_STORAGE_URL.",
    "PermanentRedirect": _REGION,
    "RequestTimeTooSkewed": "Set this host's clock.",
    "SignatureDoesNotMatch": _KEYS,
}


def client(url: str) -> S3Store:
    """For all but uploads. It gives up within seconds, since a caller is waiting and trying again costs little."""
    return _connect(
        url,
        {"timeout": timedelta(hours=6), "read_timeout": _SILENCE},
        {"max_retries": 4, "retry_timeout": timedelta(seconds=10), "backoff": {"init_backoff": timedelta(seconds=0.5)}},
    )


def upload(url: str, prefix: str, files: list[Path]) -> None:
    """Send files in parts. A refused part is sent again for 15 seconds at least, since to give up loses all others."""
    sizes = [file.stat().st_size for file in files]
    # A server says nothing while it receives, so a read timeout would cut off a slow upload that is still moving.
    # Each request gets the time that the slowest link takes for all that share it.
    in_flight = sum(min(size, _PARTS_AT_ONCE * part_size(size)) for size in sorted(sizes)[-_FILES_AT_ONCE:])
    timeout = _SILENCE + timedelta(seconds=in_flight / _SLOWEST_UPLOAD)
    pauses: BackoffConfig = {"init_backoff": timedelta(seconds=1), "max_backoff": timedelta(seconds=3)}
    bucket = _connect(url, {"timeout": timeout}, {"max_retries": 15, "retry_timeout": timeout, "backoff": pauses})

    def send(file: Path, size: int) -> None:
        bucket.put(f"{prefix}/{file.name}", file, chunk_size=part_size(size), max_concurrency=_PARTS_AT_ONCE)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        list(pool.map(send, files, sizes))


def part_size(file_size: int) -> int:
    """The smallest that S3 allows for a file of this size."""
    return max(_SMALLEST_PART, ceil(file_size / _MOST_PARTS))


def explain(error: Exception) -> str:
    """The cause of a storage error and the way out. S3's error code is only in the XML that obstore quotes."""
    if found := re.search(r"<Code>(\w+)</Code>", str(error)):
        return f"The storage answered {found[1]}. {_REMEDIES.get(found[1], 'Try again shortly.')}"
    cause = str(error).partition("\n")[0]
    return f"The storage failed: {cause}. Try again shortly."


def _connect(url: str, timeouts: "ClientConfig", retries: "RetryConfig") -> S3Store:
    # Some providers lack bulk delete, and a blob has few files.
    options: ClientConfig = {"allow_http": True, **timeouts}
    return S3Store.from_url(url, disable_bulk_delete=True, client_options=options, retry_config=retries)

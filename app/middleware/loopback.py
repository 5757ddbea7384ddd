"""The guard of a server that checks no keys: it answers this machine alone."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from app.errors import Forbidden


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host_header.decode("latin-1")).hostname or "")
    except ValueError:
        return False


def check_local(headers: dict[bytes, bytes]) -> None:
    """With no key, being on this machine is the credential, which a page in its browser must not be able to borrow."""
    host = headers.get(b"host", b"localhost")
    if not _names_loopback(host):
        message = "With no key set, the server answers only as localhost. Set EMBEDLOOM_ADMIN_KEY to use another name."
        raise Forbidden("foreign_host", message)
    origin = headers.get(b"origin")
    # A page's <img> or <script> sends no Origin, but the browser marks it. Following a link to the server is fine.
    embedded = headers.get(b"sec-fetch-site") == b"cross-site" and headers.get(b"sec-fetch-dest") != b"document"
    if embedded or (origin is not None and origin.partition(b"://")[2] != host):
        message = "With no key set, the server refuses requests from other sites' pages. Set EMBEDLOOM_ADMIN_KEY."
        raise Forbidden("foreign_origin", message)

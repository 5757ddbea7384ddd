"""Who may make which call."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from app.errors import Forbidden, Unauthorized
from app.middleware.loopback import is_loopback
from app.state.registry_cache import RegistryCache
from store.keys import Scope, digest

_RANK: dict[Scope, int] = {"read": 0, "write": 1, "admin": 2}
# POSTs that change nothing. Any other needs the write scope, so a call that is missing here errs on the safe side.
_QUERY = re.compile(
    r"/v1/(embeddings|datasets/[^/]+/preview"
    r"|models/[^/]+/(neighbors|analogy|similarity|vectors|contexts|embed|odd-one-out|disambiguate))"
)


def scope_needed(method: str, path: str) -> Scope:
    if path.startswith("/v1/keys"):
        return "admin"
    return "read" if method in ("GET", "HEAD") or (method == "POST" and _QUERY.fullmatch(path)) else "write"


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


class Keyring:
    def __init__(self, admin_key: str, registry_cache: RegistryCache) -> None:
        self._admin = digest(admin_key.encode())
        self._registry_cache = registry_cache

    async def check(self, headers: dict[bytes, bytes], needed: Scope) -> None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthorized("missing_api_key", "This server needs a key. Send `Authorization: Bearer KEY`.")
        presented = digest(key.strip())  # hashes are compared, so the time taken says nothing of a key
        if presented == self._admin:
            return
        await self._registry_cache.refresh_if_changed()
        if presented not in self._registry_cache.key_scopes:
            await self._registry_cache.refresh()  # another host may have just made it
        scope = self._registry_cache.key_scopes.get(presented)
        if scope is None:
            raise Unauthorized("invalid_api_key", "The key is unknown or revoked. Ask an administrator for a new one.")
        if _RANK[scope] < _RANK[needed]:
            message = f"This call needs a key with the {needed} scope, and this key has {scope}."
            raise Forbidden("insufficient_scope", message, needed=needed, scope=scope)

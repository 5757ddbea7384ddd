"""Recognises API keys, and stops the requests in flight of a key that is revoked."""

from functools import partial

from anyio import CancelScope
from sqlalchemy import Connection

from app.errors import Unauthorized
from app.middleware.access import Caller
from app.state.registry_cache import RegistryCache
from store import keys
from store.database import write_check

ADMIN = Caller("admin")


def invalid_key() -> Unauthorized:
    return Unauthorized("invalid_api_key", "The key is unknown or revoked. Ask an administrator for a new one.")


class Keyring:
    def __init__(self, admin_key: str, registry_cache: RegistryCache) -> None:
        self._admin = keys.digest(admin_key.encode())
        self._registry_cache = registry_cache
        self._in_flight: dict[CancelScope, str] = {}  # each request of a stored key, and that key's digest
        registry_cache.after_refresh.append(self._stop_revoked)

    async def admit(self, authorization: bytes, request: CancelScope) -> Caller:
        """Who sent this header. If their key is revoked before `release`, `request` is cancelled."""
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthorized("missing_api_key", "This server needs a key. Send `Authorization: Bearer KEY`.")
        digest = keys.digest(key.strip())  # hashes are compared, so the time taken says nothing of a key
        if digest == self._admin:
            return ADMIN
        await self._registry_cache.refresh_if_changed()
        grant = self._registry_cache.grants.get(digest)
        if grant is None or grant.suspended:  # another host may have just made or reinstated it
            await self._registry_cache.refresh()
            grant = self._registry_cache.grants.get(digest)
        if grant is None:
            raise invalid_key()
        if grant.suspended:
            message = (
                "This key dates from before a backup or a restore. If it has not been revoked since, an administrator "
                f"can allow it again with POST /v1/keys/{grant.id}/reinstate."
            )
            raise Unauthorized("suspended_api_key", message, id=grant.id)
        self._in_flight[request] = digest
        write_check.set(partial(_check_not_revoked, grant.id))
        return Caller(grant.scope, grant.id, grant.models)

    def release(self, request: CancelScope) -> None:
        self._in_flight.pop(request, None)

    def _stop_revoked(self) -> None:
        for request, digest in self._in_flight.items():
            if digest not in self._registry_cache.grants:
                request.cancel()


def _check_not_revoked(key_id: str, connection: Connection) -> None:
    """Runs under the write lock, so no change commits after the revocation, however stale this process's cache is."""
    if keys.get(connection, key_id)["revoked_at"] is not None:
        raise invalid_key()

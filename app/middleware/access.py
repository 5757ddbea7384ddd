"""Who is calling, and which calls they may make."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

from fastapi.routing import APIRoute

from app.errors import Forbidden
from store.keys import Scope

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_RANK = {scope: rank for rank, scope in enumerate(get_args(Scope))}


@dataclass(frozen=True)
class Caller:
    scope: Scope
    key_id: str | None = None
    """None for EMBEDLOOM_ADMIN_KEY, and on a server that checks no keys."""
    models: frozenset[str] | None = None
    """The only models that it may use, or None for all."""

    def has(self, scope: Scope) -> bool:
        return _RANK[self.scope] >= _RANK[scope]

    def may_use(self, model: str) -> bool:
        return self.models is None or model in self.models

    def check_model(self, ref: str) -> None:
        """The refusal is the same whether or not the model exists."""
        if not self.may_use(model := ref.partition("@")[0]):
            message = f"This key may not use the model {model!r}. GET /v1/models lists those that it may."
            raise Forbidden("model_not_allowed", message, model=model)


current_caller: ContextVar[Caller] = ContextVar("caller")


def caller() -> Caller:
    """Whoever made the /v1 request in hand."""
    return current_caller.get()


def needs(scope: Scope) -> Callable[[Endpoint], Endpoint]:
    """Declares the scope that an endpoint needs. A route class declares it for all its routes, as `access`."""

    def declare(endpoint: Endpoint) -> Endpoint:
        endpoint.access = scope  # type: ignore[attr-defined]
        return endpoint

    return declare


def scope_needed(route: APIRoute) -> Scope:
    """As declared. Otherwise a GET needs `read` and all else `write`, so a route that forgets errs on the safe side."""
    default: Scope = "read" if route.methods and route.methods <= {"GET", "HEAD"} else "write"
    return getattr(route.endpoint, "access", getattr(route, "access", default))


def authorize(needed: Scope, path_params: Mapping[str, str]) -> None:
    """Refuse a caller who lacks the scope, or may not use the model in the path."""
    who = caller()
    if not who.has(needed):
        message = f"This call needs a key with the {needed} scope, and this key has {who.scope}."
        raise Forbidden("insufficient_scope", message, needed=needed, scope=who.scope)
    if ref := path_params.get("ref") or path_params.get("name"):
        who.check_model(ref)


def without_quoted_data(error: dict[str, Any]) -> dict[str, Any]:
    """A job's error as the caller may see it. Its text may quote a dataset's rows, which need the write scope."""
    if caller().has("write"):
        return error
    message = "A key with the write scope can read the cause, which may quote a dataset."
    return {"code": error["code"], "message": message, "details": {}}

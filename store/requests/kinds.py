"""Every kind of job, found by its module in this package."""

from importlib import import_module
from pkgutil import iter_modules

import store.requests
from store.requests.base import JobRequest


def _find_kinds() -> dict[str, type[JobRequest]]:
    names = [module.name for module in iter_modules(store.requests.__path__, "store.requests.")]
    return {
        member.kind: member
        for name in names
        if name != __name__
        for member in vars(import_module(name)).values()
        if isinstance(member, type) and issubclass(member, JobRequest) and hasattr(member, "kind")
    }


KINDS = _find_kinds()

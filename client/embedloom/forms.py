"""The blocking and the async form of a call, made from one definition.

Each call is written once, as an `async def` under `@call`. An async client returns its coroutine. A blocking client
runs the coroutine to its end on the spot: its connection never suspends, so no event loop is needed, and it does not
matter that a notebook has one running.
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    """Marks a class whose calls return their results."""


class Async:
    """Marks a class whose calls are awaited."""


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("A call awaited something other than its connection.")


class call(Generic[P, T]):
    """A method that blocks on a `Blocking` object, and is awaited on an `Async` one."""

    def __init__(self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @wraps(method)
        def blocking(owner: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return run_blocking(method(owner, *args, **kwargs))

        self._async, self._blocking = method, blocking

    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Async, kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: object, kind: type) -> Callable[..., Any]:
        function = self._blocking if issubclass(kind, Blocking) else self._async
        return function if owner is None else MethodType(function, owner)

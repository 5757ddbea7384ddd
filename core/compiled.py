"""The one way that we compile a function."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, but NaN and infinity keep their meaning, so that divergence shows.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

# Our inner loops run a handful of times. Unrolled for thousands, they mispredict more and take longer to compile.
binding.set_option("", "--unroll-runtime=false")

# Casts for kernels. Indexing with an unsigned number skips Python's rule for negative indices.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and run without the GIL."""
    compiled = numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    # Numba's own stamp covers one file, so a cached kernel would outlive an edit to a callee in another.
    # Numba has no public way to replace it. Reading it first fails loudly if it is ever renamed.
    index = compiled._cache._cache_file
    index._source_stamp = index._source_stamp, _stamp(function.__module__)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A small helper for kernels, merged into each caller. It cannot be called from Python."""
    return cast(F, numba.extending.register_jitable(forceinline=True, _nrt=False, error_model="numpy")(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation for kernels, defined by its types and the LLVM instructions to emit."""
    return cast(Callable[..., Any], numba.extending.intrinsic(definition))


@cache
def _stamp(module_name: str) -> bytes:
    """A digest of this module's source, and of each module of ours whose functions it may compile into a kernel."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    if {"kernel", "inlined", "intrinsic"} & vars(module).keys():
        origins = {
            getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in vars(module).values()
        }
        for origin in sorted(origins - {module_name}):
            if origin.startswith("core."):
                digest.update(_stamp(origin))
    return digest.digest()

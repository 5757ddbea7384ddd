"""What the machine offers, and what one job may use of it."""

import ctypes
import os
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil
from pydantic import BaseModel, ByteSize, Field, PositiveInt

_CGROUPS, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The cores that this process may use: its affinity mask, capped by a container's or a service's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _cgroup_numbers("", "cpu.max") + _cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores, *(ceil(quota / period) for quota, period in quotas if quota > 0)])


def usable_memory() -> int:
    """The machine's memory in bytes, capped by a container's or a service's limit."""
    limits = _cgroup_numbers("", "memory.max") + _cgroup_numbers("memory", "memory.limit_in_bytes")
    return min([int(psutil.virtual_memory().total), *(limit for (limit,) in limits)])


def limit_library_threads() -> None:
    """Size the thread pools of BLAS, OpenMP and Arrow, which see no CPU quota. Call it before NumPy is imported."""
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))


def _cgroup_numbers(controller: str, *files: str) -> list[list[int]]:
    """The numbers in these files, for this process's cgroup and each above it that has them.

    In cgroup v1 each controller has a tree of its own. In v2 there is one, whose controller is "".
    """
    found = []
    for membership in _MEMBERSHIPS.read_bytes().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, path = os.fsdecode(membership).split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in controllers.split(",") else ():
            folder = _CGROUPS / controller / group
            with suppress(OSError, ValueError):  # a container sees its own group as the root; no limit reads "max"
                found.append([int(word) for name in files for word in (folder / name).read_bytes().split()])
    return found


class Limits(BaseModel):
    """What one job may use. Each field is also an EMBEDLOOM_* setting."""

    max_decompressed_bytes: ByteSize = ByteSize(2**40)
    max_token_bytes: PositiveInt = 1024
    max_dim: PositiveInt = 8192
    max_job_memory: ByteSize = Field(default_factory=lambda: ByteSize(usable_memory() * 3 // 4))


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, where the next stage's threads and mappings cannot use it."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)

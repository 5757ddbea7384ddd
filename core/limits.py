"""What one job may use. Each field is also an EMBEDLOOM_* setting."""

import ctypes
import os
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil
from pydantic import BaseModel, ByteSize, Field, PositiveInt


def usable_cores() -> int:
    """The cores that this process may use: its affinity mask, capped by a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no cgroup, or the quota is "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, ceil(int(quota) / int(period)))
    return cores


def usable_memory() -> int:
    """The machine's memory in bytes, capped by a container's limit."""
    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory


class Limits(BaseModel):
    max_decompressed_bytes: ByteSize = ByteSize(2**40)
    max_token_bytes: PositiveInt = 1024
    max_dim: PositiveInt = 8192
    max_job_memory: ByteSize = Field(default_factory=lambda: ByteSize(usable_memory() * 3 // 4))


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, where the next stage's threads and mappings cannot use it."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)

"""Hot rows: the rows that are written so often that each thread trains its own copy, and merges it now and then.

Shared, they would bounce between the cores' caches. All other rows are shared, and updated without locks (Hogwild).

A merge adds 1 / threads of the thread's change, so the shared row follows the mean of the copies. That is stable for
any number of threads: if a copy moves a share a ≤ 1 of the way to the optimum between merges, the row's error obeys
e[n + 1] = e[n] - a · e[n - threads + 1] / threads, which decays for any such a. A sum of the changes would overshoot
by up to `threads` times.

The price is that a hot row learns only as much as one thread teaches it. So a row is hot only if that is plenty: every
thread merges at least _MERGES times in a run, and visits the row at least _VISITS times between merges. More threads
thus merge more often, and keep fewer rows to themselves.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.compiled import kernel
from core.simd import LANES, ONE_REGISTER, load, splat, store
from core.training.windows import CHUNK

_MERGES = 600
_VISITS = 6
_LONGEST_PERIOD = 64  # chunks; a merge then takes about 1% of the time


@dataclass(frozen=True)
class MergeSchedule:
    threads: int
    period: int
    """Chunks that a thread trains between merges."""

    @classmethod
    def of(cls, chunks: int, threads: int) -> "MergeSchedule":
        """For a run of so many chunks, over all its epochs. A short run has work for fewer threads than it is given."""
        threads = max(1, min(threads, chunks // _MERGES))
        return cls(threads, max(1, min(_LONGEST_PERIOD, chunks // (threads * _MERGES))))

    def hot_count(self, visits: Doubles, most: int) -> int:
        """How many of the first rows are hot, given how often each is updated for each token read."""
        if self.threads == 1:
            return 0
        return int(np.cumprod(visits[:most] * CHUNK * self.period >= _VISITS).sum())


@kernel
def merge_hot_rows(matrix: Floats, rows: Longs, threads: int, copies: int) -> None:
    """From row `copies` on stand the thread's copies of `rows`, and after them those copies as last merged."""
    width, share = matrix.shape[1], splat(1 / threads, ONE_REGISTER)
    for r in range(len(rows)):
        shared, own, last = rows[r] * width, (copies + r) * width, (copies + len(rows) + r) * width
        for column in range(0, width, LANES):
            change = load(matrix, own + column, ONE_REGISTER) - load(matrix, last + column, ONE_REGISTER)
            merged = load(matrix, shared + column, ONE_REGISTER) + change * share
            store(matrix, shared + column, merged)
            store(matrix, own + column, merged)
            store(matrix, last + column, merged)

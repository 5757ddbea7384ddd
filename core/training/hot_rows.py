"""Each thread's own copy of the rows that are written most, which would otherwise bounce between the cores' caches."""

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.compiled import kernel
from core.simd import LANES, ONE_REGISTER, load, splat, store


def merge_shares(pull: Doubles, threads: int) -> Doubles:
    """How much of each thread's change to a row is kept, given the row's updates between merges times the rate.

    Alone, a thread takes a row 1 - exp(-pull) of the way to its optimum; all of them together should take it
    1 - exp(-threads · pull) of the way. So changes to a cool row add up, and those to a hot one are averaged.
    """
    shares: Doubles = np.expm1(-threads * pull) / (threads * np.expm1(-pull))
    return shares


@kernel
def merge_hot_rows(matrix: Floats, rows: Longs, shares: Doubles, private: int) -> None:
    """From row `private` on stand the thread's copies of `rows`, and after them those copies as last merged."""
    width = matrix.shape[1]
    for r in range(len(rows)):
        shared, own, last = rows[r] * width, (private + r) * width, (private + len(rows) + r) * width
        for column in range(0, width, LANES):
            change = load(matrix, own + column, ONE_REGISTER) - load(matrix, last + column, ONE_REGISTER)
            merged = load(matrix, shared + column, ONE_REGISTER) + change * splat(shares[r], ONE_REGISTER)
            store(matrix, shared + column, merged)
            store(matrix, own + column, merged)
            store(matrix, last + column, merged)

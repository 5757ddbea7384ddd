"""How many negatives a block's tokens share.

A token makes several predictions in its block, and is owed `negative` negatives for each. Fewer keys with more
weight have the same expected gradient for less work, but more variance. That is harmless early in a run, and costs
accuracy late, so the weight is bounded tightly only near the end.
"""

import numpy as np

from core.arrays import Ids
from core.params import Word2VecParams

_EARLY_WEIGHT, _LATE_WEIGHT = 3, 1
_LATE = 0.4  # of the schedule
_REUSE = 8  # blocks that a negative stays for, late in the run: that saves fetching its row, and varies what it meets
_REUSE_WITH_SUBWORDS = 2  # analogies of spelling need more distinct negatives
_WHOLE_VECTORS = 16  # targets are scored in groups, so those that fill the last group are free


def is_late(params: Word2VecParams, rate: float) -> bool:
    """Whether the run has reached the part of its schedule that needs many distinct negatives."""
    return rate < _LATE * params.learning_rate or bool(params.subwords)  # n-grams cost far more than negatives


def negative_counts(params: Word2VecParams, late: bool) -> tuple[Ids, Ids]:
    """By block size: how many negatives a block has, and how many of them are drawn anew for it."""
    sizes = np.arange(params.window + 2, dtype=np.int32)
    owed = np.maximum(sizes - 1, 0) * params.negative
    least = -(-owed // (_LATE_WEIGHT if late else _EARLY_WEIGHT))
    counts = np.where(least, least + -(least + sizes) % _WHOLE_VECTORS, 0)
    fresh = -(-owed // (_REUSE_WITH_SUBWORDS if params.subwords else _REUSE))
    return counts.astype(np.int32), fresh.astype(np.int32)

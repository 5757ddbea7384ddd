"""How many noise keys a block's tokens share.

A token makes several predictions in its block, and is owed `negative` noise keys for each. Fewer keys with more
weight have the same expected gradient for less work, but more variance. That is harmless early in a run, and costs
accuracy late, so the weight is bounded tightly only near the end.
"""

import numpy as np

from core.arrays import Ids
from core.params import Params

_EARLY_WEIGHT, _LATE_WEIGHT = 3, 1
_LATE = 0.4  # of the schedule
_REUSE = 8  # blocks that a noise key stays for, late in the run: that saves fetching its row, and varies what it meets
_REUSE_WITH_SUBWORDS = 2  # analogies of spelling need more distinct noise
_WHOLE_VECTORS = 16  # targets are scored in groups, so those that fill the last group are free


def is_late(params: Params, rate: float) -> bool:
    return rate < _LATE * params.learning_rate or bool(params.subwords)  # n-grams cost far more than noise


def noise_counts(params: Params, late: bool) -> tuple[Ids, Ids]:
    """A KernelConfig's `noise_counts` and `fresh_counts`."""
    sizes = np.arange(params.window + 2, dtype=np.int32)
    owed = np.maximum(sizes - 1, 0) * params.negative * (params.loss == "negative")
    least = -(-owed // (_LATE_WEIGHT if late else _EARLY_WEIGHT))
    counts = np.where(least, least + -(least + sizes) % _WHOLE_VECTORS, 0)
    fresh = -(-owed // (_REUSE_WITH_SUBWORDS if params.subwords else _REUSE))
    return counts.astype(np.int32), fresh.astype(np.int32)

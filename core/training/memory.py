"""Refuses a model that cannot fit, before anything is allocated."""

import numpy as np

from core.errors import TooLarge
from core.params import Params
from core.training.trainer import Trainer
from core.vocabulary import Vocabulary

OVERHEAD = 400 << 20  # bytes: Python, Numba and the other libraries
_COPIES = 5  # of (keys, dim), beside the trainer's own: the served vectors, the index, and three rotated matrices


def check_memory(trainer: type[Trainer], vocabulary: Vocabulary, params: Params, allowed: int) -> None:
    def needed(size: int, dim: int) -> int:
        kept = vocabulary if size == len(vocabulary) else vocabulary.take(np.arange(size))
        return OVERHEAD + trainer.memory_needed(kept, params.model_copy(update={"dim": dim})) + _COPIES * 4 * size * dim

    size, dim = len(vocabulary), params.dim
    if (estimate := needed(size, dim)) <= allowed:
        return
    smaller = {
        "max_vocab": next((size >> n for n in range(1, size.bit_length() - 1) if needed(size >> n, dim) <= allowed), 0),
        "dim": next((dim >> n for n in range(1, dim.bit_length() - 3) if needed(size, dim >> n) <= allowed), 0),
    }
    fits = {name: value for name, value in smaller.items() if value}
    ways_out = [f"set params.{name} to {value}" for name, value in fits.items()] + ["raise EMBEDLOOM_MAX_JOB_MEMORY"]
    message = (
        f"{size:,} keys at dim {dim} need about {estimate / 2**30:.2f} GiB, and a job may use "
        f"{allowed / 2**30:.2f} GiB. To fit, {', or '.join(ways_out)}."
    )
    raise TooLarge("model_too_large", message, needed_bytes=estimate, allowed_bytes=int(allowed), fits=fits)

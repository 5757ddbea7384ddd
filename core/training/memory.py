"""A run's need of memory, checked before anything is allocated."""

from collections.abc import Callable
from typing import Any

import numpy as np

from core.errors import TooLarge
from core.params import WordVectorParams
from core.training.trainer import Trainer
from core.vocabulary import Vocabulary

OVERHEAD = 400 << 20  # bytes: Python, Numba and the other libraries
_COPIES = 5  # of (keys, dim), beside the trainer's own: the served vectors, the index, and three rotated matrices


def fit_into_memory(
    trainer: type[Trainer[Any]], vocabulary: Vocabulary, params: WordVectorParams, allowed: int
) -> WordVectorParams:
    """The same settings, with fewer threads if their buffers would not fit. Raises if the model itself does not."""

    def needed(size: int, dim: int, threads: int = 1) -> int:
        kept = vocabulary if size == len(vocabulary) else vocabulary.take(np.arange(size))
        training = trainer.memory_needed(kept, params.model_copy(update={"dim": dim, "threads": threads}))
        return OVERHEAD + training + _COPIES * 4 * size * dim

    size, dim = len(vocabulary), params.dim
    for halvings in range(params.threads.bit_length()):
        if needed(size, dim, params.threads >> halvings) <= allowed:
            return params.model_copy(update={"threads": params.threads >> halvings})
    raise too_large(needed, size, dim, allowed)


def too_large(needed: Callable[[int, int], int], size: int, dim: int, allowed: int) -> TooLarge:
    """The refusal, with settings that would fit. `needed` gives the bytes for a number of keys and a dim."""
    estimate = needed(size, dim)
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
    return TooLarge("model_too_large", message, needed_bytes=estimate, allowed_bytes=int(allowed), fits=fits)

"""The signs that a run has diverged, so that it fails rather than publish a ruined model."""

from collections.abc import Iterable
from math import sqrt

from core.arrays import Floats
from core.errors import Invalid
from core.params import ResolvedParams

_RISE = 1.2  # times the lowest loss so far. A sound run's loss falls, or wavers by a few percent
_HIGH_RATE = 0.75  # the share of the epochs in which that holds
_LATE_RISE = 1.5  # times the first loss, after them
_CHANCE = 10  # divided by √examples: the further share by which a small epoch's mean loss may waver
_SLACK = 0.05  # for losses near 0, where a ratio says nothing
_LARGEST_LOSS = 10_000  # far above that of any untrained model
_LARGEST_WEIGHT = 1e12  # its square must not overflow in a query


def check_loss(losses: list[float], examples: float, keys: int, params: ResolvedParams) -> None:
    """Raises if the newest epoch's loss has climbed."""
    *earlier, newest = losses
    if len(losses) <= _HIGH_RATE * params.epochs:
        bound = min(earlier, default=_LARGEST_LOSS)
    else:
        # A high rate fits a line that repeats its keys while the line is read, so a sound run's loss may rise as
        # the rate vanishes. It stays near where it began, and below that of no training at all.
        bound = min(_LATE_RISE * losses[0], params.untrained_loss(keys), _LARGEST_LOSS)
    if not newest < bound * (_RISE + _CHANCE / sqrt(examples)) + _SLACK:  # NaN fails the comparison too
        raise _diverged(len(losses), f"the loss climbed to {newest:.3g}", params)


def check_weights(matrices: Iterable[Floats], params: ResolvedParams) -> None:
    """Raises if the last steps, which no loss has seen, overflowed."""
    if not all(max(matrix.max(), -matrix.min()) < _LARGEST_WEIGHT for matrix in matrices):
        raise _diverged(params.epochs, "the vectors overflowed", params)


def _diverged(epoch: int, sign: str, params: ResolvedParams) -> Invalid:
    message = f"Training diverged in epoch {epoch}: {sign}. Lower params.learning_rate from {params.learning_rate}."
    return Invalid("diverged", message, epoch=epoch)

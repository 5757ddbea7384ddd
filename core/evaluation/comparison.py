"""Two stored scores, on the questions that both models cover: neither gains by knowing only the easy keys."""

import base64
import zlib
from typing import NamedTuple

import numpy as np

from core.arrays import Doubles
from core.evaluation.base import Answers
from core.evaluation.tasks import Score


class Comparison(NamedTuple):
    """Two models' scores on the same questions."""

    first: float | None
    second: float | None
    questions: int
    """How many both cover."""


def compare(first: Score, second: Score) -> Comparison | None:
    """Both scores on the questions that both cover. None unless both are of the same task on the same bytes."""
    if first.fingerprint != second.fingerprint or not (first.outcomes and second.outcomes):
        return None
    one, other = _unpack(first), _unpack(second)
    both = ~np.isnan(one + other).any(axis=1)
    if not both.any():
        return Comparison(None, None, 0)
    return Comparison(first.task.score(one[both]), first.task.score(other[both]), int(both.sum()))


def pack(answers: Answers) -> str:
    """The outcomes as text, with NaN for a question that is not covered."""
    outcomes = answers.outcomes.astype("<f4")
    outcomes[~answers.covered] = np.nan
    return base64.b64encode(zlib.compress(outcomes.tobytes())).decode()


def _unpack(score: Score) -> Doubles:
    outcomes = np.frombuffer(zlib.decompress(base64.b64decode(score.outcomes)), "<f4")
    return outcomes.astype(np.float64).reshape(score.questions, -1)

"""Comparing two versions by their held-out scores.

Each version went on to learn from the rows that it was scored on, so the two cannot be asked the same questions.
Their scores are of different samples, and a difference counts only as far as it is beyond chance.
"""

from collections.abc import Sequence
from contextlib import suppress
from math import copysign, hypot, sqrt
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from core.evaluation.tasks import Score

_CHANCE = 2  # standard errors


class _Rate(BaseModel):
    hit_rate: float = Field(ge=0, le=1)


class _Baselines(BaseModel):
    bestsellers: _Rate = _Rate(hit_rate=0)


class _Figures(_Rate):
    """What the gate reads of a score, which may have come in a bundle."""

    covered: int = Field(gt=0, lt=2**62)
    baselines: _Baselines = _Baselines()

    @property
    def error(self) -> float:
        return self._error_of(self.hit_rate)

    @property
    def lead(self) -> float:
        """Over a guess that knows nothing of who is asking."""
        return self.hit_rate - self.baselines.bestsellers.hit_rate

    @property
    def lead_error(self) -> float:
        return hypot(self.error, self._error_of(self.baselines.bestsellers.hit_rate))

    def _error_of(self, rate: float) -> float:
        smoothed = (rate * self.covered + 1) / (self.covered + 2)  # a few questions may well be all hits, or all misses
        return sqrt(smoothed * (1 - smoothed) / self.covered)


class _Questions(BaseModel):
    question: str = ""
    by_question: dict[str, dict[str, Any]] = {}


class HeldOutPair(NamedTuple):
    live: _Figures
    new: _Figures

    @property
    def clarity(self) -> float:
        """Live's lead, in standard errors."""
        return self.live.lead / self.live.lead_error

    def drop(self) -> float:
        difference = self.live.hit_rate - self.new.hit_rate
        return copysign(max(0, abs(difference) - _CHANCE * hypot(self.live.error, self.new.error)), difference)

    def lead_kept(self, limit: float) -> float | None:
        """The new lead as a share of live's, at the most that chance allows. None if live has no clear lead."""
        if self.clarity < _CHANCE:
            return None
        return (self.new.lead + _CHANCE * hypot(self.new.lead_error, limit * self.live.lead_error)) / self.live.lead


def paired(new: Score, stored: Sequence[Score]) -> list[HeldOutPair]:
    """With live's held-out score of the same sort: on each question that both were asked, live's main one first."""
    for live in stored:
        if live.is_held_out and _sort(live) == _sort(new):
            with suppress(ValidationError):
                before, after = _by_question(live), _by_question(new)
                shared = [HeldOutPair(before[name], after[name]) for name in before if name in after]
                return shared or [HeldOutPair(next(iter(before.values())), next(iter(after.values())))]
    return []


def _sort(score: Score) -> tuple[object, ...]:
    return score.kind, *(getattr(score.task, name, None) for name in ("k", "repeat", "question"))


def _by_question(score: Score) -> dict[str, _Figures]:
    """The main one first."""
    figures = score.model_dump() | {"hit_rate": score.score}
    others = _Questions.model_validate(figures)
    answered = {name: _Figures.model_validate(one) for name, one in others.by_question.items() if one.get("covered")}
    return {others.question: _Figures.model_validate(figures)} | answered

"""Whether a new version passes its gate, condition by condition. What cannot be measured fails."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from core.evaluation.comparison import Comparison, compare
from core.evaluation.tasks import Score
from core.retraining.diff import diff
from core.retraining.gate import Gate
from core.version import Version


class Check(BaseModel):
    condition: str
    limit: float | None = None
    value: float | None = None
    passed: bool
    message: str


def compare_with_any(earlier: Sequence[Score], score: Score) -> Comparison | None:
    """With whichever of `earlier` is of the same task."""
    return next(filter(None, (compare(other, score) for other in earlier)), None)


def check_scores(gate: Gate, scores: Sequence[Score]) -> Iterator[Check]:
    for name, least in gate.min_scores.items():
        matching = [score for score in scores if name in (score.kind, score.dataset)]
        if not matching:
            why = "Give `evaluate` a task with that kind or dataset."
            yield _check("min_scores", f"The score for {name!r}", None, least, why)
        for score in matching:
            why = "The version covers too few of the questions."
            yield _check("min_scores", f"The {_title(score)}", score.score, least, why)


def check_drops(gate: Gate, scores: Sequence[Score], live_scores: Sequence[Score]) -> Iterator[Check]:
    if gate.max_score_drop is None:
        return
    if not scores:
        yield _check("max_score_drop", "The score", None, gate.max_score_drop, "Give the job tasks to `evaluate`.")
    for score in scores:
        both = compare_with_any(live_scores, score)
        drop = None if both is None or both.first is None or both.second is None else both.first - both.second
        why = "The two versions share too few questions." if both else "The live version could not take this task."
        yield _check("max_score_drop", f"The drop in the {_title(score)}", drop, gate.max_score_drop, why)


def check_changes(gate: Gate, live: Version, new: Version) -> Iterator[Check]:
    if gate.min_neighbor_overlap is not None or gate.min_vocabulary_overlap is not None:
        change = diff(live, new)
        if (least := gate.min_neighbor_overlap) is not None:
            why = "The two versions share no key."
            yield _check("min_neighbor_overlap", "The overlap of neighbours", change.neighbor_overlap, least, why)
        if (least := gate.min_vocabulary_overlap) is not None:
            yield _check("min_vocabulary_overlap", "The share of keys kept", change.vocabulary_overlap, least)
    if gate.min_alignment is not None:
        fit = new.manifest.alignment or {"reason": "Set `align` to true."}
        yield _check("min_alignment", "The alignment's cosine", fit.get("cosine"), gate.min_alignment, fit["reason"])


def check_unchanged(compared: int | None, live_now: int | None) -> Iterator[Check]:
    if live_now != compared:
        message = (
            f"The live version changed from {compared or 'none'} to {live_now or 'none'} after the comparison. "
            "Look at /diff, and move the alias yourself."
        )
        yield Check(condition="live_unchanged", limit=compared, value=live_now, passed=False, message=message)


def verdict(checks: Sequence[Check]) -> dict[str, Any]:
    failed = list(dict.fromkeys(check.condition for check in checks if not check.passed))
    return {"passed": not failed, "failed": failed, "checks": [check.model_dump() for check in checks]}


def _check(condition: str, subject: str, value: float | None, limit: float, why_missing: str = "") -> Check:
    if value is None:
        passed, message = False, f"{subject} is missing. {why_missing}"
    elif condition.startswith("max"):
        passed, message = value <= limit, f"{subject} is {value:.4g}; the gate allows at most {limit:g}."
    else:
        passed, message = value >= limit, f"{subject} is {value:.4g}; the gate asks for at least {limit:g}."
    return Check(condition=condition, limit=limit, value=value, passed=passed, message=message)


def _title(score: Score) -> str:
    return f"{score.kind} score on {score.dataset}"

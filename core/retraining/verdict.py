"""Whether a new version passes its gate, condition by condition. What cannot be measured fails."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from core.embedding import Embedding
from core.evaluation.comparison import Comparison, compare
from core.evaluation.tasks import Score
from core.model import Model
from core.retraining.alignment import mean_cosine
from core.retraining.compatibility import lost_features
from core.retraining.diff import COMPARED_KEYS, NEIGHBORS, Neighborhoods
from core.retraining.gate import Gate
from core.retraining.held_out_checks import paired
from core.retraining.matching import SharedKeys

_OVERLAP_ABOVE_CHANCE = 0.06
_ENOUGH_QUESTIONS = 30  # or half of a smaller test set


class Check(BaseModel):
    """One condition of a gate, as measured."""

    condition: str
    limit: float | None = None
    value: float | None = None
    passed: bool
    message: str


def compare_with_any(earlier: Sequence[Score], score: Score) -> Comparison | None:
    """With whichever of `earlier` is of the same task."""
    return next(filter(None, (compare(other, score) for other in earlier)), None)


def check_scores(gate: Gate, scores: Sequence[Score], held_out: Sequence[Score] = ()) -> Iterator[Check]:
    """The conditions that need no live version. A name that none of `scores` has may mean a `held_out` one."""
    for name, least in gate.min_scores.items():
        matching = [score for score in scores if name in (score.kind, score.dataset)]
        matching = matching or [score for score in held_out if name in (score.kind, score.dataset)]
        if not matching:
            why = "Give `evaluate` a task with that kind or dataset."
            yield _check("min_scores", f"The score for {name!r}", None, least, why)
        for score in matching:
            value = score.score if _enough(score.covered, score) else None
            why = f"The version covers only {score.covered:,} of {score.questions:,} questions."
            yield _check("min_scores", f"The {_title(score)}", value, least, why)


def check_scores_against_live(
    gate: Gate, scores: Sequence[Score], live_scores: Sequence[Score], stored: Sequence[Score] = ()
) -> Iterator[Check]:
    """A held-out score is compared with live's own, among those `stored` with it."""
    if gate.max_score_drop is not None and not scores:
        yield _check("max_score_drop", "The score", None, gate.max_score_drop, "Give the job tasks to `evaluate`.")
    covered_by_live = {score.fingerprint: score.covered for score in live_scores}
    for score in scores:
        if score.is_held_out:
            if gate.max_score_drop is not None:
                pairs, why = paired(score, stored), "The live version has no held-out score. Promote one that has."
                subject = f"Beyond chance, the drop in the held-out {score.kind} score"
                yield _check("max_score_drop", subject, pairs[0].drop() if pairs else None, gate.max_score_drop, why)
            continue
        both = compare_with_any(live_scores, score)
        if both and _enough(covered := covered_by_live[score.fingerprint], score):
            subject = f"The number of questions of {score.dataset} covered, as a share of live's,"
            yield _check("min_coverage", subject, score.covered / covered, gate.min_coverage)
        if gate.max_score_drop is not None:
            drop, why = None, "The live version could not take this task."
            if both:
                why = f"The two versions share only {both.questions:,} of {score.questions:,} questions."
                if both.first is not None and both.second is not None and _enough(both.questions, score):
                    drop = both.first - both.second
            yield _check("max_score_drop", f"The drop in the {_title(score)}", drop, gate.max_score_drop, why)


def check_held_out(gate: Gate, held_out: Sequence[Score], stored: Sequence[Score]) -> Iterator[Check]:
    """There is none unless both versions have a held-out score, and live's is clearly better than a guess."""
    for score in held_out if gate.min_held_out else ():
        pair = max(paired(score, stored), key=lambda pair: pair.clarity, default=None)
        if pair and (kept := pair.lead_kept(gate.min_held_out)) is not None:
            subject = (
                f"The held-out {score.kind} score is {pair.new.lead:.3f} above a blind guess, and live's was "
                f"{pair.live.lead:.3f} above. Allowing for chance, the share kept"
            )
            yield _check("min_held_out", subject, kept, gate.min_held_out)


def check_words(gate: Gate, live: Mapping[str, int], new: Mapping[str, int]) -> Iterator[Check]:
    """Given the versions' tallies. The keys of documents or pairs do not show how much text was learnt from."""
    if (before := live.get("words")) and (after := new.get("words")) is not None:
        subject = f"The text learnt from, {after:,} words as a share of live's {before:,},"
        yield _check("min_data", subject, after / before, gate.min_data)


def check_against_live(gate: Gate, live: Model, new: Model, shared: SharedKeys) -> Iterator[Check]:
    """The conditions that need no test set."""
    yield _check(
        "min_vocabulary_overlap", "The share of keys kept", shared.vocabulary_overlap, gate.min_vocabulary_overlap
    )
    if (counts := shared.old.counts) is not None and counts.any():
        known = float(counts[shared.to_new >= 0].sum() / counts.sum())
        yield _check("min_coverage", "The share of live's tokens whose keys are kept", known, gate.min_coverage)
    if (before := _tokens_learnt(shared.old)) and (after := _tokens_learnt(shared.new)):
        subject = f"The data learnt from, {after:,} tokens as a share of live's {before:,},"
        yield _check("min_data", subject, after / before, gate.min_data)

    if gate.min_neighbor_overlap != 0:
        found = Neighborhoods(live, new, shared, shared.most_frequent(COMPARED_KEYS), NEIGHBORS)
        if gate.min_neighbor_overlap is None and shared.new.subwords:
            overlap = found.overlap_apart_from_spelling(NEIGHBORS, shared.new.subwords.settings.min_n)
        else:
            overlap = float(overlaps.mean()) if len(overlaps := found.overlaps(NEIGHBORS)) else None
        least = gate.min_neighbor_overlap or _overlap_above_chance(len(shared.new))
        yield _check("min_neighbor_overlap", "The overlap of neighbours", overlap, least, "The versions share no key.")

    if gate.min_alignment:
        same_dim = shared.old.dim == shared.new.dim
        why = "The versions share no key." if same_dim else f"dim goes from {shared.old.dim} to {shared.new.dim}."
        check = _check("min_alignment", "The mean cosine with live", mean_cosine(shared), gate.min_alignment, why)
        if not check.passed:
            check.message += " Stored vectors would stop working. See `align`, or set min_alignment to 0."
        yield check

    lost = [loss for loss in lost_features(shared) if loss.code not in gate.allow_loss]
    for loss in lost:
        message = f'{loss.message} To accept that, add "{loss.code}" to allow_loss.'
        yield Check(condition="nothing_lost", passed=False, message=message)
    if not lost:
        yield Check(condition="nothing_lost", passed=True, message="No kind of query is lost, unless it was allowed.")


def _overlap_above_chance(size: int) -> float:
    """In a small vocabulary, even random neighbours overlap. Where all keys are neighbours, there is nothing to ask."""
    chance = NEIGHBORS / max(1, size - 1)
    return round(chance + _OVERLAP_ABOVE_CHANCE * (1 - chance), 3) if chance < 1 else 0


def _tokens_learnt(embedding: Embedding) -> int:
    """Those of its ancestors and of keys that were too rare included. 0 if it is not known."""
    if embedding.counts is None:
        return 0
    return int(embedding.counts.sum() + (embedding.rare.counts.sum() if embedding.rare else 0))


def _enough(questions: int, score: Score) -> bool:
    return questions >= min(_ENOUGH_QUESTIONS, score.questions / 2)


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

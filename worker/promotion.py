"""Whether a job's new version becomes live: the evidence is gathered first, and the decision made as it is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from core.errors import Unavailable
from core.evaluation.tasks import Score
from core.model import Model
from core.progress import Progress
from core.retraining.compatibility import Loss, losses
from core.retraining.gate import Gate
from core.retraining.held_out_checks import paired
from core.retraining.matching import SharedKeys
from core.retraining.verdict import (
    Check,
    check_against_live,
    check_held_out,
    check_scores,
    check_scores_against_live,
    check_words,
    verdict,
)
from core.version import Version
from store.registry import VersionRef
from store.versions import Published
from worker.context import Job
from worker.scoring import score_each


@dataclass(frozen=True)
class Live:
    """A model's live version, as a job found it."""

    ref: VersionRef
    version: Published | None
    damage: str = ""
    """Why there is no `version`."""


@dataclass(frozen=True)
class NewVersionScores:
    """All that a job knows of how good its version is."""

    asked: list[Score]
    """On the tasks in `evaluate`."""
    errors: list[dict[str, Any]]
    """Of the tasks that gave no score."""
    held_out: list[Score]
    """The job's own, the default one first. Some may be in `asked` too."""

    @property
    def shown(self) -> list[Score]:
        asked = {score.fingerprint for score in self.asked}
        return self.asked + [score for score in self.held_out if score.fingerprint not in asked]


@dataclass(frozen=True)
class Promotion:
    """What a request's `promote` asked for, and how the new version compared with the live one."""

    promote: bool | Gate = False
    compared_with: VersionRef | None = None
    checks: Sequence[Check] = ()
    lost: Sequence[Loss] | None = None
    """None if live could not be read."""

    def decide(self, live_now: int | None, is_first: bool) -> dict[str, Any]:
        """The job result's `live`, `gate` and `lost`, given the number that is live as the version is stored."""
        compared = self.compared_with.number if self.compared_with else None
        decision: dict[str, Any] = {"live": self.promote is True or is_first}
        if isinstance(self.promote, Gate):
            gate = verdict([*self.checks, *_check_unchanged(compared, live_now, "after the comparison")])
            decision = {"live": gate["passed"], "gate": gate}
            gate["compared_with"] = str(self.compared_with) if self.compared_with else None
        if decision["live"] and live_now is not None:
            lost = self.lost if live_now == compared else None
            decision["lost"] = None if lost is None else [loss.model_dump() for loss in lost]
        return decision


def open_live(job: Job, model: str) -> Live | None:
    """A damaged version is no error: retraining is its cure, so the job must go on."""
    ref = job.inputs.pin_live(model)
    if ref is None:
        return None
    try:
        return Live(ref, job.inputs.version(str(ref)))
    except Unavailable as error:
        if error.code != "corrupt_version":
            raise
        return Live(ref, None, f"The live version could not be read. {error.message}")


def compare_with_live(
    job: Job, promote: bool | Gate, new: Version, scores: NewVersionScores, live: Live | None, parent: Published | None
) -> Promotion:
    """`parent` is the version that `new` was made from."""
    if promote is False:
        return Promotion()
    old = live.version if live else None
    shared = SharedKeys(old.embedding, new.embedding) if old else None
    lost = losses(shared) if shared else None
    if promote is True:
        return Promotion(promote, live.ref if live else None, lost=lost)

    job.report(Progress(stage="gating"))
    checks = list(check_scores(promote, scores.asked, scores.held_out[:1]))
    if live is None:  # taken offline on purpose, and now there is nothing to compare with
        checks += _check_unchanged(job.attempt.record.pins.live_at_submission, None, "after the job was submitted")
    elif old is None or shared is None:
        checks.append(Check(condition="live_readable", passed=False, message=live.damage))
    else:
        checks += _check_scores(job, promote, scores, old)
        checks += check_words(promote, old.manifest.tally, new.manifest.tally)
        checks += check_against_live(promote, old, Model(new.embedding, new.index), shared)
        if promote.parent_is_live and parent and parent.model == old.model:
            checks.append(_check_parent(parent, old, adds_senses=new.manifest.origin == "senses"))
    return Promotion(promote, live.ref if live else None, checks, lost)


def _check_scores(job: Job, gate: Gate, scores: NewVersionScores, live: Published) -> Iterator[Check]:
    """Where either version has learnt from a task's data, the held-out scores stand in for it."""
    stored, own = job.inputs.scores(live), scores.held_out[:1]
    compared, live_scores = [], []
    needs_own = _only_leaks(scores.errors) and bool(scores.errors or not scores.asked)
    for score in scores.asked:
        if not score.is_held_out:
            # Scored afresh: its stored scores may be of other tasks, or of a test set that has since been replaced.
            theirs, errors = score_each(job, live.embedding, live.manifest, [score.task])
            if own and errors and _only_leaks(errors):
                needs_own = True
                continue
            live_scores += theirs
        elif not paired(score, stored):  # live was not asked with this k
            needs_own = True
            continue
        compared.append(score)
    if needs_own and not any(score.is_held_out for score in compared):
        compared += own
    yield from check_scores_against_live(gate, compared, live_scores, stored)
    yield from check_held_out(gate, own, stored)


def _only_leaks(errors: Sequence[dict[str, Any]]) -> bool:
    return all(failure["error"]["code"] == "trained_on" for failure in errors)


def _check_parent(parent: Published, live: Published, adds_senses: bool) -> Check:
    # A retrained version gets its senses before it replaces a live one that has them, so that parent is newer.
    passed = parent.number == live.number or (adds_senses and parent.number > live.number)
    message = f"This version was made from {parent.ref}, and {live.ref} is live."
    if not passed:
        message += f" What {live.ref} has learnt would be lost: submit the job again, from the live version."
    return Check(condition="parent_is_live", limit=parent.number, value=live.number, passed=passed, message=message)


def _check_unchanged(before: int | None, now: int | None, when: str) -> Iterator[Check]:
    if now != before:
        message = (
            f"The live version changed from {before or 'none'} to {now or 'none'} {when}. "
            "Look at /diff, and move the alias yourself."
        )
        yield Check(condition="live_unchanged", limit=before, value=now, passed=False, message=message)

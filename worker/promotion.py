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
from core.retraining.matching import SharedKeys
from core.retraining.verdict import Check, check_against_live, check_scores, check_scores_against_live, verdict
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
    job: Job, promote: bool | Gate, new: Version, scores: Sequence[Score], live: Live | None, parent: Published | None
) -> Promotion:
    """`scores` are those of the job's own tasks, and `parent` is the version that `new` was made from."""
    if promote is False:
        return Promotion()
    old = live.version if live else None
    shared = SharedKeys(old.embedding, new.embedding) if old else None
    lost = losses(shared) if shared else None
    if promote is True:
        return Promotion(promote, live.ref if live else None, lost=lost)

    job.report(Progress(stage="gating"))
    checks = list(check_scores(promote, scores))
    if live is None:  # taken offline on purpose, and now there is nothing to compare with
        checks += _check_unchanged(job.attempt.record.pins.live_at_submission, None, "after the job was submitted")
    elif old is None or shared is None:
        checks.append(Check(condition="live_readable", passed=False, message=live.damage))
    else:
        # Scored afresh: its stored scores may be of other tasks, or of a test set that has since been replaced.
        live_scores, _ = score_each(job, old.embedding, old.manifest, [score.task for score in scores])
        checks += check_scores_against_live(promote, scores, live_scores)
        checks += check_against_live(promote, old, Model(new.embedding, new.index), shared)
        if promote.parent_is_live and parent and parent.model == old.model:
            checks.append(_check_parent(parent, old, adds_senses=new.manifest.origin == "senses"))
    return Promotion(promote, live.ref if live else None, checks, lost)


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

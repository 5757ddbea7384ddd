"""How every job that makes a version ends: align it, score it, write it, and decide whether it goes live."""

import time
from collections.abc import Sequence
from typing import Any

from core.embedding import Embedding
from core.errors import Invalid, TooLarge, Unavailable
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.retraining import alignment
from core.retraining.gate import Gate
from core.retraining.verdict import Check, check_changes, check_drops, check_scores, check_unchanged, verdict
from core.version import Provenance, Version, write_version
from store.versions import Published
from worker.context import Job
from worker.jobs.evaluate import score


def publish(
    job: Job,
    model: str,
    embedding: Embedding,
    provenance: Provenance,
    *,
    align: bool,
    promote: bool | Gate,
    evaluate: Sequence[EvaluationTask] = (),
    known_scores: Sequence[Score] = (),
) -> dict[str, Any]:
    """Finish the job, and return its result. `known_scores` are stored with the version, but pass no gate."""
    timings = dict(provenance.timings)
    live, damage = _open_live(job, model) if align or isinstance(promote, Gate) else (None, None)

    if align:
        fit = alignment.Alignment(aligned=False, reason=damage or "The model had no live version.")
        if live:
            job.report(Progress(stage="aligning"))
            started = time.perf_counter()
            embedding, fit = alignment.align(embedding, live.embedding)
            fit.reference, timings["aligning"] = live.ref, round(time.perf_counter() - started, 3)
        job.result["alignment"] = fit.model_dump()
        provenance = provenance.model_copy(update={"alignment": fit.model_dump()})

    scores: list[Score] = []
    if evaluate:
        started = time.perf_counter()
        scores, errors = _score_each(job, embedding, provenance, evaluate)
        timings["evaluating"] = round(time.perf_counter() - started, 3)
        job.result |= {"scores": [found.shown() for found in scores], "evaluation_errors": errors}

    job.report(Progress(stage="indexing"))
    version = write_version(job.scratch / "version", embedding, provenance.model_copy(update={"timings": timings}))
    checks = _check(job, promote, version, scores, live) if isinstance(promote, Gate) else None

    def conclude(live_now: int | None, first: bool) -> dict[str, Any]:
        if checks is None:
            return {"live": bool(promote) or first}
        if damage:
            gate = verdict([*checks, Check(condition="live_readable", passed=False, message=damage)])
        else:
            gate = verdict([*checks, *check_unchanged(live.number if live else None, live_now)])
        return {"live": gate["passed"], "gate": gate | {"compared_with": live.ref if live else None}}

    renewed = {(found.kind, found.dataset) for found in scores}
    kept = [known for known in known_scores if (known.kind, known.dataset) not in renewed]
    return job.publish(model, version, kept + scores, conclude)


def _open_live(job: Job, model: str) -> tuple[Published | None, str | None]:
    """The live version, or what is wrong with it: retraining is the cure for a damaged one, so it must go on."""
    try:
        return job.live(model), None
    except Unavailable as error:
        if error.code != "corrupt_version":
            raise
        return None, f"The live version could not be read. {error.message}"


def _score_each(
    job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask]
) -> tuple[list[Score], list[dict[str, Any]]]:
    """The scores, and the tasks that gave none: a bad test set must not cost the hours that training took."""
    scores, errors = [], []
    for task in tasks:
        try:
            scores += score(job, embedding, provenance, [task])
        except (Invalid, TooLarge) as error:
            errors.append({"kind": task.kind, "dataset": task.dataset, "error": error.as_json()})
    return scores, errors


def _check(job: Job, gate: Gate, new: Version, scores: list[Score], live: Version | None) -> list[Check]:
    job.report(Progress(stage="gating"))
    checks = list(check_scores(gate, scores))
    if live:
        # Scored afresh: its stored scores may be of other tasks, or of a test set that has since been replaced.
        tasks = [found.task for found in scores if gate.max_score_drop is not None]
        live_scores, _ = _score_each(job, live.embedding, live.manifest, tasks)
        checks += [*check_drops(gate, scores, live_scores), *check_changes(gate, live, new)]
    return checks

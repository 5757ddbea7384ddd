"""How every job that makes a version ends: align it, score it, write it, and decide whether it goes live."""

import time
from collections.abc import Sequence
from typing import Any

from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.retraining import alignment
from core.retraining.gate import Gate
from core.retraining.verdict import check_changes, check_drops, check_scores, verdict
from core.version import Provenance, Version, write_version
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
    result: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Finish the job. `result` is what the caller wants in the job's result, beside what is added here."""
    result, timings = dict(result or {}), dict(provenance.timings)
    live_number, live = (job.live(model) if align or isinstance(promote, Gate) else None) or (None, None)
    reference = f"{model}@{live_number}" if live else None

    if align:
        fit = alignment.Alignment(aligned=False, reason="The model had no live version.")
        if live:
            job.report(Progress(stage="aligning", losses=provenance.losses))
            started = time.perf_counter()
            embedding, fit = alignment.align(embedding, live.embedding)
            timings["aligning"] = round(time.perf_counter() - started, 3)
        result["alignment"] = fit.model_dump() | {"reference": reference}
        provenance = provenance.model_copy(update={"alignment": result["alignment"]})

    scores: list[Score] = []
    if evaluate:
        started = time.perf_counter()
        scores, errors = _score_each(job, embedding, provenance, evaluate)
        timings["evaluating"] = round(time.perf_counter() - started, 3)
        result |= {"scores": [found.shown() for found in scores], "evaluation_errors": errors}

    job.report(Progress(stage="indexing", losses=provenance.losses))
    version = write_version(job.scratch / "version", embedding, provenance.model_copy(update={"timings": timings}))

    if not isinstance(promote, Gate):
        return job.publish(model, version, scores=scores, promote=promote or None, result=result)
    job.report(Progress(stage="gating", losses=provenance.losses))
    result["gate"] = _judge(job, promote, version, scores, live) | {"compared_with": reference}
    return job.publish(
        model, version, scores=scores, promote=result["gate"]["passed"], expected_live=live_number, result=result
    )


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


def _judge(job: Job, gate: Gate, new: Version, scores: list[Score], live: Version | None) -> dict[str, Any]:
    checks = list(check_scores(gate, scores))
    if live:
        # Scored afresh: its stored scores may be of other tasks, or of a test set that has since been replaced.
        tasks = [found.task for found in scores if gate.max_score_drop is not None]
        live_scores, _ = _score_each(job, live.embedding, live.manifest, tasks)
        checks += [*check_drops(gate, scores, live_scores), *check_changes(gate, live, new)]
    return verdict(checks)

"""From an embedding to a new version: align it, score it, write it, and compare it with the live one."""

import time
from collections.abc import Sequence

from core.embedding import Embedding
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.retraining import alignment
from core.version import Provenance, write_version
from store.requests.base import VersionRequest
from store.versions import Published
from worker.context import Job
from worker.holding_out import own_answers
from worker.outcomes import NewVersion, Result
from worker.promotion import Live, NewVersionScores, compare_with_live, open_live
from worker.scoring import score_each


def make_version(
    job: Job,
    request: VersionRequest,
    embedding: Embedding,
    provenance: Provenance,
    result: Result,
    *,
    align: bool | str = False,
    parent: Published | None = None,
    known_scores: Sequence[Score] = (),
) -> NewVersion:
    """`result` is what the job has to say so far. `known_scores`, held-out ones too, go with the version."""
    model, timings = request.target_model(), dict(provenance.timings)
    live = open_live(job, model) if align is True or request.promote is not False else None

    if align:
        started = time.perf_counter()
        embedding, fit = _align(job, embedding, job.inputs.version(align) if isinstance(align, str) else live)
        if fit.reference:
            timings["aligning"] = round(time.perf_counter() - started, 3)
        result = result | {"alignment": fit.model_dump()}
        provenance = provenance.model_copy(update={"alignment": fit.model_dump()})

    started = time.perf_counter()
    scores = _scores(job, embedding, provenance, request.evaluate, known_scores)
    if request.evaluate:
        timings["evaluating"] = round(time.perf_counter() - started, 3)
    if request.evaluate or scores.shown:
        result = result | {"scores": [score.shown() for score in scores.shown], "evaluation_errors": scores.errors}

    job.report(Progress(stage="indexing"))
    version = write_version(job.scratch / "version", embedding, provenance.model_copy(update={"timings": timings}))
    promotion = compare_with_live(job, request.promote, version, scores, live, parent)
    rescored = {(score.kind, score.dataset) for score in scores.asked}
    kept = [score for score in known_scores if not score.is_held_out and (score.kind, score.dataset) not in rescored]
    return NewVersion(result, model, version, kept + scores.shown, promotion)


def _scores(
    job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask], known: Sequence[Score]
) -> NewVersionScores:
    own = own_answers(job, provenance, tasks, known)
    asked, errors = [], []
    for place, task in enumerate(tasks):
        scores, failures = ([own[place]], []) if place in own else score_each(job, embedding, provenance, [task])
        asked += scores
        errors += failures
    return NewVersionScores(asked, errors, [score for score in known if score.is_held_out])


def _align(job: Job, embedding: Embedding, onto: Published | Live | None) -> tuple[Embedding, alignment.Alignment]:
    reference = onto.version if isinstance(onto, Live) else onto
    if reference is None:
        reason = onto.damage if isinstance(onto, Live) else "The model had no live version."
        return embedding, alignment.Alignment(aligned=False, reason=reason)
    job.report(Progress(stage="aligning"))
    embedding, fit = alignment.align(embedding, reference.embedding)
    return embedding, fit.model_copy(update={"reference": reference.ref})

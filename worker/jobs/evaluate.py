"""Score a version on test sets."""

from collections.abc import Sequence
from typing import Any

from core.embedding import Embedding
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.version import Provenance
from store.requests.evaluate import EvaluateRequest
from worker.context import Job


def run(request: EvaluateRequest, job: Job) -> dict[str, Any]:
    version = job.version(request.model)
    scores = score(job, version.embedding, version.manifest, request.tasks)
    job.add_scores(request.model, scores)
    return {"scores": [found.shown() for found in scores]}


def score(job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask]) -> list[Score]:
    inputs = Inputs(job.source, job.settings)
    scores = []
    for done, task in enumerate(tasks):
        job.report(Progress(stage="evaluating", percent=100 * done / len(tasks), losses=provenance.losses))
        scores.append(evaluate(task, embedding, inputs))
    return scores

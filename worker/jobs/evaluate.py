"""The evaluate job: a version's scores on test sets."""

from store.requests.evaluate import EvaluateRequest
from worker.context import Job
from worker.outcomes import NewScores
from worker.scoring import score_all


def run(request: EvaluateRequest, job: Job) -> NewScores:
    version = job.inputs.version(request.model)
    scores = score_all(job, version.embedding, version.manifest, request.tasks)
    result = {"model": version.model, "version": version.number, "scores": [score.shown() for score in scores]}
    return NewScores(result, version, scores)

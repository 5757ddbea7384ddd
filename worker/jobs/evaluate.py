"""The evaluate job: a version's scores on test sets."""

from store.requests.evaluate import EvaluateRequest
from worker.context import Job
from worker.holding_out import scores_with_own
from worker.outcomes import NewScores


def run(request: EvaluateRequest, job: Job) -> NewScores:
    version = job.inputs.version(request.model)
    scores = scores_with_own(job, version.embedding, version.manifest, request.tasks, job.inputs.scores(version))
    result = {"model": version.model, "version": version.number, "scores": [score.shown() for score in scores]}
    return NewScores(result, version, scores)

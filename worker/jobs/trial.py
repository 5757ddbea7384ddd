"""One trial of a sweep: train and score, but publish nothing. A model that may be the best is left as a checkpoint."""

from dataclasses import dataclass
from typing import Any

from core import folders
from core.embedding import Embedding
from core.version import Provenance
from store.requests.trial import TrialRequest
from worker.context import Job
from worker.jobs.evaluate import score
from worker.jobs.train import fit


@dataclass(frozen=True, eq=False)
class Candidate:
    embedding: Embedding
    provenance: Provenance


def run(request: TrialRequest, job: Job) -> dict[str, Any]:
    embedding, provenance = fit(request.train, job, request.fraction, resumable=False)
    scores = score(job, embedding, provenance, request.train.evaluate)
    objective = getattr(scores[0], request.metric, None)
    rivals = [trial.result["objective"] for trial in job.siblings() if trial.result]
    kept = objective is not None and all(rival is None or objective > rival for rival in rivals)
    if kept:
        folders.save(Candidate(embedding, provenance), job.scratch / "candidate")
        job.save_checkpoint(job.scratch / "candidate")
    return {
        "objective": objective,
        "seconds": provenance.timings["training"],
        "size": len(embedding),
        "tokens": provenance.tally["tokens"],
        "scores": [found.shown() for found in scores],
        "kept": kept,
    }

"""Score a version on test sets."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from core.corpus import Corpus
from core.embedding import Embedding
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.version import Provenance
from store.requests.evaluate import EvaluateRequest
from worker.context import Job
from worker.corpora import encoded_corpus


def run(request: EvaluateRequest, job: Job) -> dict[str, Any]:
    version = job.version(request.model)
    scores = score(job, version.embedding, version.manifest, request.tasks)
    job.add_scores(version, scores)
    return {"model": version.model, "version": version.number, "scores": [found.shown() for found in scores]}


def score(job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask]) -> list[Score]:
    @cache
    def training_corpus() -> Corpus | None:
        sources = [source for use in provenance.datasets if (source := job.source_of(use))]
        if embedding.reader is None or provenance.origin == "import" or len(sources) < len(provenance.datasets):
            return None
        return encoded_corpus(job, sources, embedding.reader) if sources else None

    inputs = Inputs(
        source=job.source,
        limits=job.settings,
        encode=lambda name, reader: encoded_corpus(job, [job.source(name)], reader),
        trained_on=[(use.sha256, use.until) for use in provenance.datasets + provenance.inherited_datasets],
        training_corpus=training_corpus,
    )
    scores = []
    for done, task in enumerate(tasks):
        job.report(Progress(stage="evaluating", percent=100 * done / len(tasks)))
        scores.append(evaluate(task, embedding, inputs))
    return scores

"""Scoring an embedding on the test sets of a job."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.tasks import EvaluationTask, Score
from core.progress import Progress
from core.synonyms.pairs import Decision
from core.version import Provenance
from store import synonyms
from worker.context import Job
from worker.corpora import encoded_corpus


def score_all(job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask]) -> list[Score]:
    """A score for each task, or the error of the first that gives none."""

    @cache
    def training_corpus() -> Corpus | None:
        sources = [source for use in provenance.datasets if (source := job.inputs.source_of(use))]
        if embedding.reader is None or provenance.origin == "import" or len(sources) < len(provenance.datasets):
            return None
        return encoded_corpus(job, sources, embedding.reader) if sources else None

    def read_synonyms() -> dict[str, Decision]:
        request = job.attempt.record.request
        model = request.get("train", request)["model"].partition("@")[0]  # a sweep and its trials hold a train request
        return job.attempt.read(lambda connection: synonyms.read(connection, model))

    inputs = Inputs(
        source=job.inputs.source,
        limits=job.settings,
        encode=lambda name, reader: encoded_corpus(job, [job.inputs.source(name)], reader),
        trained_on=[(use.sha256, use.until) for use in provenance.datasets + provenance.inherited_datasets],
        training_corpus=training_corpus,
        read_synonyms=read_synonyms,
    )
    scores = []
    for done, task in enumerate(tasks):
        job.report(Progress(stage="evaluating", percent=100 * done / len(tasks)))
        scores.append(evaluate(task, embedding, inputs))
    return scores


def score_each(
    job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask]
) -> tuple[list[Score], list[dict[str, Any]]]:
    """The scores, and the tasks that gave none: a bad test set must not cost the hours that training took."""
    scores, errors = [], []
    for task in tasks:
        try:
            scores += score_all(job, embedding, provenance, [task])
        except (Invalid, TooLarge) as error:
            errors.append({"kind": task.kind, "dataset": task.dataset, "error": error.as_json()})
    return scores, errors

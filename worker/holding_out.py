"""Which of a job's tasks its held-out scores answer."""

from collections.abc import Sequence

from core.embedding import Embedding
from core.evaluation.held_out import own_score
from core.evaluation.recommendation import Recommendation
from core.evaluation.retrieval import Retrieval
from core.evaluation.tasks import EvaluationTask, Score
from core.version import DatasetUse, Provenance
from worker.context import Job
from worker.scoring import score_all


def tasks_on_training_data(
    job: Job, tasks: Sequence[EvaluationTask], datasets: Sequence[DatasetUse]
) -> list[EvaluationTask]:
    """Those that name a log of events or pairs which is learnt from to its end."""
    learnt = {use.sha256 for use in datasets if use.until is None}
    return [task for task in tasks if _can_be_held_out(task) and job.inputs.source(task.dataset).sha256 in learnt]


def _can_be_held_out(task: EvaluationTask) -> bool:
    if isinstance(task, Recommendation):
        return task.reader is None
    return task == Retrieval(kind="retrieval", dataset=task.dataset)


def scores_with_own(
    job: Job, embedding: Embedding, provenance: Provenance, tasks: Sequence[EvaluationTask], own: Sequence[Score]
) -> list[Score]:
    """As `score_all`, but a task on the training data is answered from the version's `own` scores."""
    answered = own_answers(job, provenance, tasks, own)
    others = [task for place, task in enumerate(tasks) if place not in answered]
    scored = iter(score_all(job, embedding, provenance, others))
    return [answered.get(place) or next(scored) for place in range(len(tasks))]


def own_answers(
    job: Job, provenance: Provenance, tasks: Sequence[EvaluationTask], own: Sequence[Score]
) -> dict[int, Score]:
    """By a task's place."""
    asked = tasks_on_training_data(job, tasks, provenance.datasets)
    return {place: score for place, task in enumerate(tasks) if task in asked and (score := own_score(task, own))}

"""From a task to its score."""

import hashlib

from core.embedding import Embedding
from core.evaluation.base import Inputs
from core.evaluation.comparison import pack
from core.evaluation.tasks import EvaluationTask, Score
from core.model import Model


def evaluate(task: EvaluationTask, embedding: Embedding, inputs: Inputs) -> Score:
    """Searches are exact, so that a score is the same before the version has an index and after."""
    task = task.resolved(embedding)
    answers = task.answer(Model.of(embedding), inputs)
    known = answers.covered.any()
    identity = [task.model_dump_json(), *(inputs.source(name).sha256 for name in task.dataset_names())]
    return Score(
        kind=task.kind,
        dataset=task.dataset,
        score=task.score(answers.outcomes[answers.covered]) if known else None,
        coverage=float(answers.covered.mean()),
        score_on_all=task.score(answers.outcomes) if known else None,
        questions=len(answers.covered),
        covered=int(answers.covered.sum()),
        task=task,
        fingerprint=hashlib.sha256(" ".join(identity).encode()).hexdigest()[:32],
        outcomes=pack(answers),
        **answers.figures,
    )

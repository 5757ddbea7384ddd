"""From a task to its score."""

import hashlib
from collections.abc import Sequence

from core.embedding import Embedding
from core.evaluation.base import Answers, Inputs
from core.evaluation.comparison import pack
from core.evaluation.tasks import EvaluationTask, Score
from core.evaluation.testsets import TestSetReader
from core.model import Model


def evaluate(task: EvaluationTask, embedding: Embedding, inputs: Inputs) -> Score:
    """Searches are exact, so that a score is the same before the version has an index and after."""
    task = task.resolved(embedding)
    answers = task.answer(Model.of(embedding), inputs)
    # Without a test set's default reader, so that the fingerprint is that of scores stored before tasks had one.
    asked = task.model_dump_json(exclude={"reader"} if getattr(task, "reader", None) == TestSetReader() else None)
    return score_of(task, answers, [asked, *(inputs.source(name).sha256 for name in task.dataset_names())])


def score_of(task: EvaluationTask, answers: Answers, identity: Sequence[str]) -> Score:
    """`identity` is whatever decides the questions."""
    known = answers.covered.any()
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

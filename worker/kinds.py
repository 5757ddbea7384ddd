"""Every kind of job: the type of its request, and the function that runs it."""

from collections.abc import Callable
from typing import Any

from store.requests.base import JobRequest
from store.requests.evaluate import EvaluateRequest
from store.requests.import_ import ImportRequest
from store.requests.senses import SensesRequest
from store.requests.sweep import SweepRequest, TrialRequest
from store.requests.train import TrainRequest
from worker.context import Job
from worker.jobs import evaluate, import_, senses, sweep, train
from worker.outcomes import Outcome

KINDS: list[tuple[type[JobRequest], Callable[[Any, Job], Outcome]]] = [
    (EvaluateRequest, evaluate.run),
    (ImportRequest, import_.run),
    (SensesRequest, senses.run),
    (SweepRequest, sweep.run),
    (TrainRequest, train.run),
    (TrialRequest, sweep.run_trial),
]


def run(job: Job) -> Outcome:
    record = job.attempt.record
    request_type, run_kind = {entry[0].kind: entry for entry in KINDS}[record.kind]
    job.inputs.resolve_refs()
    return run_kind(request_type.model_validate(record.request), job)

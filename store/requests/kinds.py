"""The kinds of job that users can submit. worker/kinds.py says what runs each."""

from store.requests.base import JobRequest
from store.requests.evaluate import EvaluateRequest
from store.requests.import_ import ImportRequest
from store.requests.senses import SensesRequest
from store.requests.sweep import SweepRequest
from store.requests.train import TrainRequest

SUBMITTABLE: list[type[JobRequest]] = [EvaluateRequest, ImportRequest, SensesRequest, SweepRequest, TrainRequest]

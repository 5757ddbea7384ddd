import hashlib
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from core.evaluation.base import Inputs
from core.evaluation.run import evaluate
from core.evaluation.tasks import EvaluationTask
from core.source import Source


@pytest.fixture
def scored(tmp_path):
    """scored(embedding, kind, content, **options): the Score on a test set with this content."""

    def source(name):
        return Source(name, tmp_path / name, hashlib.sha256((tmp_path / name).read_bytes()).hexdigest())

    def run(embedding, kind, content, *, dataset="set.txt", test=None, inputs=None, **options):
        for name, text in {dataset: content, "test.txt": test or ""}.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        options |= {"test_dataset": "test.txt"} if test else {}
        task = TypeAdapter(EvaluationTask).validate_python({"kind": kind, "dataset": dataset, **options})
        return evaluate(task, embedding, replace(Inputs(source), **inputs or {}))

    return run

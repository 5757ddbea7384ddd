"""Try settings as child jobs, asleep while they run, and publish the best trial's model."""

from typing import Any

import numpy as np

from core import folders, sweeps
from core.embedding import Embedding
from core.errors import Invalid
from core.progress import Progress
from core.text.reader import Reader
from core.version import DatasetUse, Provenance
from core.vocabulary import Keys
from store.jobs import JobRecord
from store.requests.sweep import SweepRequest
from worker.context import Job
from worker.jobs.evaluate import score
from worker.jobs.train import fit
from worker.jobs.trial import Candidate
from worker.publishing import publish

_FIGURES = ("objective", "seconds", "size", "tokens", "scores")


def run(request: SweepRequest, job: Job) -> dict[str, Any]:
    trials = job.children()
    table = [_row(trial) for trial in trials]
    if not trials:
        _rehearse(request, job)
    if request.search:
        tried = [(row["settings"], row["objective"]) for row in table]
        pending, planned = sweeps.suggest(request.search, request.train.params, tried), request.search.trials
    else:
        points = sweeps.grid_points(request.grids, request.train.params)
        pending, planned = points[len(trials) :], len(points)
    if pending:
        job.report(Progress(stage="trials", percent=100 * len(trials) / planned))
        job.spawn([request.trial(settings) for settings in pending])

    kept = [place for place, trial in enumerate(trials) if trial.result and trial.result["kept"]]
    if not kept:
        raise _no_result(request, table)
    best = max(kept, key=lambda place: table[place]["objective"])
    job.result |= {"best": table[best], "trials": table}
    if folder := job.load_checkpoint(trials[best].id):
        candidate = folders.load(Candidate, folder)
    else:  # damaged in storage
        trial = request.trial(table[best]["settings"])
        candidate = Candidate(*fit(trial.train, job, trial.fraction))
    provenance, train = candidate.provenance.model_copy(update={"origin": "sweep"}), request.train
    return publish(
        job,
        train.model,
        candidate.embedding,
        provenance,
        align=train.align,
        promote=train.promote,
        evaluate=request.tasks,
    )


def _rehearse(request: SweepRequest, job: Job) -> None:
    """Set the tasks to a model that knows nothing: a bad test set then fails at once, not after every trial."""
    train = request.train
    reader = train.reader or (job.version(train.continue_from).embedding.reader if train.continue_from else Reader())
    until = reader.events.until if reader and reader.events else None
    datasets = [DatasetUse(name=name, sha256=job.source(name).sha256, until=until) for name in train.datasets]
    blank = Embedding(Keys.of([""]), np.zeros((1, 1), np.float32), reader=reader)
    score(job, blank, Provenance(origin="sweep", datasets=datasets), request.tasks)


def _row(trial: JobRecord) -> dict[str, Any]:
    figures = {name: (trial.result or {}).get(name) for name in _FIGURES}
    return {
        "job": trial.id,
        "settings": trial.request["settings"],
        "status": trial.status,
        **figures,
        "error": trial.error,
    }


def _no_result(request: SweepRequest, table: list[dict[str, Any]]) -> Invalid:
    errors = [row["error"]["message"] for row in table if row["status"] == "failed"]
    cause = f"The first to fail said: {errors[0]}" if errors else "Choose a test set whose keys the corpus has."
    message = f"No trial got a {request.metric} on {request.tasks[0].dataset}. {cause}"
    return Invalid("no_successful_trial", message, trials=table)

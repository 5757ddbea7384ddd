"""The sweep job: it queues trials as its children, sleeps while they run, and makes a version of the best."""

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
from store.requests.sweep import SweepRequest, TrialRequest
from worker.context import Job
from worker.holding_out import scores_with_own, tasks_on_training_data
from worker.jobs.train import Fitted, fit, open_parent
from worker.outcomes import Finished, NewChildren, NewVersion
from worker.publishing import make_version
from worker.scoring import score_all

_FIGURES = ("objective", "seconds", "size", "tokens", "scores")


def run(request: SweepRequest, job: Job) -> NewChildren | NewVersion:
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
        return NewChildren([request.trial(settings) for settings in pending])

    kept = [place for place, trial in enumerate(trials) if trial.result and trial.result["kept"]]
    if not kept:
        raise _no_result(request, table)
    best = max(kept, key=lambda place: table[place]["objective"])
    winner, parent = request.trial(table[best]["settings"]), open_parent(request.train, job)
    folder = job.checkpoints.load(trials[best].id)  # None if it was damaged in storage
    fitted = folders.load(Fitted, folder) if folder else fit(winner.train, job, parent, winner.fraction)
    provenance = fitted.provenance.model_copy(update={"origin": "sweep"})
    result = fitted.result() | {"best": table[best], "trials": table}
    align, own = winner.train.align, fitted.scores
    return make_version(
        job, winner.train, fitted.embedding, provenance, result, align=align, parent=parent, known_scores=own
    )


def run_trial(request: TrialRequest, job: Job) -> Finished:
    """Train and score, but make no version. A model that may be the best is left as a checkpoint."""
    fitted = fit(request.train, job, open_parent(request.train, job), request.fraction)
    scores = scores_with_own(job, fitted.embedding, fitted.provenance, request.train.evaluate, fitted.scores)
    objective = getattr(scores[0], request.metric, None)
    rivals = [trial.result["objective"] for trial in job.siblings() if trial.result]
    kept = objective is not None and all(rival is None or objective > rival for rival in rivals)
    if kept:
        folders.save(fitted, job.scratch / "candidate")
        job.checkpoints.save(job.scratch / "candidate")
    result = {
        "objective": objective,
        "seconds": fitted.provenance.timings["training"],
        "size": len(fitted.embedding),
        "tokens": fitted.provenance.tally.get("tokens"),
        "scores": [score.shown() for score in scores],
        "kept": kept,
    }
    return Finished(result)


def _rehearse(request: SweepRequest, job: Job) -> None:
    """Set the tasks to a model that knows nothing: a bad test set then fails at once, not after every trial."""
    train = request.train
    parent = open_parent(train, job)
    reader = train.reader or (parent.embedding.reader if parent else Reader())
    until = reader.events.until if reader and reader.events else None
    datasets = [DatasetUse(name=name, sha256=job.inputs.source(name).sha256, until=until) for name in train.datasets]
    blank = Embedding(Keys.of([""]), np.zeros((1, 1), np.float32), reader=reader)
    own = tasks_on_training_data(job, request.tasks, datasets)
    score_all(job, blank, Provenance(origin="sweep", datasets=datasets), [t for t in request.tasks if t not in own])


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

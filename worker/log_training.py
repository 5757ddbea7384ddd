"""Training on a log of events: a model is first scored on events that it has not seen, and then learns them all."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from core.embedding import Embedding
from core.errors import Invalid
from core.evaluation.held_out import Split, held_out_scores
from core.evaluation.recommendation import Recommendation, log_in_rows
from core.params import LineShape
from core.progress import Progress
from core.search.scan import Mask
from core.training.recommending import train_recommender
from core.training.train import Trained
from core.training.two_tower.log import Log
from core.training.two_tower.popularity import popularity_of
from worker.compiling import working_seconds
from worker.holding_out import tasks_on_training_data
from worker.run import Run


def recommender(run: Run) -> Trained:
    """Two-tower holds events out anyway, to choose its settings."""

    def rehearsed(rehearsal: Embedding, in_log: Mask, kept: Log, shape: LineShape) -> None:
        started = working_seconds()
        _score(run, rehearsal, Split.beyond(run.corpus, in_log, kept, shape))
        run.scoring_seconds += working_seconds() - started

    return train_recommender(
        run.corpus,
        run.params,
        run.job.settings,
        run.job.report,
        run.base,
        run.checkpoints,
        catalog=run.catalog,
        like=None if run.base else run.reference,
        rehearsed=rehearsed if run.request.hold_out else None,
    )


def word_vectors_on_log(run: Run) -> Trained:
    job, corpus = run.job, run.corpus
    if run.request.hold_out:
        started = working_seconds()
        with suppress(Invalid):  # the log is too small to spare events, or the run on all of it will fail as well
            _rehearse(run)
        run.scoring_seconds += working_seconds() - started
    trained = run.word_vectors(corpus, job.scratch, job.report, run.checkpoints)
    if corpus.times is None:
        return trained
    recent = popularity_of(log_in_rows(corpus, trained.embedding), None).recent
    return replace(trained, embedding=replace(trained.embedding, recent=recent.astype(np.float32)))


def _rehearse(run: Run) -> None:
    job, split = run.job, Split.of(run.corpus, "basket" if run.params.basket else None)
    if not split.held.any():
        return

    def report(progress: Progress) -> None:
        job.report(Progress(stage="evaluating", percent=progress.percent))

    (scratch := job.scratch / "rehearsal").mkdir()
    _score(run, run.word_vectors(split.earlier(), scratch, report, None).embedding, split)


def _score(run: Run, rehearsal: Embedding, split: Split) -> None:
    run.job.report(Progress(stage="evaluating"))
    default = Recommendation(kind="recommendation", dataset=run.request.datasets[0])
    asked = tasks_on_training_data(run.job, run.request.evaluate, run.datasets)
    tasks = [default, *(task for task in asked if isinstance(task, Recommendation) and task != default)]
    content = " ".join(use.sha256 for use in run.datasets)
    run.scores += held_out_scores(rehearsal, split._replace(held=split.held & _unseen(run)), tasks, content)


def _unseen(run: Run) -> Mask | bool:
    """The events that the parent cannot have learnt from, as far as that is known."""
    if run.parent is None:
        return True
    model, times, manifest = run.parent.embedding.recommender, run.corpus.times, run.parent.manifest
    if model and model.popularity.until is not None and times is not None:
        return times > model.popularity.until
    learnt = {use.sha256 for use in manifest.datasets + manifest.inherited_datasets if use.until is None}
    return learnt.isdisjoint(use.sha256 for use in run.datasets)

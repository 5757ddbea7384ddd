"""The train job: datasets to a corpus, the corpus to an embedding, the embedding to a version."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.embedding import Embedding
from core.evaluation.tasks import Score
from core.limits import Limits
from core.params import Params
from core.progress import ignore
from core.source import Source
from core.synonyms.gathering import gather
from core.text import encoding
from core.text.reader import Reader
from core.training.cataloging import with_catalog, with_catalog_of
from core.training.recommending import train_recommender
from core.training.train import train
from core.version import CatalogUse, Provenance
from store.requests.train import TrainRequest
from store.versions import Published
from worker.checkpoints import EpochCheckpoints
from worker.compiling import working_seconds
from worker.context import Job
from worker.outcomes import NewVersion, Result
from worker.publishing import make_version
from worker.run import Run
from worker.training import trainer_of


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained model that is not yet a version. A sweep's trials store it, so its fields' names are a format."""

    embedding: Embedding
    provenance: Provenance
    notices: list[str] = field(default_factory=list)
    layouts: list[dict[str, Any]] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    """On rows that were held out."""

    def result(self) -> Result:
        """What became of the data, and how it was read."""
        tally = self.provenance.tally
        return {"size": len(self.embedding), "tally": tally, "notices": self.notices, "layouts": self.layouts}


def run(request: TrainRequest, job: Job) -> NewVersion:
    checkpoints = EpochCheckpoints(job.checkpoints, job.scratch, job.settings.checkpoint_seconds)
    parent = open_parent(request, job)
    fitted = fit(request, job, parent, checkpoints=checkpoints)
    result = fitted.result()
    if checkpoints.resumed_after_epoch:
        result["resumed_after_epoch"] = checkpoints.resumed_after_epoch
    return make_version(
        job,
        request,
        fitted.embedding,
        fitted.provenance,
        result,
        align=request.align,
        parent=parent,
        known_scores=fitted.scores,
    )


def open_parent(request: TrainRequest, job: Job) -> Published | None:
    return job.inputs.version(request.continue_from) if request.continue_from else None


def fit(
    request: TrainRequest,
    job: Job,
    parent: Published | None,
    fraction: float = 1,
    checkpoints: EpochCheckpoints | None = None,
) -> Fitted:
    """Train on the first `fraction` of the data, from nothing or further from `parent`."""
    started = working_seconds()
    run = Run(request, job, parent, fraction, checkpoints)
    trainer, table = trainer_of(run), run.catalog  # a bad catalog should fail the job before it trains
    trained = trainer(run)
    if request.catalog and table:
        trained = with_catalog(trained, table, job.inputs.uploaded_at(request.catalog.dataset))
    elif parent:
        trained = with_catalog_of(trained, parent.embedding)
    seconds = {"reading": run.reading_seconds} | ({"holding_out": run.scoring_seconds} if run.scoring_seconds else {})
    seconds["training"] = working_seconds() - started - sum(seconds.values())
    ancestor = job.inputs.version(request.start_from) if request.start_from else parent
    provenance = Provenance(
        origin="train",
        datasets=run.datasets,
        inherited_datasets=ancestor.manifest.inherited_datasets + ancestor.manifest.datasets if ancestor else [],
        catalog=_catalog_use(run, trained.embedding) or (parent.manifest.catalog if parent else None),
        parent=parent.ref if parent else None,
        tally=trained.tally,
        losses=trained.losses,
        timings={stage: round(taken, 3) for stage, taken in seconds.items()},
    )
    return Fitted(trained.embedding, provenance, trained.notices, trained.layouts, run.scores)


def _catalog_use(run: Run, embedding: Embedding) -> CatalogUse | None:
    if not (run.request.catalog and (kept := embedding.catalog)):
        return None
    source = run.job.inputs.source(run.request.catalog.dataset)
    return CatalogUse(name=source.name, sha256=source.sha256, features=kept.features, attributes=kept.columns)


def warm_up() -> None:
    """Load, or compile, everything that a default job uses."""
    import core.search.calibration  # noqa: F401  (FAISS takes a while to import)

    encoding.warm_up()
    with TemporaryDirectory() as folder:
        text, limits = Path(folder, "text"), Limits()
        text.write_text("oak elm ash yew\n" * 20)
        corpus = encoding.encode([Source("text", text, "")], Reader(), Path(folder, "corpus"), limits, 1, ignore)
        train(corpus, Params(epochs=1, sample=0), limits, Path(folder))
        gather(corpus)
        train_recommender(corpus, Params(solver="softmax", shape="sequence", epochs=1), limits)

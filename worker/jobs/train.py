"""The train job: datasets to a corpus, the corpus to an embedding, the embedding to a version."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.embedding import Embedding
from core.errors import Invalid
from core.limits import Limits
from core.params import Params
from core.progress import ignore
from core.source import Source
from core.text import encoding
from core.text.reader import Reader
from core.training.continuation import inherit, inherit_reader
from core.training.train import train
from core.version import DatasetUse, Provenance
from store.requests.train import TrainRequest
from store.versions import Published
from worker.checkpoints import EpochCheckpoints
from worker.compiling import working_seconds
from worker.context import Job
from worker.corpora import encoded_corpus
from worker.outcomes import NewVersion, Result
from worker.publishing import make_version


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained model that is not yet a version. A sweep's trials store it, so its fields' names are a format."""

    embedding: Embedding
    provenance: Provenance
    notices: list[str] = field(default_factory=list)
    layouts: list[dict[str, Any]] = field(default_factory=list)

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
    return make_version(job, request, fitted.embedding, fitted.provenance, result, align=request.align, parent=parent)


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
    started = read = working_seconds()
    base = parent.embedding if parent else None
    params = inherit(request.params, base) if base else request.params
    reader = inherit_reader(request.reader, base) if base else request.reader or Reader()
    sources, phrases = [job.inputs.source(name) for name in request.datasets], base.phrases if base else None
    corpus = None  # on a cluster, each shard reads its own
    if request.shards > 1:
        # Dask is an extra.
        from worker.cluster import train_on_cluster
        from worker.cluster_shard import Reading

        reading, address = Reading(sources, reader, phrases, job.settings), job.settings.dask_address
        if not address or fraction < 1:
            cause = "cannot take a fraction of the corpus" if address else "needs EMBEDLOOM_DASK_ADDRESS on the worker"
            raise Invalid("no_cluster", f"Training on {request.shards} shards {cause}. Leave `shards` out.")
        trained = train_on_cluster(address, request.shards, reading, params, job.scratch, job.report, base, checkpoints)
    else:
        corpus = encoded_corpus(job, sources, reader, phrases=phrases)
        read = working_seconds()
        corpus = corpus.head(fraction) if fraction < 1 else corpus
        trained = train(corpus, params, job.settings, job.scratch, job.report, base, checkpoints)
    until = reader.events.until if reader.events else None
    provenance = Provenance(
        origin="train",
        datasets=[DatasetUse(name=source.name, sha256=source.sha256, until=until) for source in sources],
        inherited_datasets=parent.manifest.inherited_datasets + parent.manifest.datasets if parent else [],
        parent=parent.ref if parent else None,
        tally=trained.tally,
        losses=trained.losses,
        timings={"reading": round(read - started, 3), "training": round(working_seconds() - read, 3)},
    )
    notices, layouts = (corpus.notices, corpus.layouts) if corpus else ([], [])
    return Fitted(trained.embedding, provenance, notices, layouts)


def warm_up() -> None:
    """Load, or compile, everything that a default job uses."""
    import core.search.calibration  # noqa: F401  (FAISS takes a while to import)

    encoding.warm_up()
    with TemporaryDirectory() as folder:
        text, limits = Path(folder, "text"), Limits()
        text.write_text("oak elm ash yew\n" * 20)
        corpus = encoding.encode([Source("text", text, "")], Reader(), Path(folder, "corpus"), limits, 1, ignore)
        train(corpus, Params(epochs=1, sample=0), limits, Path(folder))

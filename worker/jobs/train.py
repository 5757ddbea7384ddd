"""The train job: datasets to a corpus, the corpus to an embedding, the embedding to a version."""

import time
from importlib import import_module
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
from worker.checkpoints import JobCheckpoints
from worker.context import Job
from worker.corpora import encoded_corpus
from worker.publishing import publish


def run(request: TrainRequest, job: Job) -> dict[str, Any]:
    embedding, provenance = fit(request, job)
    job.result |= {"size": len(embedding), "tally": provenance.tally}
    return publish(
        job,
        request.model,
        embedding,
        provenance,
        align=request.align,
        promote=request.promote,
        evaluate=request.evaluate,
    )


def fit(request: TrainRequest, job: Job, fraction: float = 1, resumable: bool = True) -> tuple[Embedding, Provenance]:
    """Train on the first `fraction` of the data."""
    started = read = time.perf_counter()
    parent = job.version(request.continue_from) if request.continue_from else None
    base = parent.embedding if parent else None
    params = inherit(request.params, base) if base else request.params
    reader = inherit_reader(request.reader, base) if base else request.reader or Reader()
    sources, phrases = [job.source(name) for name in request.datasets], base.phrases if base else None
    checkpoints = JobCheckpoints(job) if resumable else None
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
        read = time.perf_counter()
        corpus = corpus.head(fraction) if fraction < 1 else corpus
        trained = train(corpus, params, job.settings, job.scratch, job.report, base, checkpoints)
    until = reader.events.until if reader.events else None
    return trained.embedding, Provenance(
        origin="train",
        datasets=[DatasetUse(name=source.name, sha256=source.sha256, until=until) for source in sources],
        inherited_datasets=parent.manifest.inherited_datasets + parent.manifest.datasets if parent else [],
        parent=parent.ref if parent else None,
        tally=trained.tally,
        losses=trained.losses,
        timings={"reading": round(read - started, 3), "training": round(time.perf_counter() - read, 3)},
    )


def warm_up() -> None:
    """Load, or compile, everything that a default job uses."""
    encoding.warm_up()
    import_module("core.search.calibration")
    with TemporaryDirectory() as folder:
        text, limits = Path(folder, "text"), Limits()
        text.write_text("oak elm ash yew\n" * 20)
        corpus = encoding.encode([Source("text", text, "")], Reader(), Path(folder, "corpus"), limits, 1, ignore)
        train(corpus, Params(epochs=1, sample=0), limits, Path(folder))

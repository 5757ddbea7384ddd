"""Which kind of model a train job makes, and the call that trains each kind."""

from collections.abc import Callable
from dataclasses import replace

from core.errors import Invalid
from core.synonyms.gathering import gather_beside
from core.training.train import Trained
from worker.log_training import recommender, word_vectors_on_log
from worker.run import Run
from worker.text_training import text_model


def trainer_of(run: Run) -> Callable[[Run], Trained]:
    """Raises, before anything is read, if the algorithm cannot learn from such data."""
    request, algorithm = run.request, run.params.algorithm
    if algorithm != "two-tower":
        if not request.datasets or (request.catalog and request.catalog.features):
            raise _unsuited(f"Only two-tower learns from a catalog, and these params mean {algorithm}.")
        if run.reader.pairs:
            raise _unsuited(f"Only two-tower learns from reader.pairs, and these params mean {algorithm}.")
        if run.pretrained and run.pretrained.texts:
            raise _unsuited("start_from needs word vectors, and the keys of that version are documents or labels.")
        if request.shards > 1:
            return _word_vectors_on_cluster
        return word_vectors_on_log if run.reader.events else _word_vectors
    if request.shards > 1:
        raise _unsuited("Two-tower trains on one machine. Leave `shards` out.")
    if run.reader.events and request.datasets:
        if request.start_from:
            raise _unsuited("A recommender cannot start from word vectors. Leave `start_from` out.")
        return recommender
    if run.reader.pairs or not request.datasets:
        return text_model
    raise _unsuited("Two-tower learns from reader.events, from reader.pairs, or from a catalog with no datasets.")


def _unsuited(message: str) -> Invalid:
    return Invalid("invalid_request", message)


def _word_vectors(run: Run) -> Trained:
    job, add_evidence = run.job, gather_beside(run.corpus, run.base, run.params.epochs)
    trained = run.word_vectors(run.corpus, job.scratch, job.report, run.checkpoints)
    return replace(trained, embedding=add_evidence(trained.embedding))


def _word_vectors_on_cluster(run: Run) -> Trained:
    # Dask is an extra.
    from worker.cluster import train_on_cluster
    from worker.cluster_shard import Reading

    job, shards, address = run.job, run.request.shards, run.job.settings.dask_address
    if not address or run.fraction < 1:
        cause = "cannot take a fraction of the corpus" if address else "needs EMBEDLOOM_DASK_ADDRESS on the worker"
        raise Invalid("no_cluster", f"Training on {shards} shards {cause}. Leave `shards` out.")
    reading = Reading(run.sources, run.reader, run.base.phrases if run.base else None, job.settings)
    return train_on_cluster(address, shards, reading, run.params, job.scratch, job.report, run.base, run.checkpoints)

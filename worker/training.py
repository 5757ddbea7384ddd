"""Which kind of model a train job makes, and the call that trains each kind."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from core.catalog_table import CatalogTable, read_catalog
from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid
from core.params import Params
from core.source import Source
from core.synonyms.gathering import gather_beside
from core.text.reader import Reader
from core.training.continuation import inherit, inherit_reader
from core.training.recommending import train_recommender
from core.training.train import Checkpoints, Trained, train
from store.requests.train import TrainRequest
from worker.compiling import working_seconds
from worker.context import Job
from worker.corpora import encoded_corpus


@dataclass(eq=False)
class Run:
    """What one model is trained from. Each input is read when it is first asked for."""

    request: TrainRequest
    job: Job
    base: Embedding | None
    """The version to continue."""
    fraction: float
    """Of the data, from its start."""
    checkpoints: Checkpoints | None
    reading_seconds: float = 0

    @cached_property
    def reader(self) -> Reader:
        return inherit_reader(self.request.reader, self.base) if self.base else self.request.reader or Reader()

    @cached_property
    def params(self) -> Params:
        """As given or inherited, and always with an algorithm."""
        request = self.request
        if self.base:
            return inherit(request.params, self.base)
        is_plain_log = self.reader.events and not (self.reader.phrases or request.shards > 1 or request.start_from)
        return request.params.with_algorithm("two-tower" if is_plain_log or not request.datasets else "skipgram")

    @cached_property
    def sources(self) -> list[Source]:
        return [self.job.inputs.source(name) for name in self.request.datasets]

    @cached_property
    def pretrained(self) -> Embedding | None:
        return self.job.inputs.version(self.request.start_from).embedding if self.request.start_from else None

    @cached_property
    def corpus(self) -> Corpus:
        started = working_seconds()
        corpus = encoded_corpus(self.job, self.sources, self.reader, phrases=self.base.phrases if self.base else None)
        self.reading_seconds += working_seconds() - started
        return corpus.head(self.fraction) if self.fraction < 1 else corpus

    @cached_property
    def catalog(self) -> CatalogTable | None:
        if (given := self.request.catalog) is None:
            return None
        started = working_seconds()
        catalog = read_catalog(self.job.inputs.source(given.dataset), given, self.job.settings, self.job.report)
        self.reading_seconds += working_seconds() - started
        return catalog


def trainer_of(run: Run) -> Callable[[Run], Trained]:
    """Raises, before anything is read, if the algorithm cannot learn from such data."""
    request, algorithm = run.request, run.params.algorithm
    if algorithm != "two-tower":
        if not request.datasets or (request.catalog and request.catalog.features):
            raise _unsuited(f"Only two-tower learns from a catalog, and these params mean {algorithm}.")
        return _word_vectors_on_cluster if request.shards > 1 else _word_vectors
    if request.shards > 1:
        raise _unsuited("Two-tower trains on one machine. Leave `shards` out.")
    if run.reader.events and request.datasets:
        if request.start_from:
            raise _unsuited("A recommender cannot start from word vectors. Leave `start_from` out.")
        return _recommender
    raise _unsuited("Two-tower learns from reader.events, from reader.pairs, or from a catalog with no datasets.")


def _unsuited(message: str) -> Invalid:
    return Invalid("invalid_request", message)


def _word_vectors(run: Run) -> Trained:
    job, add_evidence = run.job, gather_beside(run.corpus)
    trained = train(run.corpus, run.params, job.settings, job.scratch, job.report, run.base, run.checkpoints)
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


def _recommender(run: Run) -> Trained:
    return train_recommender(run.corpus, run.params, run.job.settings, run.job.report, run.base, run.catalog)

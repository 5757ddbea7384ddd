"""The inputs of one training run."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from core.catalog_table import CatalogTable, read_catalog
from core.corpus import Corpus
from core.documents.text_files import read_text_files
from core.embedding import Embedding
from core.evaluation.tasks import Score
from core.params import Params
from core.progress import Report
from core.source import Source
from core.text.reader import Reader
from core.training.adaptation import adapt
from core.training.continuation import inherit, inherit_reader
from core.training.train import Checkpoints, Trained, train
from core.version import DatasetUse
from store.requests.train import TrainRequest
from store.versions import Published
from worker.compiling import working_seconds
from worker.context import Job
from worker.corpora import encoded_corpus
from worker.promotion import open_live


@dataclass(eq=False)
class Run:
    """What one model is trained from. Each input is read when it is first asked for."""

    request: TrainRequest
    job: Job
    parent: Published | None
    """The version to continue."""
    fraction: float
    """Of the data, from its start."""
    checkpoints: Checkpoints | None
    reading_seconds: float = 0
    scoring_seconds: float = 0
    scores: list[Score] = field(default_factory=list)
    """On rows that the trainer held out."""

    @property
    def base(self) -> Embedding | None:
        return self.parent.embedding if self.parent else None

    @cached_property
    def reference(self) -> Embedding | None:
        """The version that the new one will be rotated onto."""
        if isinstance(align := self.request.align, str):
            return self.job.inputs.version(align).embedding
        live = open_live(self.job, self.request.model) if align else None
        return live.version.embedding if live and live.version else None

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
        is_of_texts = self.reader.pairs or not request.datasets
        return request.params.with_algorithm("two-tower" if is_plain_log or is_of_texts else "skipgram")

    @cached_property
    def sources(self) -> list[Source]:
        return [self.job.inputs.source(name) for name in self.request.datasets]

    @cached_property
    def datasets(self) -> list[DatasetUse]:
        until = self.reader.events.until if self.reader.events else None
        return [DatasetUse(name=source.name, sha256=source.sha256, until=until) for source in self.sources]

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
        inputs = self.job.inputs.source(given.dataset), given, self.job.settings, self.job.report
        catalog = read_text_files(*inputs) or read_catalog(*inputs)
        self.reading_seconds += working_seconds() - started
        return catalog

    def word_vectors(self, corpus: Corpus, scratch: Path, report: Report, checkpoints: Checkpoints | None) -> Trained:
        """Word2vec or GloVe on this corpus, from wherever the request says to start."""
        if self.pretrained:
            return adapt(corpus, self.params, self.pretrained, self.job.settings, scratch, report, checkpoints)
        return train(corpus, self.params, self.job.settings, scratch, report, self.base, checkpoints)

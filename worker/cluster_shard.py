"""One shard, as it lives on a Dask worker: its part of the corpus, and a trainer on it."""

import time
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from distributed import get_worker

from core.arrays import Ids
from core.corpus import Corpus
from core.limits import Limits
from core.params import GloveParams
from core.source import Source
from core.text.encoding import encode
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.training import cooccurrence, merging
from core.training.cooccurrence import Counts
from core.training.glove import Glove, count_for
from core.training.merging import Changes, State
from core.training.spill import Spilled, SpillStore
from core.training.train import trainer_for
from core.training.trainer import Trainer, TrainingTask
from core.vocabulary import Vocabulary


@dataclass(frozen=True)
class Reading:
    """What to encode, and how."""

    sources: list[Source]
    reader: Reader
    phrases: Phrases | None
    limits: Limits


@dataclass(frozen=True)
class Part:
    """What the job learns of a shard's corpus."""

    vocabulary: Vocabulary
    lines: int
    reader: Reader
    phrases: Phrases | None
    tally: dict[str, int]
    layouts: list[dict[str, Any]]
    notices: list[str]


@dataclass(frozen=True)
class RoundStats:
    """One shard's share of a round. Seconds are the CPU time of its worker."""

    loss: float
    examples: float
    compute_seconds: float
    merge_seconds: float
    """Finding its changes, merging its part of everyone's, and applying them all."""
    bytes_sent: int


class Shard:
    _corpus: Corpus
    _task: TrainingTask[Any]
    _trainer: Trainer[Any]
    _base: State
    """The model as all shards had it when the round began."""
    _stats: RoundStats

    def __init__(self) -> None:
        self._temporary = TemporaryDirectory(prefix="embedloom-", dir=get_worker().local_directory)
        self._folder = Path(self._temporary.name)
        self._disk = SpillStore(self._folder, memory=0)
        self._counted: dict[range, Spilled[Counts]] = {}
        self._owned: dict[range, Spilled[Counts]] = {}

    def is_encoded(self) -> bool:
        return hasattr(self, "_corpus")

    def is_ready(self) -> bool:
        return hasattr(self, "_trainer")

    def receive(self, source: int, offset: int, block: bytes) -> None:
        with (self._folder / f"source-{source}").open("ab" if offset else "wb") as file:
            file.write(block)

    def encode(self, reading: Reading, part: tuple[int, int], threads: int) -> None:
        sources = [replace(source, path=self._folder / f"source-{n}") for n, source in enumerate(reading.sources)]
        (folder := self._folder / "corpus").mkdir(exist_ok=True)
        self._corpus = encode(
            sources, reading.reader, folder, reading.limits, threads, phrases=reading.phrases, part=part
        )
        for source in sources:
            source.path.unlink()

    def describe(self) -> Part:
        corpus = self._corpus
        return Part(
            vocabulary=corpus.vocabulary,
            lines=corpus.lines,
            reader=corpus.reader,
            phrases=corpus.phrases,
            tally=corpus.tally,
            layouts=corpus.layouts,
            notices=corpus.notices,
        )

    def accept(self, task: TrainingTask[Any], rows: Ids, shard: int) -> None:
        corpus = self._corpus
        self._task = replace(
            task,
            tokens=corpus.tokens,
            offsets=corpus.offsets,
            token_weights=corpus.weights,
            rows=rows,
            scratch=self._folder,
            shard=shard,
        )

    def count(self, bands: list[range]) -> None:
        """GloVe: count this part of the corpus. It is kept, for whoever may replace another shard."""
        self._counted = self._counted or dict(zip(bands, count_for(self._task, bands, self._disk), strict=True))

    def counts_of(self, band: range) -> Counts:
        return self._counted[band]()

    def own(self, band: range, *parts: Counts) -> None:
        """GloVe: take on the fitting of these rows, from every shard's counts of them."""
        size = len(self._task.vocabulary)
        self._owned[band] = self._disk.put(reduce(lambda a, b: cooccurrence.add(a, b, size), parts))

    def prepare(self) -> None:
        task = self._task
        self._trainer = (
            Glove(task, self._owned) if isinstance(task.params, GloveParams) else trainer_for(task.params)(task)
        )

    def restore(self, state: State) -> None:
        self._base = {name: np.array(matrix) for name, matrix in state.items()}
        for name, matrix in state.items():
            self._trainer.state[name][:] = matrix

    def run(self, start: float, stop: float, parts: int) -> list[Changes]:
        started = time.process_time()
        loss, examples = self._trainer.run(start, stop, lambda done: None)
        trained = time.process_time()
        changes = [merging.changes_since(self._base, self._trainer.state, part, parts) for part in range(parts)]
        sent = sum(map(merging.size_of, changes))
        self._stats = RoundStats(loss, examples, trained - started, time.process_time() - trained, sent)
        return changes

    def merge(self, *shards: Changes) -> Changes:
        started = time.process_time()
        stretch = 1 if isinstance(self._task.params, GloveParams) else merging.STRETCH  # AdaGrad's steps start large
        merged = merging.merge(shards, self._base, stretch)
        self._charge(started)
        return merged

    def apply(self, *parts: Changes) -> RoundStats:
        started = time.process_time()
        for changes in parts:
            merging.apply(changes, self._base, self._trainer.state)
        self._charge(started)
        return self._stats

    def _charge(self, started: float) -> None:
        self._stats = replace(self._stats, merge_seconds=self._stats.merge_seconds + time.process_time() - started)

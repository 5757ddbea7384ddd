"""One model trained across a Dask cluster: a trainer on each shard, run in rounds, with their changes merged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from core.arrays import Longs
from core.embedding import Embedding, Weights
from core.errors import TooLarge
from core.params import GloveParams, Params, WordVectorParams
from core.progress import Progress, Report, Tick, ignore
from core.subwords import Subwords
from core.training import merging
from core.training.cooccurrence import bands_of
from core.training.glove import spare_memory, stripes_for
from core.training.train import Checkpoints, Trained, train, trainer_for
from core.training.trainer import TrainingTask
from core.vocabulary import Vocabulary
from worker.cluster_corpus import encode_missing, outline
from worker.cluster_hosts import Hosts, connected
from worker.cluster_shard import Reading, RoundStats, Shard

_MEMORY_SHARE = 0.7  # of a Dask worker's limit; it pauses at 0.8
_ROUNDS_A_SHARD, _MOST_ROUNDS = 16, 400  # in a run


@dataclass(frozen=True)
class Round:
    """What one round cost."""

    stats: list[RoundStats]
    merged_bytes: int
    """What each machine received."""


def train_on_cluster(
    address: str,
    shards: int,
    reading: Reading,
    params: Params,
    scratch: Path,
    report: Report = ignore,
    base: Embedding | None = None,
    checkpoints: Checkpoints | None = None,
    observe: Callable[[Round], object] = lambda finished: None,
) -> Trained:
    """As `train`, but from the datasets. `observe` is told what each round cost."""
    with connected(address) as client:
        hosts = Hosts(client, shards, Shard)
        parts = hosts.retrying(
            lambda: hosts.gather([hosts.call(place, Shard.describe) for place in hosts.places]),
            repair=partial(encode_missing, hosts, reading),
            poll=partial(report, Progress(stage="reading")),
        )
        corpus, ids = outline(parts)
        del parts
        params = params.model_copy(update={"threads": params.threads or hosts.threads})
        make_trainer = partial(Sharded, hosts=hosts, reading=reading, ids=ids, observe=observe)
        return train(corpus, params, reading.limits, scratch, report, base, checkpoints, make_trainer)


def rounds_in_epoch(epoch: int, epochs: int, shards: int) -> int:
    """Shards drift apart between merges: further if there are more of them, and faster while the rate is high."""
    in_all = min(_MOST_ROUNDS, _ROUNDS_A_SHARD * shards)
    share = (1 - epoch / epochs) ** 3 - (1 - (epoch + 1) / epochs) ** 3  # in proportion to the rate squared
    return 1 + ceil(in_all * share)


class Sharded:
    """A trainer that runs on all shards. It keeps the model as of the last round, to rebuild any shard from."""

    def __init__(
        self,
        task: TrainingTask[Any],
        hosts: Hosts,
        reading: Reading,
        ids: list[Longs],
        observe: Callable[[Round], object],
    ) -> None:
        self._hosts, self._reading, self._observe = hosts, reading, observe
        self._rows = [task.rows[part] for part in ids]
        task = replace(task, tokens=np.zeros(0, np.int32), offsets=np.zeros(1, np.int64), rows=np.zeros(0, np.int32))
        self._copy = trainer_for(task.params)(task)
        self.state = self._copy.state
        # A shard also holds the round's starting point, the changes that it sends, and those that it gets.
        extra = 3 * sum(matrix.nbytes for matrix in self.state.values())
        allowed = int(_MEMORY_SHARE * hosts.memory) if hosts.memory else task.memory + extra
        needed = extra + self.memory_needed(task.vocabulary, task.params)
        if needed > allowed:
            message = (
                f"Each shard needs about {needed / 2**30:.2f} GiB, and its worker can spare {allowed / 2**30:.2f}. "
                "Use one shard a worker, raise their --memory-limit, or lower params.max_vocab or params.dim."
            )
            raise TooLarge("model_too_large", message, needed_bytes=needed, allowed_bytes=allowed)
        self._task = replace(task, memory=min(task.memory, allowed - extra), report=ignore, start=None)
        hosts.unsettle()

    @staticmethod
    def memory_needed(vocabulary: Vocabulary, params: WordVectorParams) -> int:
        return trainer_for(params).memory_needed(vocabulary, params)

    def run(self, start: float, stop: float, tick: Tick) -> tuple[float, float]:
        rounds = rounds_in_epoch(int(start), self._task.params.epochs, len(self._hosts.places))
        stats: list[RoundStats] = []
        for number, span in enumerate(pairwise(np.linspace(start, stop, rounds + 1).tolist())):
            tick(number / rounds)
            stats += self._hosts.retrying(partial(self._round, *span), self._repair, partial(tick, number / rounds))
        return sum(shard.loss for shard in stats), sum(shard.examples for shard in stats)

    def result(self) -> tuple[Weights, Subwords | None]:
        return self._copy.result()

    def _round(self, start: float, stop: float) -> list[RoundStats]:
        """Each worker merges an equal part of the rows, so no machine's traffic grows with their number."""
        hosts = self._hosts
        mergers = {address: place for place, address in hosts.addresses.items()}.values()
        runs = [hosts.call(place, Shard.run, start, stop, len(mergers)) for place in hosts.places]
        parts = zip(*(hosts.split(place, run, len(mergers)) for place, run in enumerate(runs)), strict=True)
        merges = [hosts.call(merger, Shard.merge, *changes) for merger, changes in zip(mergers, parts, strict=True)]
        results = hosts.gather([hosts.call(place, Shard.apply, *merges) for place in hosts.places] + merges)
        stats, merged = results[: len(runs)], results[len(runs) :]
        for changes in merged:
            merging.apply(changes, self.state, self.state)
        self._observe(Round(stats, sum(map(merging.size_of, merged))))
        return stats

    def _repair(self) -> None:
        """Build the shards that are not built, and set all of them to the job's copy of the model."""
        hosts = self._hosts
        encode_missing(hosts, self._reading)
        ready = hosts.gather([hosts.call(place, Shard.is_ready) for place in hosts.places])
        if missing := [place for place in hosts.places if not ready[place]]:
            task = hosts.send(missing[0], self._task)
            hosts.gather(
                [
                    hosts.call(place, Shard.accept, task, hosts.send(place, self._rows[place]), place)
                    for place in missing
                ]
            )
            if isinstance(self._task.params, GloveParams):
                self._exchange_counts(missing)
            hosts.gather([hosts.call(place, Shard.prepare) for place in missing])
        state = hosts.send(0, self.state)
        hosts.gather([hosts.call(place, Shard.restore, state) for place in hosts.places])

    def _exchange_counts(self, owners: list[int]) -> None:
        """The loss needs each cell's count in the whole corpus: a row is summed on the shard that fits it."""
        hosts, stripes, shards = self._hosts, stripes_for(self._task), len(self._hosts.places)
        bands = bands_of(self._task, stripes * shards, spare_memory(self._task) // (4 * shards))
        hosts.gather([hosts.call(place, Shard.count, bands) for place in hosts.places])
        owned = {owner: [band for band in bands if band.start // stripes % shards == owner] for owner in owners}
        while any(owned.values()):  # a band for each owner at a time, which bounds the counts in transit
            turn = [(owner, bands.pop(0)) for owner, bands in owned.items() if bands]
            hosts.gather(
                [
                    hosts.call(
                        owner, Shard.own, band, *(hosts.call(place, Shard.counts_of, band) for place in hosts.places)
                    )
                    for owner, band in turn
                ]
            )

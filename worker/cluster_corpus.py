"""A corpus that is encoded in parts on the Dask workers, and stays there."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from core.arrays import Longs
from core.corpus import Corpus
from core.errors import Invalid
from core.training.selection import add_vocabularies
from worker.cluster_hosts import Hosts
from worker.cluster_shard import Part, Reading, Shard

_BLOCK_BYTES = 64 << 20


def encode_missing(hosts: Hosts, reading: Reading) -> None:
    """The datasets go through Dask, so its workers need no access to the storage."""
    encoded = hosts.gather([hosts.call(place, Shard.is_encoded) for place in hosts.places])
    if not (missing := [place for place in hosts.places if not encoded[place]]):
        return
    for number, source in enumerate(reading.sources):
        with source.path.open("rb") as file:
            for offset in range(0, max(1, source.path.stat().st_size), _BLOCK_BYTES):
                block = hosts.send(missing[0], file.read(_BLOCK_BYTES))
                hosts.gather([hosts.call(place, Shard.receive, number, offset, block) for place in missing])
    how = hosts.send(missing[0], reading)
    hosts.gather([hosts.call(place, Shard.encode, how, (place, len(hosts.places)), hosts.threads) for place in missing])


def outline(parts: Sequence[Part]) -> tuple[Corpus, list[Longs]]:
    """The whole corpus, but with tokens and offsets that have only their length; and its id for each part's ids."""
    vocabulary, ids = add_vocabularies([part.vocabulary for part in parts])
    tally: Counter[str] = Counter()
    for part in parts:
        tally.update(part.tally)
    if not len(vocabulary):
        raise Invalid("empty_corpus", "No tokens were found. Preview the dataset to see how it is read.", **tally)
    tokens = np.broadcast_to(np.int32(0), int(vocabulary.counts.sum()))
    offsets = np.broadcast_to(np.int64(0), sum(part.lines for part in parts) + 1)
    first = parts[0]  # every part has read the same files
    return Corpus(
        tokens, offsets, vocabulary, first.reader, first.phrases, dict(tally), first.layouts, first.notices
    ), ids

"""Finding senses, after Huang et al. 2012: cluster contexts, relabel the corpus, fit a vector to each sense."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from core.arrays import Floats, Longs
from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.progress import Progress, Report, ignore
from core.retraining.matching import matching_rows
from core.search.scan import unit
from core.senses.clustering import split
from core.senses.contexts import Text, context_space, contexts_at
from core.senses.passes import Labeller, relabel, sample_places
from core.senses.regression import sense_vectors
from core.senses.table import Senses
from core.simd import Panel
from core.training.threads import spread
from core.training.trainer import Tick

_CLUSTERED = 1000  # occurrences of a key
_RELABELLED = 5000
_TEACHERS = 10_000  # the most frequent keys, which teach the map from contexts to vectors
_EXAMPLE_RANKS = np.array([0.05, 0.15, 0.3])  # by fit; the very best are often one boilerplate sentence
_EXAMPLE_REACH = 10
_PIECE = 1 << 17  # tokens


class Found(NamedTuple):
    """One key's senses, as its sample shows them."""

    centroids: Floats
    shares: Floats
    examples: list[Longs]


def check_memory(embedding: Embedding, keys: int, max_senses: int, threads: int, allowed: int) -> None:
    # A term for each key; and for each sense, a sum on each thread and some twelve copies on the way to its vector.
    senses = keys * max_senses + min(len(embedding), _TEACHERS)
    needed = 4 * embedding.dim * (len(embedding) + (threads + 12) * senses) + 8 * keys * _CLUSTERED
    if needed > allowed:
        message = (
            f"Senses for {keys:,} keys need about {needed / 2**30:.2f} GiB, and a job may use {allowed / 2**30:.2f} "
            "GiB. Lower `top` or `max_senses`, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        )
        raise TooLarge("senses_too_large", message, needed_bytes=needed, allowed_bytes=int(allowed))


def induce(
    embedding: Embedding, corpus: Corpus, chosen: Longs, max_senses: int, threads: int, report: Report = ignore
) -> Senses:
    """The senses of the keys at the `chosen` rows. One that has no context in the corpus is left out."""
    size, dim = embedding.vectors.shape
    report(Progress(stage="sampling"))
    rows = matching_rows(corpus.vocabulary.keys, embedding.keys)
    rows = np.where(rows < 0, size, rows).astype(np.int32)
    counts = np.bincount(rows, corpus.vocabulary.counts, size + 1).astype(np.int64)
    chosen = np.unique(chosen[counts[chosen] > 0])
    if not len(chosen):
        raise _no_contexts()
    space, text, panel = context_space(embedding.vectors, corpus, rows, counts[:size])

    def stage(name: str) -> Tick:
        return lambda share: report(Progress(stage=name, percent=100 * share))

    found = _cluster(text, counts, chosen, max_senses, space.spread, panel, threads, stage("clustering"))
    if not found:
        raise _no_contexts()
    sense_counts = np.zeros(size + 1, np.int64)
    sense_counts[np.argsort(-counts[:size], kind="stable")[:_TEACHERS]] = 1
    sense_counts[list(found)] = [len(key.shares) for key in found.values()]
    owners = np.repeat(np.arange(size + 1), sense_counts)
    listed = np.flatnonzero(np.isin(owners, list(found)))
    labeller = Labeller(
        ends=np.append(0, np.cumsum(sense_counts)),
        centroids=np.zeros((len(owners), text.terms.shape[1]), np.float32),
        log_shares=np.zeros(len(owners), np.float32),
        chances=np.where(sense_counts > 1, _RELABELLED, _CLUSTERED * sense_counts) / np.maximum(counts, 1),
    )
    labeller.centroids[listed] = space.sharpness * np.vstack([key.centroids for key in found.values()])
    labeller.log_shares[listed] = np.log(np.concatenate([key.shares for key in found.values()]))
    sums, sizes = _relabel(text, labeller, panel, threads, stage("relabelling"))

    report(Progress(stage="fitting"))
    vectors = sense_vectors(embedding.vectors, owners, sums[:, :dim], sizes)
    order = np.lexsort((-sizes[listed], owners[listed]))
    order = order[sizes[listed[order]] > 0]
    kept, places = listed[order], [places for key in found.values() for places in key.examples]
    examples = _examples(corpus, [places[sense] for sense in order])
    return Senses(
        rows=owners[kept],
        shares=(sizes[kept] / np.bincount(owners, sizes)[owners[kept]]).astype(np.float32),
        vectors=vectors[kept],
        centroids=unit(sums[kept, :dim]),
        example_text=np.frombuffer(b"".join(examples), np.uint8),
        example_offsets=np.cumsum([0, *map(len, examples)]),
        space=space,
    )


def _cluster(
    text: Text, counts: Longs, chosen: Longs, max_senses: int, scale: float, panel: Panel, threads: int, tick: Tick
) -> dict[int, Found]:
    ends = np.zeros(len(counts) + 1, np.int64)
    ends[chosen + 1] = np.minimum(counts[chosen], _CLUSTERED)
    ends = np.cumsum(ends)
    sample = np.empty(ends[-1], np.int64)
    sample_places(text.tokens, text.rows, counts, ends, np.zeros_like(counts), sample)

    def find(row: int) -> Found | None:
        places = sample[ends[row] : ends[row + 1]]
        contexts = contexts_at(text, places, panel)
        if not (usable := np.vecdot(contexts, contexts) > 0).all():
            places, contexts = places[usable], contexts[usable]
        if not len(places):
            return None
        labels, sums = split(contexts, max_senses, scale, row, panel)
        centroids, sizes = unit(sums), np.bincount(labels)
        ranked = places[np.lexsort((-np.vecdot(contexts, centroids[labels]), labels))]
        ranks = (np.cumsum(sizes) - sizes)[:, None] + (sizes[:, None] * _EXAMPLE_RANKS).astype(np.int64)
        return Found(centroids, (sizes / len(labels)).astype(np.float32), list(ranked[ranks]))

    batches = [chosen[start : start + 16].tolist() for start in range(0, len(chosen), 16)]
    with threadpool_limits(1):
        results = spread(lambda _, batch: [(row, find(row)) for row in batch], batches, threads, tick)
    return {row: key for batch in results for row, key in batch if key}


def _relabel(text: Text, labeller: Labeller, panel: Panel, threads: int, tick: Tick) -> tuple[Floats, Longs]:
    """The sum of each sense's contexts, and their number."""
    starts = range(0, len(text.tokens), _PIECE)
    senses, width = labeller.centroids.shape
    threads = min(threads, len(starts))
    sums, sizes = np.zeros((threads, senses + 1, width), np.float32), np.zeros((threads, senses), np.int64)

    def label(thread: int, start: int) -> None:
        line = int(np.searchsorted(text.offsets, start, side="right")) - 1
        stop = min(start + _PIECE, len(text.tokens))
        relabel(text, labeller, start, stop, line, sums[thread], sizes[thread], panel)

    spread(label, starts, threads, tick)
    return sums.sum(axis=0)[:-1], sizes.sum(axis=0)


def _examples(corpus: Corpus, places: Sequence[Longs]) -> list[bytes]:
    """For each sense, the tokens around its `places`, a line for each."""
    keys, centres = list(corpus.vocabulary.keys), np.array(places)
    lines = np.searchsorted(corpus.offsets, centres, side="right")
    starts = np.maximum(corpus.offsets[lines - 1], centres - _EXAMPLE_REACH).tolist()
    stops = np.minimum(corpus.offsets[lines], centres + _EXAMPLE_REACH + 1).tolist()

    def passage(start: int, stop: int) -> str:
        return " ".join([keys[token] for token in corpus.tokens[start:stop].tolist()]).replace("\n", " ")

    return ["\n".join(dict.fromkeys(map(passage, *sense))).encode() for sense in zip(starts, stops, strict=True)]


def _no_contexts() -> Invalid:
    message = "None of these keys occurs in the corpus beside another of the model's keys. Check `keys` and `datasets`."
    return Invalid("no_contexts", message)

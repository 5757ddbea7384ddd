"""Finding senses, after Huang et al. 2012: cluster contexts, relabel the corpus, fit a vector to each sense."""

import numpy as np

from core.arrays import Floats, Longs
from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.progress import Progress, Report, Tick, ignore
from core.retraining.matching import matching_rows
from core.search.scan import unit
from core.senses.contexts import context_space
from core.senses.regression import fit_sense_vectors
from core.senses.relabelling import relabel
from core.senses.sampling import SAMPLE_SIZE, find_candidates
from core.senses.table import Senses

_REGRESSION_KEYS = 10_000  # the most frequent keys, chosen or not, on which the map from contexts to vectors is fitted
_DUPLICATE_COSINE = 0.88  # the cosine between two senses' vectors
_UNRELATED_COSINE = 0.2  # the cosine between their centroids
_EXAMPLE_WINDOW = 10


def check_memory(embedding: Embedding, keys: int, max_senses: int, threads: int, allowed: int) -> None:
    # A term for each key; and for each sense, a sum on each thread and some twelve copies on the way to its vector.
    senses = keys * max_senses + min(len(embedding), _REGRESSION_KEYS)
    needed = 4 * embedding.dim * (len(embedding) + (threads + 12) * senses) + 16 * keys * SAMPLE_SIZE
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

    def stage(name: str) -> Tick:
        report(Progress(stage=name))
        return lambda share: report(Progress(stage=name, percent=100 * share))

    stage("preparing")
    size, dim = embedding.vectors.shape
    matches = matching_rows(corpus.vocabulary.keys, embedding.keys)
    token_rows = np.where(matches < 0, size, matches).astype(np.int32)
    counts = np.bincount(token_rows, corpus.vocabulary.counts, size + 1).astype(np.int64)
    chosen = np.unique(chosen[counts[chosen] > 0])
    if not len(chosen):
        raise _no_contexts()
    space, weighted, shape = context_space(embedding.vectors, corpus, token_rows, counts[:size])
    found = find_candidates(weighted, counts, chosen, max_senses, space.spread, shape, threads, stage("clustering"))
    if not len(found.rows):
        raise _no_contexts()

    regression_keys = np.setdiff1d(np.argsort(-counts[:size], kind="stable")[:_REGRESSION_KEYS], found.rows)
    at = np.searchsorted(found.rows, regression_keys)
    rows, sums = np.insert(found.rows, at, regression_keys), np.insert(found.sums, at, 0, axis=0)
    sizes = np.insert(found.sizes, at, 0)
    sums, sizes = relabel(weighted, counts, rows, sums, sizes, space.sharpness, shape, threads, stage("relabelling"))

    stage("fitting")
    vectors = fit_sense_vectors(embedding.vectors, rows, sums[:, :dim], sizes)
    wanted = np.isin(rows, found.rows)
    rows, vectors, sums, sizes = rows[wanted], vectors[wanted], sums[wanted, :dim], sizes[wanted]
    _merge_duplicates(rows, vectors, sums, sizes)
    order = np.lexsort((-sizes, rows))
    order = order[sizes[order] > 0]
    shares = (sizes[order] / np.bincount(rows, sizes)[rows[order]]).astype(np.float32)
    examples = _examples(corpus, found.examples[order])
    return Senses(
        rows=rows[order],
        shares=shares,
        vectors=np.where(shares[:, None] == 1, embedding.vectors[rows[order]], vectors[order]),
        centroids=unit(sums[order]),
        example_text=np.frombuffer(b"".join(examples), np.uint8),
        example_offsets=np.cumsum([0, *map(len, examples)]),
        space=space,
    )


def _merge_duplicates(rows: Longs, vectors: Floats, sums: Floats, sizes: Longs) -> None:
    """Join senses whose contexts differ but whose vectors hardly do, as a year's. The smaller is left with size 0."""
    gaps = range(1, int(np.bincount(rows).max()) + 1)
    pairs: Longs = np.vstack([np.add.outer(np.flatnonzero(rows[gap:] == rows[:-gap]), [0, gap]) for gap in gaps])
    while len(pairs := pairs[sizes[pairs].all(axis=1)]):
        cosines, related = (np.vecdot(unit(of[pairs[:, 0]]), unit(of[pairs[:, 1]])) for of in (vectors, sums))
        cosines[related < _UNRELATED_COSINE] = -1  # such vectors are alike only in what the key's own brings to both
        alike = pairs[np.argsort(-cosines)[: np.count_nonzero(cosines > _DUPLICATE_COSINE)]]
        merged_rows, closest = np.unique(rows[alike[:, 0]], return_index=True)  # one pair of each key at a time
        first, second = alike[closest].T
        kept, gone = np.where(sizes[first] >= sizes[second], (first, second), (second, first))
        vectors[kept] += (vectors[gone] - vectors[kept]) * (sizes[gone] / (sizes[kept] + sizes[gone]))[:, None]
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        sizes[gone] = 0
        pairs = pairs[np.isin(rows[pairs[:, 0]], merged_rows)]


def _examples(corpus: Corpus, places: Longs) -> list[bytes]:
    """For each row of `places`, the tokens around each place, a line for each."""
    keys = list(corpus.vocabulary.keys)
    lines = np.searchsorted(corpus.offsets, places, side="right")
    starts = np.maximum(corpus.offsets[lines - 1], places - _EXAMPLE_WINDOW).tolist()
    stops = np.minimum(corpus.offsets[lines], places + _EXAMPLE_WINDOW + 1).tolist()  # 0 for the place -1

    def passage(start: int, stop: int) -> str:
        return " ".join([keys[token] for token in corpus.tokens[start:stop].tolist()]).replace("\n", " ")

    passages = (dict.fromkeys(map(passage, *spans)) for spans in zip(starts, stops, strict=True))
    return ["\n".join(filter(None, distinct)).encode() for distinct in passages]


def _no_contexts() -> Invalid:
    message = "None of these keys occurs in the corpus beside another of the model's keys. Check `keys` and `datasets`."
    return Invalid("no_contexts", message)

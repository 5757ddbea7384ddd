"""The contexts of a corpus's tokens, as unit vectors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Doubles, Floats, Ids, Longs
from core.compiled import inlined, kernel
from core.corpus import Corpus
from core.search.scan import unit
from core.senses.table import ContextSpace
from core.simd import LANES, ONE_REGISTER, VectorShape, aligned_zeros, dot_lanes, load, panel_for, splat, store, total

_WINDOW = 30  # tokens on each side
_DECAY = 1.0  # nearness = distance ** -_DECAY
_IDF_POWER = 0.5
_LONGEST_DOCUMENT = 2000  # tokens, on average
_RANDOM_CONTEXTS = 30_000
_VARIANCE_FLOOR = 0.15  # of the mean variance, so that whitening does not blow up directions that hold only noise
_BLOCK = 1 << 14


class WeightedTokens(NamedTuple):
    """A corpus, with what each of its tokens adds to a context."""

    tokens: Ids
    offsets: Longs
    rows: Ids
    """The model's row for each token id, or `size` for a token that it lacks."""
    terms: Floats
    """(size + 1, width): each key's term in a context, then zeros."""
    nearness: Floats


def context_space(
    vectors: Floats, corpus: Corpus, rows: Ids, counts: Longs
) -> tuple[ContextSpace, WeightedTokens, VectorShape]:
    """Fit the space to a corpus in which each key occurs `counts` times. Returns it with what the kernels need."""
    size, dim = vectors.shape
    shape, width = panel_for(dim, live_panels=2)
    nearness = np.arange(1, _WINDOW + 1, dtype=np.float32) ** -_DECAY
    weighted = WeightedTokens(corpus.tokens, corpus.offsets, rows, aligned_zeros(size + 1, width), nearness)

    weights = (_idf(corpus, rows, counts) ** _IDF_POWER).astype(np.float32)
    blocks = [np.arange(start, min(size, start + _BLOCK)) for start in range(0, size, _BLOCK)]
    mass = (counts * weights / (counts @ weights)).astype(np.float32)
    mean = np.sum([mass[block] @ unit(vectors[block]) for block in blocks], axis=0)

    plain = ContextSpace(weights, nearness, mean, np.eye(dim, dtype=np.float32), spread=1)
    for block in blocks:
        weighted.terms[block, :dim] = plain.terms(vectors, block)
    length = len(corpus.tokens)
    places = np.sort(np.random.default_rng(0).integers(length, size=min(length, _RANDOM_CONTEXTS)))
    random = contexts_at(weighted, places, shape)[:, :dim]
    variances, axes = np.linalg.eigh((random.T @ random).astype(np.float64) / len(random))
    whitening = (axes / np.sqrt(variances + _VARIANCE_FLOOR * variances.mean() + 1e-9)).astype(np.float32)
    for block in blocks:
        weighted.terms[block, :dim] = weighted.terms[block, :dim] @ whitening
    random = unit(random @ whitening)
    spread = max(float(np.linalg.norm(random.T @ random)) / len(random), 1 / dim)
    return replace(plain, whitening=whitening, spread=spread), weighted, shape


def _idf(corpus: Corpus, rows: Ids, counts: Longs) -> Doubles:
    lines = corpus.lines
    documents = np.bincount(rows, corpus.vocabulary.documents, len(counts) + 1)[:-1].astype(np.float64)
    if len(corpus.tokens) > _LONGEST_DOCUMENT * lines:
        # A few endless lines each hold every key. Take what shorter ones would hold, if keys fell at random.
        lines = len(corpus.tokens) // (2 * _WINDOW)
        documents = lines * -np.expm1(-counts / lines)
    idf: Doubles = np.log((2 + lines) / (1 + documents))
    return idf


def contexts_at(weighted: WeightedTokens, places: Longs, shape: VectorShape) -> Floats:
    """(places, width). A token with no known token near it has a zero row."""
    contexts = np.empty((len(places), weighted.terms.shape[1]), np.float32)
    _write_contexts(weighted, places, np.searchsorted(weighted.offsets, places, side="right") - 1, contexts, shape)
    return contexts


@kernel
def _write_contexts(weighted: WeightedTokens, places: Longs, lines: Longs, out: Floats, shape: VectorShape) -> None:
    for index in range(len(places)):
        write_context(weighted, places[index], lines[index], out, index, shape)


@inlined
def write_context(weighted: WeightedTokens, place: int, line: int, out: Floats, index: int, shape: VectorShape) -> bool:
    """Put one token's context in out[index], and say whether it has one."""
    tokens, offsets, rows, terms, nearness = weighted
    width, stride = terms.shape[1], len(shape) * LANES
    start, stop = max(offsets[line], place - len(nearness)), min(offsets[line + 1], place + len(nearness) + 1)
    for column in range(0, width, stride):
        context = splat(0, shape)
        for other in range(np.uint64(start), np.uint64(stop)):
            if tokens[other] != tokens[place]:
                term = load(terms, rows[np.uint32(tokens[other])] * width + column, shape)
                context += splat(nearness[np.uint64(abs(np.int64(other) - place) - 1)], shape) * term
        store(out, index * width + column, context)
    length = np.sqrt(dot(out, index, out, index, shape))
    if length > 0:
        for at in range(index * width, (index + 1) * width, stride):
            store(out, at, load(out, at, shape) * splat(1 / length, shape))
    return bool(length > 0)


@inlined
def dot(a: Floats, a_row: int, b: Floats, b_row: int, shape: VectorShape) -> float:
    width, lanes = a.shape[1], splat(0, ONE_REGISTER)
    for column in range(0, width, len(shape) * LANES):
        lanes += dot_lanes(load(a, a_row * width + column, shape), load(b, b_row * width + column, shape))
    product: float = total(lanes)
    return product


@inlined
def add_row(out: Floats, out_row: int, factor: float, source: Floats, source_row: int, shape: VectorShape) -> None:
    width = out.shape[1]
    for column in range(0, width, len(shape) * LANES):
        step = splat(factor, shape) * load(source, source_row * width + column, shape)
        store(out, out_row * width + column, load(out, out_row * width + column, shape) + step)

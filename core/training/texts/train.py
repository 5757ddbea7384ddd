"""From documents, pairs or both to a version's keys, vectors and text model."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from core.arrays import Floats, Ids
from core.documents.model import TextModel
from core.documents.words import blocks_of
from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.limits import Limits, usable_cores
from core.params import Params, TwoTowerParams
from core.progress import Progress, Report, Tick, ignore
from core.search.scan import unit
from core.text.reader import Reader
from core.threads import thread_map
from core.training.memory import OVERHEAD
from core.training.texts.counting import Counted, Texts, count_words
from core.training.texts.held_out import cut_spans
from core.training.texts.pair_table import Pairs
from core.training.texts.pairs import HeldOutRanks, Learnt, blank_model, learn_pairs
from core.training.texts.starting import blended, choose_share, pretrained_part
from core.training.texts.topics import topic_model
from core.vocabulary import Keys

_TERM_NUMBERS = 1 << 26  # that the terms' rows may take by default
_HELD_OUT_DOCUMENTS = 2000
_SAMPLE_QUERIES = 2000
_FOR_PAIRS = {"epochs", "learning_rate", "temperature", "dropout", "negatives"}
_FOR_ALL_TEXTS = {"algorithm", "dim", "min_count", "max_vocab", "threads", "seed"}
_FOR_LABELS = 128  # dimensions
_PAIRS_SHARE = 0.15  # of the pretrained part, beside short random rows that will grow


@dataclass(frozen=True, eq=False)
class TextData:
    """What a text model is trained on."""

    keys: Keys
    documents: list[str]
    """Each key's text, or none at all."""
    texts: list[str]
    """The distinct texts of the pairs."""
    text_of: Ids
    key_of: Ids
    """For each pair, its place in `texts` and in `keys`."""


@dataclass(frozen=True, eq=False)
class TrainedTexts:
    embedding: Embedding
    losses: list[float]
    held_out: HeldOutRanks | None
    tally: dict[str, int]
    notices: list[str]


def train_texts(
    data: TextData,
    reader: Reader,
    given: Params,
    limits: Limits,
    start: Embedding | None = None,
    report: Report = ignore,
    live_dim: int | None = None,
) -> TrainedTexts:
    """`start` is a pretrained model. `live_dim` is kept unless it is far off, so that stored vectors survive."""

    def tick(stage: str) -> Tick:
        return lambda done: report(Progress(stage=stage, percent=100 * done))

    params = _resolve(given, data, start, limits, live_dim)
    most_terms = params.max_vocab or _TERM_NUMBERS // params.dim
    written = data.documents + data.texts
    counted = count_words(written, reader, most_terms, params.min_count, limits.max_job_memory, tick("counting"))
    _check_memory(data, counted, params, start, limits)
    documents = counted.texts.part(slice(len(data.documents)))
    random, learnt = np.random.default_rng(params.seed), None
    # BLAS sums in an order that depends on its number of threads.
    with threadpool_limits(1, "blas"):
        tick("training")(0)
        model, notices = _first_model(counted, documents, start, params, random)
        if data.texts:
            texts = counted.texts.part(slice(len(data.documents), None))
            pairs = Pairs(texts, documents, len(data.keys), data.text_of, data.key_of)
            learnt = learn_pairs(model, counted, pairs, params, given.epochs is None, tick("training"))
            model, params = learnt.model, params.model_copy(update={"epochs": learnt.epochs})
            if not learnt.terms_adapted:
                notices.append("Adapting the words to the pairs made held-out pairs worse, so only the keys learnt.")
        vectors = _key_vectors(model, documents, len(data.keys), learnt, params.threads, tick("encoding"))
        likely = data.texts[:: 1 + len(data.texts) // _SAMPLE_QUERIES]
        if len(data.keys) > _SAMPLE_QUERIES:  # a smaller version has no index
            samples = model.encode(likely or cut_spans(data.documents, _SAMPLE_QUERIES, random).spans).vectors
            model = replace(model, sample_queries=samples[samples.any(axis=1)])

    tally = {"words": len(counted.texts.words.rows), "terms": len(counted.lexicon.terms)}
    if blank := int(np.count_nonzero(~vectors.any(axis=1))):
        tally["keys_without_text"] = blank
        notices.append(f"{blank:,} of {len(vectors):,} keys have no word to be found by.")
    counts = np.bincount(data.key_of, minlength=len(data.keys)) if data.texts else None
    embedding = Embedding(data.keys, vectors, counts=counts, params=params, reader=reader, texts=model)
    return TrainedTexts(embedding, learnt.losses if learnt else [], learnt.held_out if learnt else None, tally, notices)


def _first_model(
    counted: Counted, documents: Texts, start: Embedding | None, params: TwoTowerParams, random: np.random.Generator
) -> tuple[TextModel, list[str]]:
    """The model before any pair is learnt, and any notices."""
    dim, written, has_documents = params.dim, counted.texts.written, len(documents.words.rows) > 0
    lent = min(start.dim, dim // 2 if has_documents else max(dim // 2, dim - _FOR_LABELS)) if start else 0
    part = start and pretrained_part(start, counted, written[:: 1 + len(written) // 2000], lent, dim)
    if not has_documents:
        model = blank_model(counted, dim - lent, dim)
        return blended(model, part, _PAIRS_SHARE) if part else model, []
    if not part:
        return topic_model(counted, documents.words, dim, dim, params.seed), []
    cut = cut_spans(documents.written, _HELD_OUT_DOCUMENTS, random)
    rests = counted.lexicon.numbering.read(cut.rests)
    trial = topic_model(counted, rests if len(rests.rows) else documents.words, dim - lent, dim, params.seed)
    share, notice = choose_share(trial, part, cut)
    del trial
    model = topic_model(counted, documents.words, dim - lent if share else dim, dim, params.seed)
    return blended(model, part, share), [notice]


def _key_vectors(
    model: TextModel, documents: Texts, keys: int, learnt: Learnt | None, threads: int, tick: Tick
) -> Floats:
    vectors = np.zeros((keys, model.rows.shape[1]), np.float32)
    if learnt:
        vectors[learnt.clicked] = learnt.key_rows

    def fill(_: int, block: slice) -> None:
        vectors[block] = unit(vectors[block] + model.compose(*documents.part(block)))

    if documents.written:
        thread_map(fill, list(blocks_of(documents.written)), min(threads, 16), tick)
    vectors[len(documents.written) :] = unit(vectors[len(documents.written) :])
    return vectors


def _resolve(
    given: Params, data: TextData, start: Embedding | None, limits: Limits, live_dim: int | None
) -> TwoTowerParams:
    chosen = given.model_dump(exclude_none=True)
    if stray := sorted(chosen.keys() - _FOR_ALL_TEXTS - (_FOR_PAIRS if data.texts else set())):
        what = "pairs" if data.texts else "documents alone, which are fitted in closed form"
        raise Invalid("invalid_request", f"params.{', '.join(stray)} does not apply to {what}. Leave it out.")
    if start and (start.texts or start.recommender):
        message = "The keys of `start_from` must be words or tokens. Name an import, or a model of word vectors."
        raise Invalid("invalid_request", message)
    keys = len(data.keys)
    if data.documents:  # the more dimensions, the better rare words are told apart
        dim = 1024 if keys <= 100_000 else 512 if keys <= 300_000 else 256
    else:
        dim = _FOR_LABELS if keys <= 1000 else 2 * _FOR_LABELS
    if start:  # pgvector indexes up to 2,000 dimensions
        dim = min(dim + (start.dim if keys <= 300_000 else min(start.dim, 128)), 2000)
    if live_dim and dim / 2 <= live_dim <= 2 * dim:
        dim = live_dim
    defaults = {
        "algorithm": "two-tower",
        "dim": min(dim, limits.max_dim),
        "min_count": 1,
        "max_vocab": None,
        "epochs": int(np.clip(2_000_000 // len(data.key_of), 2, 5)) if data.texts else 1,
        "learning_rate": 0.1,
        "temperature": 0.08,
        "dropout": 0.25,
        "negatives": 256,
        "threads": usable_cores(),
        "seed": 1,
    }
    params = TwoTowerParams.model_validate(defaults | chosen)
    if params.dim < 8:
        raise Invalid("invalid_request", "A model of texts needs a dim of at least 8. Raise it, or leave it out.")
    return params


def _check_memory(
    data: TextData, counted: Counted, params: TwoTowerParams, start: Embedding | None, limits: Limits
) -> None:
    # The keys' vectors stand twice while they are aligned, and the terms' rows up to five times while they are trained.
    rows = 2 * len(data.keys) + (5 if data.texts else 3) * len(counted.lexicon.terms)
    rows += 2 * min(len(start), 300_000) if start else 0
    needed, allowed = OVERHEAD + 4 * params.dim * rows + 16 * len(counted.texts.words.rows), int(limits.max_job_memory)
    if needed > allowed:
        message = (
            f"{len(data.keys):,} keys at dim {params.dim} need about {needed / 2**30:.2f} GiB, and a job may use "
            f"{allowed / 2**30:.2f} GiB. Lower params.dim, or raise EMBEDLOOM_MAX_JOB_MEMORY."
        )
        raise TooLarge("model_too_large", message, needed_bytes=needed, allowed_bytes=allowed)

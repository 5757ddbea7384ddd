"""One run of two-tower on events: from a corpus and a catalog to an embedding with a recommender."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from core.catalog_table import CatalogTable
from core.corpus import Corpus
from core.embedding import Embedding
from core.errors import Invalid
from core.limits import Limits, usable_cores
from core.params import MAX_THREADS, LineShape, Params, TwoTowerParams
from core.progress import Progress, Report, ignore
from core.retraining.matching import matching_rows
from core.search.scan import Mask
from core.training.cataloging import no_shared_key
from core.training.memory import OVERHEAD, too_large
from core.training.selection import Selection, select_keys
from core.training.train import Checkpoints, Trained
from core.training.two_tower import choice
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Features
from core.training.two_tower.first_rows import hashes_of
from core.training.two_tower.log import Log
from core.training.two_tower.recommender import Recommender
from core.training.two_tower.settings import Settings
from core.training.two_tower.solvers import SOLVERS
from core.training.two_tower.start import Start
from core.vocabulary import Keys

Rehearsed = Callable[[Embedding, Mask, Log, LineShape], None]
"""Is shown the model that has not seen the held-out events: with which of the corpus's events are of its keys, the
log that it learnt from, and what a line is taken to be."""

_SMALLEST_DIM = 4  # one dimension at least is reserved
_LEAST_CHOSEN_DIM = 32
_COPIES = 5  # of (keys, dim), once the solver has gone: answers and queries, both rotated, and the index


def train_recommender(
    corpus: Corpus,
    given: Params,
    limits: Limits,
    report: Report = ignore,
    base: Embedding | None = None,
    checkpoints: Checkpoints | None = None,
    *,
    catalog: CatalogTable | None = None,
    like: Embedding | None = None,
    rehearsed: Rehearsed | None = None,
) -> Trained:
    """Train from nothing, or further from `base`, for which `continuation.inherit` gives the params.

    `like` is the version that this one is to replace. Its solver and dim are kept, so that the two can be aligned.
    """
    report(Progress(stage="preparing"))
    if given.dim and given.dim < _SMALLEST_DIM:
        raise Invalid("invalid_request", f"Two-tower needs a params.dim of at least {_SMALLEST_DIM}.")
    if corpus.lines == len(corpus.tokens):
        message = (
            f"The log has {len(corpus.tokens):,} tokens on {corpus.lines:,} lines, and no pair to learn from: every "
            "line holds one token. Set reader.events.group to what related events share, such as the order."
        )
        raise Invalid("no_pairs", message, tokens=len(corpus.tokens), lines=corpus.lines)
    if catalog and not base and (matching_rows(corpus.vocabulary.keys, catalog.keys) < 0).all():
        raise no_shared_key(catalog)
    keys = select_keys(corpus.vocabulary, given, base, _described(catalog))
    log = Log.of(keys.rows[corpus.tokens], corpus.offsets, len(keys.kept), corpus.weights, corpus.times)
    log = replace(log, key_hashes=hashes_of(keys.kept.keys))
    features = _features(catalog, keys, base)
    _check_memory(log, features, given, limits.max_job_memory)

    def embedding_of(model: Recommender) -> Embedding:
        return Embedding(keys.kept.keys, model.answers, keys.kept.counts, keys.kept.documents, recommender=model)

    def show(model: Recommender, kept: Log, shape: LineShape) -> None:
        if rehearsed:
            rehearsed(embedding_of(model), (keys.rows >= 0)[corpus.tokens], kept, shape)

    is_alike = like and np.mean(matching_rows(like.keys, keys.kept.keys) >= 0) > 0.5
    fitted = choice.fit(
        log,
        features,
        {"threads": min(usable_cores(), MAX_THREADS), "seed": 1} | _as_settings(given.model_dump()),
        _start(base, keys),
        report,
        rehearsed=show,
        like=_settings_of(like) if is_alike else None,
        memory=limits.max_job_memory - OVERHEAD,
        checkpoints=checkpoints,
    )
    chosen = vars(fitted.settings) | {"half_life": fitted.settings.half_life or 0}
    params = TwoTowerParams(
        algorithm="two-tower",
        min_count=given.min_count or 1,
        max_vocab=given.max_vocab,
        **{name: value for name, value in chosen.items() if name in TwoTowerParams.model_fields},
    )
    embedding = replace(
        embedding_of(fitted.model),
        lines=corpus.lines + (base.lines or 0 if base else 0),
        rare=keys.rare,
        params=params,
        reader=corpus.reader,
        phrases=corpus.phrases,
    )
    tally = corpus.tally | keys.dropped(corpus.vocabulary)
    return Trained(embedding, fitted.losses, tally, corpus.notices, corpus.layouts)


def _check_memory(log: Log, features: Features | None, given: Params, allowed: int) -> None:
    """Raises unless some solver fits. Within that bound, the choice of settings keeps to what does."""
    described = len(features.names) if features else 0

    def needed(size: int, dim: int) -> int:
        solving = (
            solver.memory_needed(size, len(log), described, Settings(name, "sequence", dim, epochs=1))
            for name, solver in SOLVERS.items()
            if given.solver in (None, name)
        )
        return OVERHEAD + max(min(solving), _COPIES * 4 * size * dim)

    if needed(log.items, dim := given.dim or _LEAST_CHOSEN_DIM) > allowed:
        raise too_large(needed, log.items, dim, allowed)


def _start(base: Embedding | None, keys: Selection) -> Start | None:
    if base and base.recommender and (settings := _settings_of(base)):
        return Start(base.recommender, settings, keys.base_rows)
    return None


def _settings_of(embedding: Embedding | None) -> Settings | None:
    if embedding and embedding.recommender and embedding.params:
        return Settings(**_as_settings(embedding.params.model_dump()))
    return None


def _as_settings(params: dict[str, Any]) -> dict[str, Any]:
    return {field.name: params[field.name] for field in fields(Settings) if params.get(field.name) is not None}


def _described(catalog: CatalogTable | None) -> Keys | None:
    """The keys that can have a vector without an event."""
    if catalog is None or not catalog.features:
        return None
    return catalog.keys.take(np.flatnonzero([bool(catalog.cells(row)) for row in range(len(catalog))]))


def _features(catalog: CatalogTable | None, keys: Selection, base: Embedding | None) -> Features | None:
    """Those of the catalog. A continuation that is given none keeps its parent's, of which new keys have none."""
    if catalog is not None:
        rows = catalog.keys.rows_of(keys.kept.keys).tolist()
        return Features.of([catalog.cells(row) for row in rows]) if catalog.features else None
    if not (base and base.recommender and (old := base.recommender.features)):
        return None
    places = np.full(len(keys.kept), len(base))
    places[keys.base_rows] = np.arange(len(base))
    return replace(old, items=Bags.joined([old.items, Bags.of_lists([[]])]).take(places))

"""One run of two-tower on events: from a corpus and a catalog to an embedding with a recommender."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from core.catalog_table import CatalogTable
from core.corpus import Corpus
from core.embedding import Embedding
from core.limits import Limits, usable_cores
from core.params import MAX_THREADS, Params, TwoTowerParams
from core.progress import Progress, Report, ignore
from core.training.selection import Selection, select_keys
from core.training.train import Trained
from core.training.two_tower import choice
from core.training.two_tower.bags import Bags
from core.training.two_tower.features import Features
from core.training.two_tower.log import Log
from core.training.two_tower.settings import Settings
from core.training.two_tower.start import Start
from core.vocabulary import Keys


def train_recommender(
    corpus: Corpus,
    given: Params,
    limits: Limits,
    report: Report = ignore,
    base: Embedding | None = None,
    catalog: CatalogTable | None = None,
) -> Trained:
    """Train from nothing, or further from `base`, for which `continuation.inherit` gives the params."""
    report(Progress(stage="preparing"))
    keys = select_keys(corpus.vocabulary, given, base, _described(catalog))
    log = Log.of(keys.rows[corpus.tokens], corpus.offsets, len(keys.kept), corpus.weights, corpus.times)
    features = _features(catalog, keys, base)
    start = None
    if base:
        assert base.recommender and base.params
        start = Start(base.recommender, Settings(**_as_settings(base.params.model_dump())), keys.base_rows)
    settings = {"threads": min(usable_cores(), MAX_THREADS), "seed": 1} | _as_settings(given.model_dump())
    fitted = choice.fit(log, features, settings, start, report)
    chosen = vars(fitted.settings) | {"half_life": fitted.settings.half_life or 0}
    embedding = Embedding(
        keys=keys.kept.keys,
        vectors=fitted.model.answers,
        counts=keys.kept.counts,
        documents=keys.kept.documents,
        lines=corpus.lines + (base.lines or 0 if base else 0),
        rare=keys.rare,
        params=TwoTowerParams(
            algorithm="two-tower",
            min_count=given.min_count or 1,
            max_vocab=given.max_vocab,
            **{name: value for name, value in chosen.items() if name in TwoTowerParams.model_fields},
        ),
        reader=corpus.reader,
        phrases=corpus.phrases,
        recommender=fitted.model,
    )
    tally = corpus.tally | keys.dropped(corpus.vocabulary)
    return Trained(embedding, fitted.losses, tally, corpus.notices, corpus.layouts)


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

"""Joining a catalog to a trained model's keys."""

from dataclasses import replace

import numpy as np

from core.catalog import Catalog
from core.catalog_table import CatalogTable
from core.embedding import Embedding
from core.errors import Invalid
from core.training.train import Trained

_MANY_UNDESCRIBED = 0.2  # of the tokens


def with_catalog(trained: Trained, table: CatalogTable, uploaded_at: float) -> Trained:
    """The model with the table's attributes, and with what became of the table."""
    embedding, notices = trained.embedding, [*trained.notices, *table.notices]
    rows = table.keys.rows_of(embedding.keys)
    for place in np.flatnonzero(embedding.keys.rows_of(table.keys) < 0).tolist():  # `King` stands for `king`
        if (row := embedding.row(table.keys[place])) is not None and rows[row] < 0:
            rows[row] = place
    if (counts := embedding.counts) is not None and counts.any():
        if (missing := counts[rows < 0].sum() / counts.sum()) == 1:
            raise no_shared_key(table)
        if missing > _MANY_UNDESCRIBED and embedding.recommender:
            notices.append(f"{missing:.0%} of the events are of items that the catalog lacks.")
    learnt_from = list(table.features) if embedding.params and embedding.params.algorithm == "two-tower" else []
    return replace(
        trained,
        embedding=replace(embedding, catalog=table.kept(rows, learnt_from, uploaded_at)),
        tally=trained.tally | table.tally,
        notices=notices,
        layouts=[*trained.layouts, table.layout | {"catalog": True}],
    )


def no_shared_key(table: CatalogTable) -> Invalid:
    message = (
        f"No key in the catalog's column {table.layout['key']!r} occurs in the datasets. "
        "Set catalog.key to the column that holds the same ids."
    )
    return Invalid("catalog_mismatch", message)


def with_catalog_of(trained: Trained, base: Embedding) -> Trained:
    """A continuation with its parent's attributes."""
    if (old := base.catalog) is None:
        return trained
    records = [b"{}" if row < 0 else old.json(row) for row in base.keys.rows_of(trained.embedding.keys).tolist()]
    catalog = Catalog.of(old.features, old.columns, records, old.uploaded_at)
    return replace(trained, embedding=replace(trained.embedding, catalog=catalog))

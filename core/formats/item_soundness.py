"""Checks on a recommender and a catalog that came from outside."""

from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np
import orjson
from pydantic import TypeAdapter

from core.catalog import Catalog
from core.embedding import Embedding
from core.formats.array_checks import check_array, check_offsets, rebuilt, require
from core.params import TwoTowerParams
from core.search.attributes import MOST_ATTRIBUTES, AttributeText, Value
from core.training.two_tower.features import Features
from core.training.two_tower.log import LONGEST_HISTORY
from core.training.two_tower.recommender import Recommender

_RECORD: TypeAdapter[Any] = TypeAdapter(dict[AttributeText, Value])
_REPEAT_SIGNS = 7
_LARGEST = 1e12  # sums and squares of such numbers do not overflow


def checked_recommender(model: Recommender, embedding: Embedding) -> Recommender:
    """The same, with its table of features built anew."""
    params, (size, dim), popularity = embedding.params, embedding.vectors.shape, model.popularity
    if not (isinstance(params, TwoTowerParams) and params.dim == dim and params.solver and params.shape):
        raise ValueError("the recommender contradicts params")
    require(model.answers is embedding.vectors, "the recommender's answers are not the vectors")
    require(embedding.counts is not None and embedding.weights is None, "a recommender needs counts, and no weights")
    require((model.variances is None) == (params.solver == "softmax"), "recommender.variances contradicts params")
    require((model.features is None) == (model.feature_rows is None), "the recommender has features without rows")
    features = model.features and _checked_features(model.features, size)
    shapes = {
        "answers": (size, dim),
        "queries": (size, dim),
        "position_weights": (len(model.position_weights),),
        "reserved": (len(model.reserved), dim),
        "prior": (dim,),
        "feature_rows": (len(features.names) if features else 0, dim),
        "repeats": (_REPEAT_SIGNS,),
        "variances": (size,),
    }
    for name, array in vars(model).items():
        if isinstance(array, np.ndarray):
            require(name in shapes, f"recommender.{name} is unknown")
            check_array(f"recommender.{name}", array, "float32", shapes[name])
            require(-_LARGEST < array.min(initial=0) <= array.max(initial=0) < _LARGEST, f"recommender.{name} is huge")
    require(0 <= (model.temperature or 0) <= 10, "recommender.temperature is out of range")
    weights, reserved = model.position_weights, model.reserved
    require(0 < len(weights) <= LONGEST_HISTORY and weights.min() >= 0, "recommender.position_weights is out of range")
    require(0 < len(reserved) < dim, "recommender.reserved has the wrong number of rows")
    require(np.allclose(reserved @ reserved.T, np.eye(len(reserved)), atol=0.01), "reserved is not orthonormal")
    for counts in popularity.counts, popularity.recent:
        check_array("recommender.popularity", counts, "float64", (size,))
        require(counts.min() >= 0 and 0 < counts.max() < _LARGEST, "recommender.popularity is out of range")
    require(isfinite(popularity.until or 0) and 0 <= popularity.span < np.inf, "the log's times are out of range")
    return replace(model, features=features)


def _checked_features(features: Features, size: int) -> Features:
    names, items = rebuilt(features.names, "recommender.features.names"), features.items
    check_array("recommender.features.idf", features.idf, "float32", (len(names),))
    check_array("recommender.features.items.rows", items.rows, "int32", (len(items.rows),))
    check_array("recommender.features.items.weights", items.weights, "float32", items.rows.shape)
    check_offsets("recommender.features.items", items.offsets, len(items.rows))
    require(items.size == size, "recommender.features.items has the wrong length")
    require(bool(((items.rows >= 0) & (items.rows < len(names))).all()), "an item has a feature that does not exist")
    require(bool(((features.idf > 0) & (features.idf < 100)).all()), "recommender.features.idf is out of range")
    require(bool(((items.weights >= 0) & (items.weights < 2)).all()), "a feature's weight is out of range")
    return replace(features, names=names)


def check_catalog(catalog: Catalog, size: int) -> None:
    check_array("catalog.text", catalog.text, "uint8", (len(catalog.text),))
    check_offsets("catalog", catalog.offsets, len(catalog.text))
    require(len(catalog.offsets) == size + 1, "the catalog has the wrong length")
    require(isfinite(catalog.uploaded_at), "catalog.uploaded_at is no time")
    require(max(len(catalog.columns), len(catalog.features)) <= MOST_ATTRIBUTES, "the catalog has too many columns")
    require(bool((catalog.text[catalog.offsets[1:] - 1] == ord(",")).all()), "the catalog's rows are not separated")
    columns = set(catalog.columns)
    for row in range(size):
        record = _RECORD.validate_python(orjson.loads(catalog.json(row)), strict=True)
        require(record.keys() <= columns, "a row of the catalog has an unknown column")

from dataclasses import is_dataclass
from typing import get_args, get_type_hints

import numpy as np

from core.arrays import Axes, declared_arrays
from core.embedding import Embedding
from core.vocabulary import Keys


def array_fields(kind):
    """Each array field's name, and whether it has Axes. An import's tables of keys are built anew, and need none."""
    full = get_type_hints(kind, include_extras=True)
    for name, hint in get_type_hints(kind).items():
        if "ndarray" in repr(hint).lower():
            yield f"{kind.__name__}.{name}", any(isinstance(extra, Axes) for extra in get_args(full[name]))
        for part in (hint, *get_args(hint)):
            if is_dataclass(part) and part is not Keys:
                yield from array_fields(part)


def test_every_stored_array_states_its_shape_and_so_is_checked_on_import():
    fields = dict(array_fields(Embedding))
    assert "ContextSpace.whitening" in fields
    # core/formats/item_soundness.py checks these by name, and passages are never imported.
    checked_apart = ("Recommender.", "Popularity.", "Features.", "Catalog.", "Passages.")
    assert [name for name, declared in fields.items() if not (declared or name.startswith(checked_apart))] == []


def test_an_array_comes_with_the_type_and_axes_of_its_field():
    embedding = Embedding(Keys.of("ab"), np.zeros((2, 3)), np.zeros(2))
    found = [(name, dtype, axes) for name, _, dtype, axes in declared_arrays(embedding)]
    assert found == [("vectors", "float32", ("keys", "dim")), ("counts", "int64", ("keys",))]

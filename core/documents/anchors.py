"""What two text models have in common, to align one to the other.

Their keys alone would not do: 77 labels, or 500 documents, leave most of a rotation of 1,024 dimensions open, and the
vectors that callers have stored for their own texts would be lost.
"""

import numpy as np

from core.arrays import Floats
from core.documents.model import TextModel
from core.search.scan import unit

_MOST_TERMS = 8000


def shared_directions(new: TextModel, old: TextModel) -> tuple[Floats, Floats]:
    """Two (n, dim) arrays, whose rows mean the same in each model: the commonest terms, and the untrained axes."""
    terms = new.lexicon.terms
    old_rows = old.lexicon.terms.rows_of(terms[row] for row in range(min(len(terms), _MOST_TERMS)))
    shared = np.flatnonzero(old_rows >= 0)
    axes = min(len(new.unlisted_axes), len(old.unlisted_axes))
    parts = [(new.rows[shared], old.rows[old_rows[shared]]), (new.unlisted_axes[:axes], old.unlisted_axes[:axes])]
    if new.pretrained and old.pretrained and len(new.pretrained.projection) == len(old.pretrained.projection):
        parts.append((new.pretrained.projection, old.pretrained.projection))
    new_parts, old_parts = zip(*parts, strict=True)
    return unit(np.concatenate(new_parts)), unit(np.concatenate(old_parts))

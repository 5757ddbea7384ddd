"""Terms that stand near each other, which tell `card not working` from `not my card`."""

import numpy as np

from core.arrays import Ids, Longs
from core.documents.lexicon import UNLISTED
from core.training.two_tower.bags import Bags

_WINDOW = 8
_FIRST_TERMS = 48  # of a text; queries and messages are short, and a long document would have thousands of pairs
ADJACENT = 1 << 62


def term_pairs(texts: Bags) -> tuple[Ids, Longs]:
    """The text and the code of each pair.

    Two terms within the window are smaller << 31 | greater. Adjacent ones are also ADJACENT | first << 31 | second.
    """
    texts = texts.where(texts.rows < UNLISTED)
    owners = texts.owners
    early = np.arange(len(owners)) - texts.offsets[owners] < _FIRST_TERMS
    owners, terms = owners[early], texts.rows[early].astype(np.int64)
    later = np.arange(len(terms))[:, None] + np.arange(1, _WINDOW + 1)
    places, gaps = np.nonzero(np.append(owners, -1).take(later, mode="clip") == owners[:, None])
    first, second, adjacent = terms[places], terms[places + gaps + 1], gaps == 0
    near = np.minimum(first, second) << 31 | np.maximum(first, second)
    in_order = ADJACENT | first[adjacent] << 31 | second[adjacent]
    return owners[np.concatenate([places, places[adjacent]])], np.concatenate([near, in_order])

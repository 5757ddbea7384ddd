"""Forms of one word, in any language that marks them at the end: `card` and `cards`, `viscous` and `viscosity`.

Two words with one stem must also be used alike, which parts `universe` from `university` (Xu and Croft 1998).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from core.synonyms.kinds import endings
from core.synonyms.lexicon import Lexicon
from core.synonyms.pairs import Candidate

_LARGEST_FAMILY = 150  # of words with the same first letters; the rarest are left out
_LEAST_LIKENESS, _HELPFUL_LIKENESS = 0.15, 0.25
_REGULAR_BONUS = 0.1
_REGULAR_STEMS = 10
_HIGHEST_SCORE = 0.5  # they seldom need a reviewer, so they follow the best of the other kinds


def inflections(lexicon: Lexicon) -> Iterator[Candidate]:
    terms = lexicon.terms
    found = [(a, b, rest) for a, b in _same_start(lexicon) if (rest := endings(terms[a], terms[b]))]
    stems = Counter(frozenset(rest) for _, _, rest in found)
    a, b = (np.array([pair[side] for pair in found], np.int64) for side in (0, 1))
    likeness = (lexicon.cosines(a, b) + lexicon.topic_cosines(a, b)) / 2
    for (first, second, rest), alike in zip(found, likeness.tolist(), strict=True):
        alike += _REGULAR_BONUS * (stems[frozenset(rest)] >= _REGULAR_STEMS)
        if alike >= _LEAST_LIKENESS:
            score = _HIGHEST_SCORE * min(1, alike)
            yield Candidate(terms[first], terms[second], "inflection", score, helps=alike >= _HELPFUL_LIKENESS)


def _same_start(lexicon: Lexicon) -> Iterator[tuple[int, int]]:
    """Pairs of rows of words that share four letters, or the whole of a word of three."""
    families: dict[str, list[int]] = defaultdict(list)
    for row in np.flatnonzero(lexicon.usable[: lexicon.common]).tolist():
        if lexicon.terms[row].isalpha():
            families[lexicon.terms[row][:4]].append(row)
    for start, family in families.items():
        yield from combinations(family[:_LARGEST_FAMILY], 2)
        for short in families.get(start[:3], []) if len(start) == 4 else []:
            yield from ((min(short, row), max(short, row)) for row in family[:_LARGEST_FAMILY])

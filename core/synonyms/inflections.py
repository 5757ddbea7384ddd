"""Forms of one word, in any language that marks them at the end: `card` and `cards`, `viscous` and `viscosity`.

Two words with one stem must be used alike, which parts `universe` from `university` (Xu and Croft 1998). And other
stems must take their endings too, unless their own is long, which parts `concept` from `concurrent`.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from core.synonyms.kinds import endings
from core.synonyms.lexicon import Lexicon
from core.synonyms.pairs import Candidate

_LARGEST_FAMILY = 150  # of words with the same first letters; the rarest are left out
_LEAST_LIKENESS, _HELPFUL_LIKENESS = 0.1, 0.17
_IRREGULAR_PENALTY = 0.08  # on the likeness of words whose endings are rare, and thrice that if their stem is short
_LONG_STEM, _LONG_STEM_SHARE = 5, 0.55  # letters, and of the longer word
_WORDS_PER_STEM = 4000  # a larger vocabulary has more endings that recur by chance
HIGHEST_SCORE = 0.5  # they seldom need a reviewer, so they follow the best of the other kinds


def inflections(lexicon: Lexicon) -> Iterator[Candidate]:
    terms = lexicon.terms
    found = [(a, b, rests) for a, b in _same_start(lexicon) if (rests := endings(terms[a], terms[b]))]
    stems: dict[str, set[str]] = defaultdict(set)
    for a, _, rests in found:
        for ending in rests:
            stems[ending].add(terms[a].removesuffix(rests[0]))
    enough_stems = 3 + lexicon.common // _WORDS_PER_STEM
    firsts, seconds = (np.array([pair[side] for pair in found], np.int64) for side in (0, 1))
    likeness = (lexicon.cosines(firsts, seconds) + lexicon.topic_cosines(firsts, seconds)) / 2
    for (a, b, rests), alike in zip(found, likeness.tolist(), strict=True):
        regular = all(len(stems[ending]) >= enough_stems for ending in rests)
        stem = len(terms[a]) - len(rests[0])
        is_plausible = regular or stem >= max(_LONG_STEM, _LONG_STEM_SHARE * max(len(terms[a]), len(terms[b])))
        alike -= _IRREGULAR_PENALTY * (0 if regular else 1 if is_plausible else 3)
        if alike >= _LEAST_LIKENESS:
            helps = is_plausible and alike >= _HELPFUL_LIKENESS
            yield Candidate(terms[a], terms[b], "inflection", HIGHEST_SCORE * min(1, alike), helps=helps)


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

"""Words that stand in for each other. Cosine alone puts opposites and siblings first, so four more things count.

log odds = 6 (cosine − crowd(a) − crowd(b)) + log(sides) − 0.8 log(contrast(a, b)) − 0.2 (rivalry(a) + rivalry(b))

crowd     the cosine of a word's 20th neighbour. Months and countries come in crowds; synonyms in twos and threes.
sides     how alike the words directly before them are, plus the same for the words directly after.
contrast  how often the two stand two or three words apart, as in `hot and cold`. Synonyms seldom do.
rivalry   the greatest log contrast of a word with its three nearest neighbours: it is one that has an opposite.

A model of pairs adds 4 (keys − 0.5), where keys is the cosine between what the texts with each word led to.
"""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Prefix

from core.arrays import Doubles, Floats, Longs
from core.search.scan import nearest
from core.synonyms.kinds import differ_by_prefix, kind_by_spelling
from core.synonyms.lexicon import Lexicon
from core.synonyms.pairs import Candidate, Kind

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBORS, _CROWD, _RIVALS = 10, 20, 3
_MARGIN_WEIGHT, _CONTRAST_WEIGHT, _RIVALRY_WEIGHT = 6, 0.8, 0.2
_SPELLING_BONUS = 2.5
_SAME_KEYS_WEIGHT = 4
_SAME_KEYS, _HELPFUL_SCORE = 0.7, 0.5  # what a pair needs to be exported unreviewed, in a model of pairs
_EVEN_ODDS, _EVEN_ODDS_WITHOUT_USAGE = 4.3, 1.5
_FEWEST_USES = 5
_SHORTLIST, _MOST_PAIRS = 40_000, 10_000
_LEAST_SCORE = 0.02
_MOST_ADJACENT = 0.05  # of the rarer word's uses; above it the two are a phrase, like `wind tunnel`
_BLOCK_PAIRS = 2048


def related(lexicon: Lexicon) -> list[Candidate]:
    """Pairs of near neighbours. Their spelling may show them to be of another kind than `related`."""
    a, b, odds = _log_odds(lexicon)
    same_keys = (lexicon.topic_cosines(a, b) >= _SAME_KEYS) & bool(lexicon.usage and lexicon.usage.from_pairs)
    terms, words, found = lexicon.terms, set(lexicon.terms[: lexicon.common]), []
    for at in np.argsort(-odds, kind="stable")[:_MOST_PAIRS].tolist():
        one, other = terms[a[at]], terms[b[at]]
        if differ_by_prefix(one, other) or _share_a_word(one, other):
            continue
        kind = _kind(one, other, words)
        if kind == "abbreviation":
            one, other = sorted((one, other), key=len)
        score = float(1 / (1 + np.exp(-odds[at] - _SPELLING_BONUS * (kind in ("variant", "abbreviation")))))
        if score >= _LEAST_SCORE:
            found.append(Candidate(one, other, kind, score, helps=bool(same_keys[at]) and score >= _HELPFUL_SCORE))
    # An edit that recurs is a rule of spelling, as in `colour` and `flavour`; `reverted` and `reversed` are two words.
    respelt = {
        one: _edit(one) for one in found if one.kind == "variant" and one.score >= 0.5 and (one.a + one.b).isalpha()
    }
    edits = Counter(respelt.values())
    return [one._replace(helps=True) if one in respelt and edits[respelt[one]] > 1 else one for one in found]


def _kind(a: str, b: str, words: set[str]) -> Kind:
    """Between near neighbours, even a stem as short as that of `use` and `using` counts."""
    kind, (short, long), stem = kind_by_spelling(a, b), sorted((a, b), key=len), Prefix.similarity(a, b)
    if kind == "abbreviation":
        return "related" if long.startswith(short) and long[stem:] in words else kind  # `viewpoint` is a compound
    is_form = (stem == 3 and len(short) <= 6) or (stem >= max(2, len(short) - 1) and len(long) >= len(short) + 2)
    return "inflection" if kind == "related" and is_form else kind


def _edit(pair: Candidate) -> frozenset[str]:
    """The two letters of each word from where they part."""
    start = Prefix.similarity(pair.a, pair.b)
    return frozenset(word[start : start + 2] for word in (pair.a, pair.b))


def _log_odds(lexicon: Lexicon) -> tuple[Longs, Longs, Doubles]:
    """The rows of some pairs, with the more frequent word first, and how likely each is to be of synonyms."""
    vectors, counts = lexicon.vectors, lexicon.counts[: lexicon.common]
    known = np.flatnonzero(vectors.any(axis=1) & ((counts >= _FEWEST_USES) | (not lexicon.usage)))
    if len(known) < 2:
        return known[:0], known[:0], np.empty(0)
    depth = min(_CROWD, max(1, len(known) // 3))
    hits = nearest(vectors[known], vectors[known], depth, np.arange(len(known))[:, None])
    neighbors, crowd = known[hits.rows], np.zeros(lexicon.common)
    crowd[known] = hits.scores[:, -1] if depth > _RIVALS else 0
    a, b = _distinct_pairs(known, neighbors[:, :_NEIGHBORS], lexicon)
    odds = _MARGIN_WEIGHT * (lexicon.cosines(a, b) - crowd[a] - crowd[b])
    if not (lexicon.usage and len(a)):
        return a, b, odds - _EVEN_ODDS_WITHOUT_USAGE
    odds -= _opposition(lexicon, known, neighbors[:, :_RIVALS], a, b)
    if lexicon.usage.from_pairs:
        odds += _SAME_KEYS_WEIGHT * (lexicon.topic_cosines(a, b) - 0.5)
    after = lexicon.following[0]
    odds[after[a, b] + after[b, a] > _MOST_ADJACENT * counts[b] + 1] = -100
    best = np.sort(np.argsort(-odds)[:_SHORTLIST])
    a, b = a[best], b[best]
    sides = _context_cosines(after, a, b) + _context_cosines(after.T.tocsr(), a, b)
    return a, b, odds[best] + np.log(sides + 0.02) - _EVEN_ODDS


def _share_a_word(a: str, b: str) -> bool:
    """As `shock` or `waves` does with `shock-wave`. A search for one finds the other already."""
    first, second = ({word[:3] for word in term.replace("-", " ").split()} for term in (a, b))
    return len(first) + len(second) > 2 and not first.isdisjoint(second)


def _distinct_pairs(rows: Longs, neighbors: Longs, lexicon: Lexicon) -> tuple[Longs, Longs]:
    """Of usable words, with the more frequent one first."""
    codes = np.minimum(rows[:, None], neighbors) * lexicon.common + np.maximum(rows[:, None], neighbors)
    a, b = np.divmod(np.unique(codes), lexicon.common)
    usable = lexicon.usable[a] & lexicon.usable[b]
    return a[usable], b[usable]


def _opposition(lexicon: Lexicon, rows: Longs, rivals: Longs, a: Longs, b: Longs) -> Doubles:
    """The terms for contrast and rivalry."""

    def log_contrast(one: Longs, other: Longs) -> Doubles:
        mean_count = np.sqrt(lexicon.counts[one].astype(np.float64) * lexicon.counts[other])
        apart = sum(counts[one, other] + counts[other, one] for counts in lexicon.following[1:])
        return np.asarray(np.log((apart + 0.5) / mean_count + 0.001))

    rivalry = np.zeros(lexicon.common)
    rivalry[rows] = log_contrast(rows.repeat(rivals.shape[1]), rivals.ravel()).reshape(rivals.shape).max(axis=1)
    return _CONTRAST_WEIGHT * log_contrast(a, b) + _RIVALRY_WEIGHT * (rivalry[a] + rivalry[b])


def _context_cosines(counts: "csr_array", a: Longs, b: Longs) -> Floats:
    """Between rows of the positive PMI of `counts`, with the contexts' counts to the power 0.75 (Levy et al. 2015)."""
    weights, sizes = counts.copy(), np.diff(counts.indptr)
    contexts = counts.sum(axis=0) ** 0.75
    expected = np.repeat(counts.sum(axis=1), sizes) * contexts[counts.indices] / contexts.sum()
    weights.data = np.log(np.maximum(1, counts.data / np.maximum(expected, 1e-30)))
    weights.data /= np.repeat(np.sqrt((weights * weights).sum(axis=1)) + 1e-9, sizes)
    weights.eliminate_zeros()
    blocks = (slice(at, at + _BLOCK_PAIRS) for at in range(0, len(a), _BLOCK_PAIRS))
    return np.concatenate([(weights[a[block]] * weights[b[block]]).sum(axis=1) for block in blocks])

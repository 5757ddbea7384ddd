"""Rare words that are one edit from a far more frequent word, and stand where that word would."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rapidfuzz.distance import OSA, Prefix

from core.arrays import Doubles, Longs
from core.synonyms.lexicon import Lexicon
from core.synonyms.pairs import Candidate

_LETTERS = 5, 40  # of the right word. Nearly any shorter string is one edit from some other word.
_RATIO = 10  # how many times as frequent the right word is, at least
_RARE = 5
_LEAST_COSINE = 0.4  # where the wrong word has a vector
_BEST_FIT = 1.5
_REGULAR_ENDING = 3  # pairs of words that differ by it
_LEAST_SCORE, _HELPFUL_SCORE = 0.3, 0.7


def misspellings(lexicon: Lexicon) -> Iterator[Candidate]:
    """Each wrong word with its likeliest correction."""
    terms, counts = lexicon.terms, lexicon.counts
    wrong, right = np.array(list(_one_edit_apart(lexicon)), np.int64).reshape(-1, 2).T.copy()
    if not len(wrong):
        return
    odds = _spelling_odds(lexicon, wrong, right) + np.minimum(_context_fit(lexicon, wrong, right), _BEST_FIT)
    frequent = np.flatnonzero((wrong < lexicon.common) & (counts[wrong] >= _RARE))
    learnt = frequent[lexicon.vectors[wrong[frequent]].any(axis=1)]
    odds[learnt] += 6 * np.minimum(0, lexicon.cosines(wrong[learnt], right[learnt]) - _LEAST_COSINE)
    scores, corrected = 1 / (1 + np.exp(-odds)), set()
    for at in np.argsort(-scores, kind="stable").tolist():
        if scores[at] >= _LEAST_SCORE and wrong[at] not in corrected:
            corrected.add(wrong[at])
            score = float(scores[at])
            yield Candidate(terms[wrong[at]], terms[right[at]], "misspelling", score, True, score >= _HELPFUL_SCORE)


def _one_edit_apart(lexicon: Lexicon) -> Iterator[tuple[int, int]]:
    """The rows of a word, and of a far more frequent one. Less at most one letter each, they are the same string."""
    terms, counts = lexicon.terms, lexicon.counts.tolist()
    words = [row for row in np.flatnonzero(lexicon.usable).tolist() if terms[row].isalpha() and counts[row]]
    frequent: dict[str, list[int]] = defaultdict(list)
    for row in words:
        if row < lexicon.common and counts[row] >= _RATIO and _LETTERS[0] <= len(terms[row]) <= _LETTERS[1]:
            for form in _less_a_letter(terms[row]):
                frequent[form].append(row)
    for row in words:
        if _LETTERS[0] - 1 <= len(terms[row]) <= _LETTERS[1] + 1:
            for other in sorted({other for form in _less_a_letter(terms[row]) for other in frequent.get(form, ())}):
                if counts[other] >= _RATIO * counts[row] and OSA.distance(terms[row], terms[other]) == 1:
                    yield row, other


def _less_a_letter(word: str) -> list[str]:
    return [word[:at] + word[at + 1 :] for at in range(len(word) + 1)]


def _spelling_odds(lexicon: Lexicon, wrong: Longs, right: Longs) -> Doubles:
    """The log odds that each edit is a slip, and does not make another word."""
    counts = dict(zip(lexicon.terms, lexicon.counts.tolist(), strict=True))
    pairs = [(lexicon.terms[a], lexicon.terms[b]) for a, b in zip(wrong.tolist(), right.tolist(), strict=True)]

    def rests(a: str, b: str) -> frozenset[str]:
        return frozenset(word[Prefix.similarity(a, b) :] for word in (a, b))

    endings = Counter(rests(a, b) for a, b in pairs if a[-1] != b[-1])

    def odds(a: str, b: str) -> float:
        by_length = 0.6 * (min(len(b), 10) - 7)
        if sorted(a) == sorted(b) or _undoubled(a) == _undoubled(b):
            by_length += 1.5  # two letters swapped, or one doubled
        elif a[0] != b[0] or a[-1] != b[-1]:
            by_length -= 2.5
        elif len(a) == len(b):
            by_length -= 1.5
        # `railed` has a stem of its own, which `raised` lacks. And an ending that recurs is grammar.
        stems = (a[:end] for end in range(max(4, Prefix.similarity(a, b) + 1), len(a)))
        has_stem = any(counts.get(stem, 0) > counts[a] for stem in stems)
        return by_length - 4 * has_stem - 6 * (endings[rests(a, b)] >= _REGULAR_ENDING and a[-1] != b[-1])

    return np.asarray(np.array([odds(a, b) for a, b in pairs]) - 0.5 * np.log(lexicon.counts[wrong]))


def _undoubled(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word)]


def _context_fit(lexicon: Lexicon, wrong: Longs, right: Longs) -> Doubles:
    """Σ log P(neighbour | right word) / P(neighbour), over the words beside the wrong one. 0 if none is known."""
    if not lexicon.usage:
        return np.zeros(len(wrong))
    counts, after, fit = lexicon.counts, lexicon.following[0], np.zeros(len(wrong))
    total = counts[: lexicon.common].sum()
    for use in lexicon.usage.sides[wrong].transpose(1, 2, 0):
        for is_after, neighbors in enumerate(use):
            if len(at := np.flatnonzero(neighbors < lexicon.common)):
                words, beside = right[at], neighbors[at]
                seen = after[words, beside] if is_after else after[beside, words]
                expected = counts[words] / total * counts[beside]
                fit[at] += np.clip(np.log((seen + 0.1) / (expected + 0.3)), -1.5, 1.5)
    return fit

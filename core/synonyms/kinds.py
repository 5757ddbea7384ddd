"""What the spelling of two terms says of how they are related."""

import re
import unicodedata

from rapidfuzz.distance import OSA, LCSseq, Postfix, Prefix

from core.synonyms.pairs import Kind, folded

_MARKS = re.compile(r"[\s\-_.'’\u0300-\u036f]")


def squashed(term: str) -> str:
    """Without spaces, hyphens, dots, apostrophes and accents."""
    return term if term.isascii() and term.isalpha() else _MARKS.sub("", unicodedata.normalize("NFD", term))


def endings(a: str, b: str) -> tuple[str, str] | None:
    """What is left of two words after the stem that they share, if that is most of each."""
    stem = Prefix.similarity(a, b)
    if stem < max(3, min(4, len(a), len(b))) or 2 * (stem + 1) < max(len(a), len(b)):
        return None
    return a[stem:], b[stem:]


def is_respelling(a: str, b: str) -> bool:
    """One edit within the word, as in `colour` and `color`, or `centre` and `center`."""
    within = a[0] == b[0] and (a[-1] == b[-1] or (a[:-2], a[-2:]) == (b[:-2], b[:-3:-1]))
    return within and min(len(a), len(b)) >= 5 and OSA.distance(a, b, score_cutoff=1) == 1


def abbreviates(short: str, long: str) -> bool:
    """As initials, or as a few of a word's letters in order: `nyc`, `km`, `lab`."""
    short, words = squashed(short), long.split()
    if len(short) < 2 or short[0] != long[0]:
        return False
    if len(words) > 1:
        return len(short) + 2 >= len(words) and _is_within(short, "".join(word[0] for word in words))
    if long.startswith(short):
        return len(short) <= 5 and len(long) >= len(short) + 5
    return len(short) <= 3 and len(long) >= 2 * len(short) + 2 and _is_within(short, long)


def differ_by_prefix(a: str, b: str) -> bool:
    """As in `likely` and `unlikely`, or `import` and `export`. In many languages these are mostly opposites."""
    shared = Postfix.similarity(a, b)
    return a[0] != b[0] and shared >= max(4, max(len(a), len(b)) - 3, 0.6 * min(len(a), len(b)))


def kind_by_spelling(a: str, b: str) -> Kind:
    """A misspelling cannot be told from a variant without counts."""
    a, b = sorted((folded(a), folded(b)), key=len)
    if squashed(a) == squashed(b) or is_respelling(a, b):
        return "variant"
    if abbreviates(a, b):
        return "abbreviation"
    return "inflection" if (rest := endings(a, b)) and " " not in "".join(rest) else "related"


def _is_within(letters: str, text: str) -> bool:
    return bool(LCSseq.similarity(letters, text) == len(letters))

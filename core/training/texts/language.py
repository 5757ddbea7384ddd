"""The language of some texts, told by their stop words or else by their script."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from bm25s import stopwords

_LEAST_SHARE = 0.08  # of the words must be a language's stop words; in prose about 0.4 are
_LISTED = [
    "danish",
    "dutch",
    "french",
    "german",
    "italian",
    "norwegian",
    "portuguese",
    "russian",
    "spanish",
    "swedish",
    "turkish",
]
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}


class Language(NamedTuple):
    stemmer: str | None
    """Snowball's name for it."""
    stop_words: frozenset[str]


def language_of(counts: Mapping[str, int]) -> Language:
    """From the counts of the most frequent words.

    Titles and codes show no language. They get the English stemmer, which does little to other words, and no list.
    """
    languages = [
        Language("english", frozenset(stopwords.STOPWORDS_EN_PLUS)),
        Language("english", frozenset(stopwords.STOPWORDS_CHINESE)),  # for the Latin words among it
        *(Language(name, frozenset(getattr(stopwords, f"STOPWORDS_{name.upper()}", ()))) for name in _LISTED),
    ]
    # Single letters are sizes and initials as often as they are words.
    telling = {word: count for word, count in counts.items() if len(word) > 1 or not word.isascii()}
    found = [sum(telling.get(word, 0) for word in language.stop_words) for language in languages]
    if max(found) > _LEAST_SHARE * sum(counts.values()):
        return languages[found.index(max(found))]
    scripts: Counter[str] = Counter()
    for word, count in counts.items():
        scripts[unicodedata.name(word[0], "").partition(" ")[0]] += count
    return Language(_BY_SCRIPT.get(max(scripts, key=scripts.__getitem__), "english"), frozenset())

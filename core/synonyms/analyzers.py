"""What Lucene's standard and English analyzers make of a text. Solr, Elasticsearch and OpenSearch use them.

An engine passes each term of a synonyms file through its analyzer, and refuses the whole file if nothing is left of
one, or if a stop word leaves a gap in it.
"""

from typing import Literal

import regex

Analyzer = Literal["standard", "english"]

ENGLISH_STOP_WORDS = frozenset(
    {"a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not"}
    | {"of", "on", "or", "such", "that", "the", "their", "then", "there", "these", "they", "this", "to", "was"}
    | {"will", "with"}
)
"""What the English analyzer removes."""

# Unicode's word boundaries (UAX 29). Each ideograph is a token.
_TOKEN = regex.compile(
    r"""
    [[\p{Han}\p{Hiragana}]&&\p{L}]
    | \p{Regional_Indicator}{2} | [\p{Emoji_Presentation}--\p{Regional_Indicator}] | \p{Emoji}\ufe0f
    | (?<!_) _*+ ALNUM (?: ALNUM | [_\p{M}] | (?<=\p{L}) [.:'’] (?=\p{L}) | (?<=\d) [.,;'’] (?=\d) )*+
    """.replace("ALNUM", r"[[\p{L}\p{Nd}\p{Nl}]--[\p{Han}\p{Hiragana}〆\uff9e\uff9f]]"),
    regex.VERBOSE | regex.VERSION1,
)
_RECENT_SCRIPT = regex.compile(r"[\p{L}&&[\U00010000-\U0001ffff]]", regex.VERSION1)  # Lucene 8 knows Unicode 9


def tokens(text: str) -> list[str]:
    """As the standard analyzer gives them."""
    return _TOKEN.findall(_lowered(text), concurrent=False)


def without_possessives(words: list[str]) -> list[str]:
    return [word[:-2] if word.endswith(("'s", "’s")) else word for word in words]


def loads(term: str, analyzer: Analyzer) -> bool:
    """Whether a rule with this term is accepted. A stop word at its end is dropped without complaint."""
    words = tokens(term)
    if analyzer == "standard":
        return bool(words)
    kept = [word not in ENGLISH_STOP_WORDS for word in without_possessives(words)]
    return any(kept) and kept == sorted(kept, reverse=True)


def survives(term: str) -> bool:
    """Whether both analyzers keep all of a term. They cut `c++` to `c`, which is another word."""
    words, term = tokens(term), _lowered(term)
    whole = bool(words) and term.startswith(words[0]) and term.endswith(words[-1])
    known = term.isprintable() and not _RECENT_SCRIPT.search(term)
    return whole and known and ENGLISH_STOP_WORDS.isdisjoint(without_possessives(words))


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # Java lowers a character at a time, and adds no dot

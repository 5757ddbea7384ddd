"""Tokenizers: what turns text into keys. A version's corpus and its queries go through the same one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import overload

import regex

from core.errors import Invalid
from core.text import words
from core.text.markup import strip_html
from core.text.phrases import JOINER, Phrases
from core.text.reader import Reader

# A pattern holds the GIL throughout a call, so a long text goes a page at a time, each ending between tokens.
_PAGE = re.compile(r".{1,16384}[^ \t\n。]{0,65536}", re.DOTALL)

# Scripts without spaces: their letters, the share of those that marks a text, and the first rules that segment them.
# Kana are about half of Japanese text; the rest is Han.
_UNSPACED = {
    "Japanese": (r"[\p{Hiragana}\p{Katakana}]", 0.25, 2),
    "Thai": (r"\p{Thai}", 0.5, 2),
    "Lao": (r"\p{Lao}", 0.5, 2),
    "Khmer": (r"\p{Khmer}", 0.5, 2),
    "Burmese": (r"\p{Myanmar}", 0.5, 2),
    "Tibetan": (r"\p{Tibetan}", 0.5, None),
}


class Tokenizer(ABC):
    """What a version needs to read its queries.

    It may have stored files: arrays on a field of `Embedding`, which lie in the version's folder and which
    `tokenizer_for` hands to it. A `PhraseTokenizer` gets its pairs so.
    """

    @abstractmethod
    def tokens(self, text: str) -> list[str]:
        """The keys of a text, in order."""

    @abstractmethod
    def spellings(self, key: str) -> Iterator[str]:
        """What a query key may stand for if it is not found as typed, best first. Never trimmed or cut."""


@dataclass(frozen=True, kw_only=True)
class RuleTokenizer(Tokenizer):
    """A tokenizer that needs no training, so that it can read a corpus. No token reaches across ASCII whitespace."""

    html: bool = False

    @abstractmethod
    def split(self, text: str) -> str:
        """As `spaced`, for text without markup."""

    def spaced(self, text: str) -> str:
        """The text's tokens and line breaks, with spaces between them, and nothing else."""
        return " ".join(map(self.split, _PAGE.findall(strip_html(text) if self.html else text)))

    def tokens(self, text: str) -> list[str]:
        return self.spaced(text).split()

    def check_script(self, tokens: list[str]) -> None:
        """Refuse a sample of a corpus's tokens that is mostly in a script whose words this tokenizer cannot find."""


@dataclass(frozen=True, kw_only=True)
class WhitespaceTokenizer(RuleTokenizer):
    """Splits at Unicode whitespace, and changes nothing."""

    def split(self, text: str) -> str:
        return "\n".join([" ".join(line.split()) for line in text.split("\n")])

    def spellings(self, key: str) -> Iterator[str]:
        yield key


@dataclass(frozen=True, kw_only=True)
class WordTokenizer(RuleTokenizer):
    """Finds the words of prose, by one edition of the rules in `core.text.words`."""

    rules: int

    def split(self, text: str) -> str:
        return (words.spaced_1 if self.rules == 1 else words.spaced_2)(text, fold=True)

    def spellings(self, key: str) -> Iterator[str]:
        yield (words.normalize_1 if self.rules == 1 else words.normalize_2)(key, fold=True)

    def check_script(self, tokens: list[str]) -> None:
        text = "".join(tokens)
        for language, (letter, share, since) in () if text.isascii() else _UNSPACED.items():
            if (since is None or self.rules < since) and len(regex.findall(letter, text)) > share * len(text):
                way_out = (
                    f'Train a new model, with "tokenizer_rules" {since} or left out.'
                    if since
                    else 'Put spaces between its words with a segmenter, and read it with "tokenizer": "whitespace".'
                )
                message = f"The text is mostly {language}, which these `words` rules cannot cut into words. {way_out}"
                raise Invalid("unsegmentable_script", message, language=language)


@dataclass(frozen=True)
class ImportTokenizer(Tokenizer):
    """For imported vectors, whose corpus we never saw: words keep their case, and the usual spellings are tried."""

    def tokens(self, text: str) -> list[str]:
        return [token for page in _PAGE.findall(text) for token in words.spaced_2(page, fold=False).split()]

    def spellings(self, key: str) -> Iterator[str]:
        yield from (key.lower(), key.replace(" ", JOINER), key.lower().replace(" ", JOINER))
        yield words.normalize_2(key, fold=True)
        yield words.normalize_1(key, fold=True)  # emoji without their selectors


@dataclass(frozen=True, eq=False)
class PhraseTokenizer(Tokenizer):
    """Joins another tokenizer's tokens into the phrases that were found in the corpus."""

    base: RuleTokenizer
    phrases: Phrases

    def tokens(self, text: str) -> list[str]:
        return [token for line in self.base.spaced(text).split("\n") for token in self.phrases.join(line.split())]

    def spellings(self, key: str) -> Iterator[str]:
        yield (normal := next(self.base.spellings(key)))
        if normal == normal.strip() and "".join(tokens := self.base.tokens(key)) == "".join(normal.split()):
            yield JOINER.join(tokens)


@overload
def tokenizer_for(reader: Reader) -> RuleTokenizer: ...
@overload
def tokenizer_for(reader: Reader | None, phrases: Phrases | None) -> Tokenizer: ...
def tokenizer_for(reader: Reader | None, phrases: Phrases | None = None) -> Tokenizer:
    """The tokenizer of a corpus or a version. Only an import has no reader."""
    if reader is None:
        return ImportTokenizer()
    html = reader.markup == "html"
    base = (
        WordTokenizer(html=html, rules=reader.tokenizer_rules)
        if reader.tokenizer == "words"
        else WhitespaceTokenizer(html=html)
    )
    return base if phrases is None else PhraseTokenizer(base, phrases)

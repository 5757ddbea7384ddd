"""Text to keys. These rules stand only here: the corpus and the queries both go through them."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from core.errors import Invalid
from core.text.phrases import JOINER, Phrases
from core.text.reader import Reader

# Before NFKC, which would glue ™ to its word as "TM" and turn ´ into a space.
_RESPELT = {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "‐": "-", "‑": "-", "™": " ", "℠": " ", "\u200b": " "}
# NFKC is slow on Chinese, but skips a line that is normal already, as most are without these.
_RESPELT |= {wide: unicodedata.normalize("NFKC", wide) for wide in "，：；（）！？…"}
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_PILED_MARKS = regex.compile(r"\p{Grapheme_Extend}{30}\K\p{Grapheme_Extend}+")  # NFKC sorts them in quadratic time
_HAN = regex.compile(r"(\p{Han}{2,})")
_TOKEN = regex.compile(
    r"""
    \n                                                  # kept, so that many lines take one call
    | (?=[^\p{M}]) WORD++
      (?: [-'._&] WORD++ | (?<=\d) (?: ,\d{3} | :\d\d ) (?!\d) WORD*+ )*+     # usb-c, don't, 3.14, 1,000, 23:40
      (?: (?<=[a-z]) (?: \+\+\d*+ | [+\#] ) (?!WORD) )?                      # c++, c++17, c#
    | [\p{Han}&&[\p{L}\p{N}]]++
    | \p{Regional_Indicator}{2} | [\p{Emoji_Presentation}❤] \p{Emoji_Modifier}?
    """.replace("WORD", r"[[a-z\p{L}\p{N}\p{M}]--\p{Han}]"),
    regex.VERBOSE | regex.VERSION1,
)
# Written without spaces, and beyond the Chinese segmenter. Kana are about half of Japanese text; the rest is Han.
_UNSEGMENTABLE = {
    "Japanese": (r"[\p{Hiragana}\p{Katakana}]", 0.25),
    "Thai": (r"\p{Thai}", 0.5),
    "Lao": (r"\p{Lao}", 0.5),
    "Khmer": (r"\p{Khmer}", 0.5),
    "Burmese": (r"\p{Myanmar}", 0.5),
    "Tibetan": (r"\p{Tibetan}", 0.5),
}


def normalize(text: str, fold: bool = True) -> str:
    """One spelling for what reads the same. Accents stay: they tell words apart."""
    if not text.isascii():
        for written, plain in _RESPELT.items():
            text = text.replace(written, plain)
        text = _PILED_MARKS.sub("", _INVISIBLE.sub("", text, concurrent=False), concurrent=False)
        text = "\n".join([unicodedata.normalize("NFKC", line) for line in text.split("\n")])
    return text.casefold().replace("i\u0307", "i") if fold else text  # İ folds to i and a second dot


def spaced(text: str, tokenizer: str, fold: bool = True) -> str:
    """The text with its line breaks, its tokens and spaces between them, and nothing else."""
    if tokenizer == "whitespace":
        return "\n".join([" ".join(line.split()) for line in text.split("\n")])
    # Not concurrent: letting go of the GIL for each short match costs far more than it gains.
    text = " ".join(_TOKEN.findall(normalize(text, fold), concurrent=False))
    if text.isascii() or len(parts := _HAN.split(text, concurrent=False)) == 1:
        return text
    from rjieba import cut

    parts[1::2] = " ".join(cut("\n".join(parts[1::2]))).split(" \n ")  # in one call, which frees the GIL
    return "".join(parts)


def check_script(tokens: list[str]) -> None:
    """Refuse a sample of `words` tokens that is mostly in a script whose words we cannot find."""
    text = "".join(tokens)
    for language, (letter, share) in () if text.isascii() else _UNSEGMENTABLE.items():
        if len(regex.findall(letter, text)) > share * len(text):
            message = (
                f"The text is mostly {language}, which the `words` tokenizer cannot cut into words. Put spaces "
                f'between the words with a segmenter for {language}, and read it with "tokenizer": "whitespace".'
            )
            raise Invalid("unsegmentable_script", message, language=language)


@dataclass(frozen=True, eq=False)
class Tokenizer:
    reader: Reader | None
    """None for imported vectors, whose corpus we never saw. Their tokens keep their case: see `spellings`."""
    phrases: Phrases | None

    def spaced(self, text: str) -> str:
        return spaced(text, self.reader.tokenizer if self.reader else "words")

    def check_script(self, tokens: list[str]) -> None:
        if self.reader and self.reader.tokenizer == "words":
            check_script(tokens)

    def tokens(self, text: str) -> list[str]:
        tokenizer = self.reader.tokenizer if self.reader else "words"
        lines = spaced(text, tokenizer, fold=self.reader is not None)
        if self.phrases is None:
            return lines.split()
        return [token for line in lines.split("\n") for token in self.phrases.join(line.split())]

    def spellings(self, key: str) -> Iterator[str]:
        """What a query key may stand for if it is not found as typed, best first. Never trimmed or cut."""
        verbatim = self.reader is not None and self.reader.tokenizer == "whitespace"
        normal = key if verbatim else normalize(key)
        if self.reader is None:
            yield from (key.lower(), key.replace(" ", JOINER), key.lower().replace(" ", JOINER))
        yield normal
        if self.phrases is not None and self.reader is not None and normal == normal.strip():
            words = spaced(key, self.reader.tokenizer).split()
            if "".join(words) == "".join(normal.split()):
                yield JOINER.join(words)


def tokenizer_for(reader: Reader | None, phrases: Phrases | None = None) -> Tokenizer:
    return Tokenizer(reader, phrases)

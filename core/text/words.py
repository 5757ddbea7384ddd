"""The `words` rules: how prose is normalized and cut into words.

Stored versions tokenize their queries by these functions, so a change in what one returns needs a new edition of the
rules (`Reader.tokenizer_rules`). Edition 2 adds whole emoji, and the scripts that ICU segments.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import regex

# Before NFKC, which would glue ™ to its word as "TM" and turn ´ into a space.
_RESPELT = {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "‐": "-", "‑": "-", "™": " ", "℠": " ", "\u200b": " "}
# NFKC is slow on Chinese, but skips a line that is normal already, as most are without these.
_RESPELT |= {wide: unicodedata.normalize("NFKC", wide) for wide in "，：；（）！？…"}
# NFKC takes these Thai and Lao letters apart, and ICU's dictionaries spell them whole.
_RECOMPOSED = {unicodedata.normalize("NFKC", letter): letter for letter in "ำຳໜໝ"}
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
_PILED_MARKS = regex.compile(r"\p{Grapheme_Extend}{30}\K\p{Grapheme_Extend}+")  # NFKC sorts them in quadratic time
_HAN = regex.compile(r"\p{Han}")
_TOKEN = regex.compile(
    r"""
    \n                                                  # kept, so that many lines take one call
    | [a-z]++ (?= [ \n/(),;:"] )                        # the commonest words, sooner than the rule below finds them
    | [\p{Han}&&[\p{L}\p{N}]]++
    | (?=[^\p{M}]) WORD++
      (?: [-'._&] WORD++ | (?<=\d) (?: ,\d{3} | :\d\d ) (?!\d) WORD*+ )*+     # usb-c, don't, 3.14, 1,000, 23:40
      (?: (?<=[a-z]) (?: \+\+\d*+ | [+\#] ) (?!WORD) )?                      # c++, c++17, c#
    | \p{Regional_Indicator}{2} | [\p{Emoji_Presentation}❤] \p{Emoji_Modifier}?
    """.replace("WORD", r"[[a-z\p{L}\p{N}\p{M}]--\p{Han}]"),
    regex.VERBOSE | regex.VERSION1,
)

# The grammar of Unicode's UTS 51. Signs that prose uses too, such as © and ↔, count only with U+FE0F after them.
_EMOJI = regex.compile(
    r"""(
    [0-9\#*] \ufe0f? \u20e3
    | \p{Regional_Indicator}{2}
    | (?: [\p{Emoji_Presentation}[\p{Emoji}&&[\u2600-\u27bf\U0001f300-\U0001faff]]] | PICTURE(?=\ufe0f) ) STYLE
      (?: \u200d PICTURE STYLE ){0,7}
    )""".replace("PICTURE", r"[\p{Emoji}--\p{ASCII}]").replace(
        "STYLE", r"[\ufe0e\ufe0f]? \p{Emoji_Modifier}? [\U000e0020-\U000e007f]{0,32}"
    ),
    regex.VERBOSE | regex.VERSION1,
)
# Ten times quicker to search for than an emoji itself.
_MAY_HAVE_EMOJI = re.compile(
    f"[\u20e3\ufe0f\U0001f000-\U0001faff{''.join(filter(_EMOJI.match, map(chr, range(0x2300, 0x2C00))))}]"
)
_PRESENTATION = regex.compile("[\ufe0e\ufe0f]")
_TEXT_BY_DEFAULT = regex.compile(r"[\p{Emoji}--\p{Emoji_Presentation}](?!\p{Emoji_Modifier})", regex.VERSION1)

_ICU_BLOCKS = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa々"  # Thai and Lao, Burmese, Khmer, kana
_ICU_RUN = regex.compile(
    r"""((?=\p{L}|〇)
    (?: [[\p{Han}\p{Hiragana}\p{Katakana}ー〆]&&[\p{L}\p{N}]]++
      | [[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]++
    ))""",
    regex.VERBOSE | regex.VERSION1,
)
_SENTENCE_BEFORE = regex.compile(r"[^\s\x1c-\x1f。]*", regex.REVERSE)


def normalize_1(text: str, fold: bool) -> str:
    """One spelling for what reads the same. Accents stay: they tell words apart."""
    if not text.isascii():
        for written, plain in _RESPELT.items():
            text = text.replace(written, plain)
        text = _PILED_MARKS.sub("", _INVISIBLE.sub("", text, concurrent=False), concurrent=False)
        text = "\n".join([unicodedata.normalize("NFKC", line) for line in text.split("\n")])
    return text.casefold().replace("i\u0307", "i") if fold else text  # İ folds to i and a second dot


def spaced_1(text: str, fold: bool) -> str:
    """The text's words and line breaks, with spaces between them."""
    return _words(normalize_1(text, fold))


def normalize_2(text: str, fold: bool) -> str:
    """As `normalize_1`, but emoji, Thai and Lao keep their usual spelling."""
    return "".join(_around_emoji(text, lambda prose: _recomposed(normalize_1(prose, fold))))


def spaced_2(text: str, fold: bool) -> str:
    """As `spaced_1`, with each emoji whole, and with the words of Japanese, Thai, Lao, Khmer and Burmese."""
    if text.isascii():
        return spaced_1(text, fold)
    return " ".join(_around_emoji(text, lambda prose: _words_by_sentence(normalize_1(prose, fold))))


def _words(normal: str) -> str:
    # Not concurrent: letting go of the GIL for each short match costs far more than it gains.
    tokens = _TOKEN.findall(normal, concurrent=False)
    maybe_han = () if normal.isascii() else enumerate(tokens)
    runs = [at for at, token in maybe_han if token > "\u2e80" and ("\u4e00" <= token < "\ua000" or _HAN.match(token))]
    if runs:
        from rjieba import cut

        cuts = " ".join(cut("\n".join([tokens[at] for at in runs]))).split(" \n ")  # in one call, which frees the GIL
        for at, words in zip(runs, cuts, strict=True):
            tokens[at] = words
    return " ".join(tokens)


def _around_emoji(text: str, convert: Callable[[str], str]) -> list[str]:
    """The prose, converted, and the emoji in turn. Normalizing an emoji would drop its joiners."""
    # Only the lines from the first sign of an emoji to the last are searched.
    if not (signs := [sign.start() for sign in _MAY_HAVE_EMOJI.finditer(text)]):
        return [convert(text)]
    start, stop = text.rfind("\n", 0, signs[0]) + 1, text.find("\n", signs[-1]) + 1 or len(text)
    parts = _EMOJI.split(text[start:stop], concurrent=False)
    parts[0] = text[:start] + parts[0]
    parts[-1] += text[stop:]
    parts[::2], parts[1::2] = map(convert, parts[::2]), map(_fully_qualified, parts[1::2])
    return parts


def _fully_qualified(emoji: str) -> str:
    """With U+FE0F exactly where it is needed to draw a picture, so that ☀ and ☀️ are one key."""
    return _TEXT_BY_DEFAULT.sub("\\g<0>\ufe0f", _PRESENTATION.sub("", emoji))


def _recomposed(normal: str) -> str:
    for apart, letter in _RECOMPOSED.items():
        normal = normal.replace(apart, letter)
    return normal


def _words_by_sentence(normal: str) -> str:
    """Chinese and Japanese share their characters, so each sentence is judged by the company that they keep."""
    parts, done = [], 0
    for found in _rest_of_icu_sentence().finditer(normal):
        before = _SENTENCE_BEFORE.match(normal, done, found.start())
        assert before is not None
        parts += [_words(normal[done : before.start()]), _icu_words(normal[before.start() : found.end()])]
        done = found.end()
    return " ".join([*parts, _words(normal[done:])])


def _icu_words(sentence: str) -> str:
    from icu4py.breakers import WordBreaker

    parts = _ICU_RUN.split(_recomposed(sentence), concurrent=False)
    parts[::2], parts[1::2] = map(_words, parts[::2]), (" ".join(WordBreaker(run, "ja")) for run in parts[1::2])
    return " ".join(parts)


@cache
def _rest_of_icu_sentence() -> re.Pattern[str]:
    """From a letter that shows a sentence to be for ICU, to the sentence's end."""

    def kanji(codec: str) -> set[str]:
        return set("".join(map(chr, range(0x4E00, 0xA000))).encode(codec, "ignore").decode(codec))

    only_japanese = kanji("shift_jis") - kanji("gb2312") - kanji("big5")  # such as 図 and 駅
    return re.compile(rf"[{_ICU_BLOCKS}{''.join(sorted(only_japanese))}][^\s。]*")

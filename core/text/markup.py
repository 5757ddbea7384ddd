"""HTML to the text that it shows.

`html.parser` is not used: it lets a stray `<` in one row of a table swallow the next rows, and what it makes of broken
markup changes between releases of Python, whereas a version must tokenize its queries as its corpus was.
"""

import html
import re
from functools import lru_cache

_MARKUP = re.compile(
    r"""
    <!-- (?:(?!<!--|-->).)*+ -->
    | <(script|style)\b (?:(?!</?(?:script|style)\b).)*+ </\1\s*>
    | </?(?P<tag>[a-z][\w:-]*+)
      (?: \s*+ [\w:@.-]++ \s*+ = \s*+ (?: "[^"<]*+" | '[^'<]*+' | [^\s<>]++ )    # only name=value may be on a new line
        | [ \t]++ [\w:-]++
      )*+ \s*+ /?>
    | </?[a-z][^<>\n]*?=[^<>\n=]*+>                                              # a tag whose attributes are broken
    | <!\[CDATA\[ | \]\]> | <[!?][a-z\[][^<>]*+>
    | (?P<entity> &\#?[a-z0-9]{1,32}; )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
# Tags that may stand inside a word. Any other parts the words around it.
_INLINE = {"a", "abbr", "b", "big", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "u", "wbr"}


def strip_html(text: str) -> str:
    """Without tags, comments, scripts and styles, and with entities decoded. Every line stays the same line."""
    return _MARKUP.sub(_shown, text)


def looks_like_html(text: str) -> bool:
    """Whether a sample has an entity, a closing tag or a `<br>` at least once in 2,000 characters, and twice in all.

    An opening tag alone is no sign: tokenized corpora are full of `<unk>`.
    """
    signs = re.findall(r"&(?:amp|quot|lt|gt|nbsp|#\d+|#x\w+);|</(?!s>)[a-z]\w*>|<br ?/?>", text, re.IGNORECASE)
    return len(signs) >= max(2, len(text) / 2000)


def _shown(markup: re.Match[str]) -> str:
    if markup["entity"]:
        return _decoded(markup[0])
    return "\n" * markup[0].count("\n") or ("" if (markup["tag"] or "").lower() in _INLINE else " ")


@lru_cache(4096)
def _decoded(entity: str) -> str:
    return html.unescape(entity).replace("\n", " ").replace("\r", " ")

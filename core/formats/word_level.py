"""A tokenizer.json that looks up a version's keys as whole words, for the `tokenizers` library."""

import json
from collections.abc import Iterator
from typing import Any

from core.embedding import Embedding
from core.formats.writing import blocks

# The `words` rules, as far as one pattern can give them: it neither joins phrases nor segments Chinese.
_LETTER = r"[\p{L}\p{N}\p{M}]"
_WORD = (
    rf"{_LETTER}+(?:[-'._&]{_LETTER}+|(?<=\d)(?:,\d{{3}}|:\d\d)(?!\d){_LETTER}*)*"
    rf"(?:(?<=[a-z])(?:\+\+\d*|[+#])(?!{_LETTER}))?|\p{{So}}"
)
_WORDS = {"type": "Split", "pattern": {"Regex": _WORD}, "behavior": "Removed", "invert": True}
_APOSTROPHE = {"type": "Replace", "pattern": {"String": "’"}, "content": "'"}


def word_level_tokenizer(embedding: Embedding) -> Iterator[bytes]:
    """Each key's id is its row, and one more id stands for any other word."""
    keys, reader = embedding.keys, embedding.reader
    unknown = "[UNK]"
    while unknown in keys:
        unknown += "_"
    yield b'{"model": {"type": "WordLevel", "vocab": {'
    has_capitals = False
    for rows in blocks(len(keys)):
        ids = {keys[row]: row for row in range(rows.start, rows.stop)}
        has_capitals = has_capitals or any(key != key.lower() for key in ids)
        yield f"{_members(ids)}, ".encode()
    normalizers = [_APOSTROPHE, {"type": "NFKC"}, *([] if has_capitals else [{"type": "Lowercase"}])]
    steps: dict[str, Any] = {"normalizer": {"type": "Sequence", "normalizers": normalizers}, "pre_tokenizer": _WORDS}
    if reader and reader.tokenizer == "whitespace":
        steps = {"normalizer": None, "pre_tokenizer": {"type": "WhitespaceSplit"}}
    rest: dict[str, Any] = {"version": "1.0", "added_tokens": [], "post_processor": None, "decoder": None} | steps
    yield f"{_members({unknown: len(keys)})}}}, {_members({'unk_token': unknown})}}}, {_members(rest)}}}".encode()


def _members(fields: dict[str, Any]) -> str:
    """A JSON object without its braces."""
    return json.dumps(fields)[1:-1]

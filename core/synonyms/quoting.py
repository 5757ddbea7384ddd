"""Kernels that find where terms are used in a corpus, and quote those places."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from core.arrays import Bytes, Ids, Longs
from core.compiled import kernel
from core.synonyms.evidence import PASSAGES_PER_WORD
from core.vocabulary import Keys

_REACH = 5  # tokens on either side of a quoted term
_SPACE = ord(" ")


class Uses:
    """How often each of some terms is used, and where. A term is a sequence of tokens."""

    def __init__(self, tokens: Ids, offsets: Longs, keys: Keys, terms: Sequence[tuple[int, ...]]) -> None:
        self._tokens, self._keys = tokens, keys
        bounds = np.append(0, np.cumsum(np.fromiter(map(len, terms), np.int64, len(terms))))
        parts = np.fromiter(chain.from_iterable(terms), np.int64, bounds[-1])
        by_first = np.argsort(parts[bounds[:-1]], kind="stable")
        firsts = np.searchsorted(parts[bounds[by_first]], np.arange(len(keys) + 1))
        self.counts = np.zeros(len(terms), np.int64)
        self._places = np.zeros((len(terms), PASSAGES_PER_WORD, 4), np.int64)
        _find(tokens, offsets, firsts, by_first, bounds, parts, self.counts, self._places)

    def passages(self, terms: Longs) -> tuple[Bytes, Longs]:
        places = self._places[terms].reshape(-1, 4)
        return _spell(self._tokens, places[:, ::3].copy(), self._keys.text, self._keys.offsets)

    def sides(self, terms: Longs, common: int) -> Ids:
        """(terms, PASSAGES_PER_WORD, 2): the tokens beside each quoted use; `common` for none, or a rare one."""
        first, start, stop, last = np.moveaxis(self._places[terms], -1, 0)
        before = np.where(start > first, self._tokens.take(start - 1, mode="clip"), common)
        after = np.where(stop < last, self._tokens.take(stop, mode="clip"), common)
        return np.asarray(np.minimum(np.stack([before, after], axis=-1), common), np.int32)


@kernel
def _find(
    tokens: Ids,
    offsets: Longs,
    firsts: Longs,
    by_first: Longs,
    bounds: Longs,
    parts: Longs,
    counts: Longs,
    places: Longs,
) -> None:
    """Term t is parts[bounds[t]:bounds[t + 1]]. Those that start with token w are by_first[firsts[w]:firsts[w + 1]].

    A place is the start of a passage, the start and the end of the term in it, and the end of the passage. A term's
    1st, 2nd, 4th, 8th… uses replace each other in turn, so those that remain lie far apart.
    """
    turns = np.zeros(len(counts), np.int64)
    for line in range(len(offsets) - 1):
        end = offsets[line + 1]
        for start in range(offsets[line], end):
            for entry in range(firsts[tokens[start]], firsts[tokens[start] + 1]):
                term, stop = by_first[entry], start + 1
                part = bounds[term] + 1
                while part < bounds[term + 1] and stop < end and tokens[stop] == parts[part]:
                    part, stop = part + 1, stop + 1
                if part < bounds[term + 1]:
                    continue
                counts[term] += 1
                if counts[term] & (counts[term] - 1) == 0:
                    turn = turns[term] % PASSAGES_PER_WORD
                    places[term, turn, 0], places[term, turn, 1] = max(offsets[line], start - _REACH), start
                    places[term, turn, 2], places[term, turn, 3] = stop, min(end, stop + _REACH)
                    turns[term] += 1


@kernel
def _spell(tokens: Ids, places: Longs, key_text: Bytes, key_offsets: Longs) -> tuple[Bytes, Longs]:
    """The text of the tokens within each pair of bounds, each with a space after it; and that text's offsets."""
    offsets = np.zeros(len(places) + 1, np.int64)
    size = 0
    for passage in range(len(places)):
        for at in range(places[passage, 0], places[passage, 1]):
            size += key_offsets[tokens[at] + 1] - key_offsets[tokens[at]] + 1
        offsets[passage + 1] = size
    text = np.empty(size, np.uint8)
    size = 0
    for passage in range(len(places)):
        for at in range(places[passage, 0], places[passage, 1]):
            for byte in range(key_offsets[tokens[at]], key_offsets[tokens[at] + 1]):
                text[size] = key_text[byte]
                size += 1
            text[size] = _SPACE
            size += 1
    return text, offsets

"""Find the pairs of keys that stand together more than chance would have it, and join them throughout a corpus."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from math import log

import numpy as np

from core.arrays import Ids, Longs
from core.compiled import kernel
from core.text.corpus_builder import CorpusBuilder
from core.text.function_words import linking_words
from core.text.interning import Spans
from core.text.phrases import JOINER, Pair
from core.text.reader import PhraseSettings
from core.vocabulary import Keys

_FOLLOWERS_HELD = 1 << 25  # at a time, or a sixteenth of a larger corpus: more scans would take quadratic time
_JOINED = -1


def find_pairs(corpus: CorpusBuilder, settings: PhraseSettings, are_words: bool = True) -> list[Pair]:
    """Exact, without a table of all pairs: list the followers of some keys, count them key by key, and go on.

    No pair ends in a linking word, as `visa or` would, unless it is most of that word's uses.
    """
    counts, documents = (tally.copy() for tally in corpus.count())
    tokens, offsets = map(np.asarray, corpus.arrays())
    least = np.full(len(counts), settings.min_count)  # for a pair that ends in each key
    if are_words:
        linking = linking_words(counts, documents, corpus.lines, tokens[offsets[1:] - 1])
        least[linking] = np.maximum(least[linking], counts[linking] // 2)
    room = np.concatenate([[0], np.cumsum(np.where(counts >= settings.min_count, counts, 0))])
    rounds = -(-int(room[-1]) // max(_FOLLOWERS_HELD, corpus.size // 16))
    cuts = np.searchsorted(room, np.linspace(0, room[-1], rounds * corpus.threads + 1))

    def pairs_of(lefts: tuple[int, int]) -> Ids:
        first, last = lefts
        starts = room[first : last + 1] - room[first]
        stops, followers = starts[:-1].copy(), np.empty(starts[-1], np.int32)
        _list_followers(tokens, offsets, first, starts, stops, followers)
        pairs = np.empty((len(followers) // settings.min_count, 2), np.int32)
        rule = least, settings.threshold, corpus.size
        size = _select(followers, first, starts, stops, counts, *rule, np.zeros_like(counts), pairs)
        return pairs[:size].copy()

    with ThreadPoolExecutor(corpus.threads) as pool:
        found = list(pool.map(pairs_of, pairwise(cuts)))
    keys = corpus.table.spans
    return [(keys.string(left), keys.string(right)) for pairs in found for left, right in pairs.tolist()]


def join_pairs(corpus: CorpusBuilder, pairs: list[Pair], longest: int) -> None:
    """As `Phrases.join` does in one pass. No pair is joined into a key of more than `longest` bytes."""
    triples = [(*pair, JOINER.join(pair)) for pair in pairs]
    text = [key.encode() for triple in triples if len(triple[2].encode()) <= longest for key in triple]
    packed = Keys.of_utf8(text)
    ids = corpus.table.add(Spans.packed(packed.text, packed.offsets)).reshape(-1, 3)
    lefts, rights, joined = ids[np.lexsort((ids[:, 1], ids[:, 0]))].T.copy()
    firsts = np.searchsorted(lefts, np.arange(len(corpus.table) + 1))
    # A one-word Bloom filter over each key's partners spares most tokens the search.
    filters = np.zeros(len(corpus.table), np.int64)
    np.bitwise_or.at(filters, lefts, 1 << (rights.astype(np.int64) & 63))
    corpus.each_share(lambda tokens, offsets: _join(tokens, offsets, filters, firsts, rights, joined))
    tokens, offsets = map(np.asarray, corpus.arrays())
    corpus.size = _close_up(tokens, offsets)


@kernel
def _list_followers(tokens: Ids, offsets: Longs, first: int, starts: Longs, stops: Longs, followers: Ids) -> None:
    """What follows key first + i goes to followers[starts[i]:stops[i]], if that has any room."""
    for line in range(len(offsets) - 1):
        for at in range(offsets[line], offsets[line + 1] - 1):
            left = tokens[at] - first
            if 0 <= left < len(stops) and stops[left] < starts[left + 1]:
                followers[stops[left]] = tokens[at + 1]
                stops[left] += 1


@kernel
def _select(
    followers: Ids,
    first: int,
    starts: Longs,
    stops: Longs,
    counts: Longs,
    least: Longs,
    threshold: float,
    total: int,
    together: Longs,
    pairs: Ids,
) -> int:
    """Keep the pairs whose NPMI, log(P(a, b) / (P(a) P(b))) / −log P(a, b), is above the threshold."""
    size = 0
    for left in range(len(stops)):
        for at in range(starts[left], stops[left]):
            together[followers[at]] += 1
        for at in range(starts[left], stops[left]):
            right = followers[at]
            count, together[right] = together[right], 0
            if count >= least[right]:
                lift = count / counts[first + left] * total / counts[right]
                if log(lift) > threshold * log(total / count):
                    pairs[size, 0], pairs[size, 1] = first + left, right
                    size += 1
    return size


@kernel
def _join(tokens: Ids, offsets: Longs, filters: Longs, firsts: Longs, rights: Ids, joined: Ids) -> None:
    """Key k's partners are rights[firsts[k]:firsts[k + 1]], sorted."""
    for line in range(len(offsets) - 1):
        for at in range(offsets[line], offsets[line + 1] - 1):
            left, right = tokens[at], tokens[at + 1]
            if left != _JOINED and filters[left] >> (right & 63) & 1:
                low, high = firsts[left], firsts[left + 1] - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if rights[middle] < right else (low, middle)
                if rights[low] == right:
                    tokens[at], tokens[at + 1] = joined[low], _JOINED


@kernel
def _close_up(tokens: Ids, offsets: Longs) -> int:
    size = start = 0
    for line in range(1, len(offsets)):
        for at in range(start, offsets[line]):
            token = tokens[size] = tokens[at]
            size += token != _JOINED
        start, offsets[line] = offsets[line], size
    return size

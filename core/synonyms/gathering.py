"""From a corpus to its `Usage` and `Passages`. The work is bounded, however large the corpus."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from core.arrays import Bytes, Ids, Longs
from core.compiled import kernel
from core.corpus import Corpus
from core.embedding import Embedding
from core.synonyms.evidence import COMMON_WORDS, DISTANCES, PASSAGES_PER_WORD, Passages, Usage
from core.text.function_words import function_words

_MOST_TOKENS = 20_000_000
_SAMPLE_RUNS = 1000
_FEW_TOKENS = 2_000_000  # in more, a pair that is seen once is not kept: such pairs are most of them, and say little
_QUOTED_WORDS = 100_000
_REACH = 5  # tokens on either side of a quoted word
_SPACE = ord(" ")


def gather_beside(corpus: Corpus) -> Callable[[Embedding], Embedding]:
    """Start on a thread, so that training need not wait. The result adds the evidence to the trained embedding."""
    if corpus.reader.events:
        return lambda embedding: embedding
    pool = ThreadPoolExecutor(1, "evidence")
    gathered = pool.submit(gather, corpus)
    pool.shutdown(wait=False)

    def add_to(embedding: Embedding) -> Embedding:
        usage, passages = gathered.result()
        return replace(embedding, usage=usage, passages=passages)

    return add_to


def gather(corpus: Corpus) -> tuple[Usage, Passages]:
    tokens, offsets = _sample(np.asarray(corpus.tokens), np.asarray(corpus.offsets))
    vocabulary, keys = corpus.vocabulary, corpus.vocabulary.keys
    quoted = keys.take(np.arange(min(len(keys), _QUOTED_WORDS)))
    counts, places = np.zeros(len(quoted), np.int64), np.zeros((len(quoted), PASSAGES_PER_WORD, 2), np.int64)
    _choose_passages(tokens, offsets, counts, places)
    passages = Passages(quoted, *_spell(tokens, places.reshape(-1, 2), keys.text, keys.offsets))

    counts = counts[:COMMON_WORDS]
    least = 1 if len(tokens) < _FEW_TOKENS else 2
    tables = [_count_followers(tokens, offsets, counts, distance, least) for distance in range(1, DISTANCES + 1)]
    sizes, followers, together = map(np.concatenate, zip(*tables, strict=True))
    stop = function_words(vocabulary.counts, vocabulary.documents, corpus.lines, tokens[offsets[1:] - 1])
    usage = Usage(
        words=keys.take(np.arange(len(counts))),
        word_counts=counts,
        offsets=np.append(0, np.cumsum(sizes)),
        followers=followers,
        counts=together,
        function_words=stop[stop < len(counts)],
    )
    return usage, passages


def _sample(tokens: Ids, offsets: Longs) -> tuple[Ids, Longs]:
    """The corpus or, of a large one, runs of tokens from all over it. The end of a run ends a line."""
    if len(tokens) <= _MOST_TOKENS:
        return tokens, offsets
    run = _MOST_TOKENS // _SAMPLE_RUNS
    runs, breaks = [], []
    for number, start in enumerate(np.linspace(0, len(tokens) - run, _SAMPLE_RUNS, dtype=np.int64).tolist()):
        runs.append(tokens[start : start + run])
        first, last = np.searchsorted(offsets, [start + 1, start + run])
        breaks.append(np.append(start, offsets[first:last]) - start + number * run)
    sample = np.concatenate(runs)
    offsets = np.append(np.concatenate(breaks), len(sample))
    sample.flags.writeable = offsets.flags.writeable = False  # like a mapped corpus, or the kernels compile again
    return sample, offsets


@kernel
def _choose_passages(tokens: Ids, offsets: Longs, counts: Longs, places: Longs) -> None:
    """Count each word, and put the bounds of its passages in places (words, PASSAGES_PER_WORD, 2).

    Its 1st, 2nd, 4th, 8th… uses replace each other in turn, so those that remain lie far apart.
    """
    turns = np.zeros(len(counts), np.int64)
    for line in range(len(offsets) - 1):
        for at in range(offsets[line], offsets[line + 1]):
            word = tokens[at]
            if word < len(counts):
                counts[word] += 1
                if counts[word] & (counts[word] - 1) == 0:
                    turn = turns[word] % PASSAGES_PER_WORD
                    places[word, turn, 0] = max(offsets[line], at - _REACH)
                    places[word, turn, 1] = min(offsets[line + 1], at + _REACH + 1)
                    turns[word] += 1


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


@kernel
def _count_followers(tokens: Ids, offsets: Longs, counts: Longs, distance: int, least: int) -> tuple[Longs, Ids, Ids]:
    """For each word of `counts`, how many words follow it at this distance `least` times; those words; how often."""
    words = len(counts)
    starts = np.zeros(words + 1, np.int64)
    for word in range(words):
        starts[word + 1] = starts[word] + counts[word]
    stops, listed = starts.copy(), np.empty(starts[words], np.int32)
    for line in range(len(offsets) - 1):
        for at in range(offsets[line], offsets[line + 1] - distance):
            word, follower = tokens[at], tokens[at + distance]
            if word < words and follower < words:
                listed[stops[word]] = follower
                stops[word] += 1

    sizes, tally = np.zeros(words, np.int64), np.zeros(words, np.int32)
    together, size = np.empty(len(listed) // least, np.int32), 0
    for word in range(words):
        for at in range(starts[word], stops[word]):
            tally[listed[at]] += 1
        for at in range(starts[word], stops[word]):
            follower = listed[at]
            count, tally[follower] = tally[follower], 0
            if count >= least:
                listed[size], together[size] = follower, count  # behind `at`, so nothing unread is overwritten
                size += 1
                sizes[word] += 1
    return sizes, listed[:size].copy(), together[:size].copy()

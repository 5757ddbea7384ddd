"""The evidence of two corpora as one, for a version that is trained further on new text."""

from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Longs
from core.synonyms.evidence import COMMON_WORDS, DISTANCES, MOST_TERMS, PASSAGES_PER_WORD, Passages, Usage
from core.vocabulary import Keys

_MOST_PAIRS = 8_000_000  # beyond it the rarest are dropped, or a nightly job would add pairs without end


def merge_usage(first: Usage, second: Usage) -> Usage:
    """Counts add up. Topics cannot, so they are those of the larger corpus, as the function words are."""
    larger, smaller = sorted([first, second], key=lambda usage: -usage.word_counts[: usage.common].sum())
    words, word_counts, common = _words(larger, smaller)
    places = {usage: words.rows_of(usage.words) for usage in (smaller, larger)}  # the larger writes last
    sides = np.full((len(words), PASSAGES_PER_WORD, 2), common, np.int32)
    together = csr_array((DISTANCES * common, common), dtype=np.int64)
    defined: dict[tuple[int, int], int] = {}
    for usage, rows in places.items():
        as_common = np.append(rows[: usage.common], common)
        as_common[(as_common < 0) | (as_common > common)] = common
        sides[rows[rows >= 0]] = as_common[usage.sides[rows >= 0]]
        together = together + _followers(usage, as_common, common)
        for short, long, times in usage.definitions.tolist():
            if min(pair := (int(rows[short]), int(rows[long]))) >= 0:
                defined[pair] = defined.get(pair, 0) + times
    if together.nnz > _MOST_PAIRS:
        together.data[together.data <= np.partition(together.data, -_MOST_PAIRS)[-_MOST_PAIRS]] = 0
        together.eliminate_zeros()
    topics = np.zeros((common + 1, larger.topics.shape[1]), np.float32)
    topics[as_common[:-1]] = larger.topics
    function_words = as_common[larger.function_words]
    return Usage(
        words=words,
        word_counts=word_counts,
        offsets=together.indptr.astype(np.int64),
        followers=together.indices.astype(np.int32),
        counts=np.minimum(together.data, np.iinfo(np.int32).max).astype(np.int32),
        function_words=function_words[function_words < common],
        sides=sides,
        definitions=np.array([(*pair, times) for pair, times in defined.items()], np.int64).reshape(-1, 3),
        topics=topics[:common],
    )


def merge_passages(words: Keys, parts: list[Passages]) -> Passages:
    """Each word's passages are the first that `parts` have."""
    texts = []
    for word in words:
        found = [passage.encode() for passage in dict.fromkeys(chain.from_iterable(part.of(word) for part in parts))]
        texts += [*found, *[b""] * PASSAGES_PER_WORD][:PASSAGES_PER_WORD]
    return Passages(words, np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)]))


def _words(*parts: Usage) -> tuple[Keys, Longs, int]:
    """The words of both, with their counts, and how many are common: the most frequent of those that were."""
    counts: dict[str, int] = {}
    were_common: set[str] = set()
    for usage in parts:
        were_common.update((words := list(usage.words))[: usage.common])
        for word, count in zip(words, usage.word_counts.tolist(), strict=True):
            counts[word] = counts.get(word, 0) + count
    order = sorted(counts, key=lambda word: (word not in were_common, -counts[word]))
    common = min(len(were_common), COMMON_WORDS)
    order[common:] = sorted(order[common:], key=lambda word: -counts[word])[: MOST_TERMS - common]
    return Keys.of(order), np.array([counts[word] for word in order], np.int64), common


def _followers(usage: Usage, rows: Longs, common: int) -> csr_array:
    """Its matrix of followers, with each word at its place in `rows`. The row `common` stands for none."""
    distances, words = np.divmod(np.repeat(np.arange(DISTANCES * usage.common), np.diff(usage.offsets)), usage.common)
    words, followers = rows[words], rows[usage.followers]
    kept = (words < common) & (followers < common)
    places = (distances * common + words)[kept], followers[kept]
    return csr_array((usage.counts[kept].astype(np.int64), places), (DISTANCES * common, common))

"""From a corpus to its `Usage` and `Passages`. The work is bounded, however large the corpus."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.arrays import Doubles, Ids, Longs
from core.compiled import kernel
from core.corpus import Corpus
from core.embedding import Embedding
from core.synonyms import terms
from core.synonyms.evidence import COMMON_WORDS, DISTANCES, MOST_TERMS, Passages, Usage
from core.synonyms.merging import merge_passages, merge_usage
from core.synonyms.quoting import Uses
from core.synonyms.topics import topics
from core.text.function_words import function_words
from core.text.reader import Reader
from core.text.tokenizer import tokenizer_for
from core.vocabulary import Keys, Vocabulary

_MOST_TOKENS = 20_000_000
_MOST_CHARACTERS = 10_000_000  # of texts that are not yet tokens, which takes the GIL
_EPOCHS_FOR_ALL = 20  # gathering costs about as much as one epoch
_SAMPLE_RUNS = 1000
_FEW_TOKENS = 2_000_000  # in more, a pair that is seen once is not kept: such pairs are most of them, and say little
_BLOCK = 1 << 18
_LEAST_COMPANY = 0.3

Evidence = tuple[Usage, Passages]
AddEvidence = Callable[[Embedding], Embedding]


def gather_beside(corpus: Corpus, base: Embedding | None = None, epochs: int | None = None) -> AddEvidence:
    """Start on a thread, so that training need not wait. The result adds the evidence to the trained embedding.

    That of `base`, which is being trained further, is kept too. A run that is given few `epochs` gathers from a
    sample, or this would be a large part of its time.
    """
    share = min(1, epochs / _EPOCHS_FOR_ALL) if epochs else 1

    def work() -> Evidence:
        usage, passages = gather(corpus, sample_size=max(_FEW_TOKENS, int(share * len(corpus.tokens))))
        if not (base and base.usage):
            return usage, passages
        usage = merge_usage(base.usage, usage)
        return usage, merge_passages(usage.words, [passages, base.passages] if base.passages else [passages])

    return _beside(lambda: None if corpus.reader.events else work())


def gather_texts_beside(
    texts: Sequence[str], line_keys: Longs | None = None, reader: Reader | None = None
) -> AddEvidence:
    """As `gather_beside`, for a trainer that makes no `Corpus`."""
    return _beside(lambda: gather_texts(texts, line_keys, reader))


def _beside(work: Callable[[], Evidence | None]) -> AddEvidence:
    pool = ThreadPoolExecutor(1, "evidence")
    gathered = pool.submit(work)
    pool.shutdown(wait=False)

    def add_to(embedding: Embedding) -> Embedding:
        usage, passages = gathered.result() or (None, None)
        return replace(embedding, usage=usage, passages=passages)

    return add_to


def gather_texts(texts: Sequence[str], line_keys: Longs | None = None, reader: Reader | None = None) -> Evidence | None:
    """From texts spread evenly over these. None if they have no words."""
    reader, step = reader or Reader(), 1 + sum(map(len, texts)) // _MOST_CHARACTERS
    tokenizer = tokenizer_for(reader)
    lines = {
        at: words for at in range(0, len(texts), step) if (words := tokenizer.tokens(texts[at][:_MOST_CHARACTERS]))
    }
    if not lines:
        return None
    counts = dict(Counter(chain.from_iterable(lines.values())).most_common())
    documents = Counter(chain.from_iterable(map(set, lines.values())))
    rows = {word: row for row, word in enumerate(counts)}
    tokens = np.fromiter(map(rows.__getitem__, chain.from_iterable(lines.values())), np.int32)
    offsets = np.cumsum([0, *map(len, lines.values())])
    tallies = (np.fromiter(map(tally.__getitem__, rows), np.int64) for tally in (counts, documents))
    corpus = Corpus(tokens, offsets, Vocabulary(Keys.of(rows), *tallies), reader, None, {})
    return gather(corpus, None if line_keys is None else line_keys[list(lines)])


def gather(corpus: Corpus, line_keys: Longs | None = None, sample_size: int = _MOST_TOKENS) -> Evidence:
    """`line_keys` has, for pairs, the key that each line led to, or -1."""
    vocabulary = corpus.vocabulary
    keys = Keys(_read_only(vocabulary.keys.text), _read_only(vocabulary.keys.offsets), vocabulary.keys.by_hash)
    all_tokens, all_offsets = np.asarray(corpus.tokens), np.asarray(corpus.offsets)
    tokens, offsets = _sample(all_tokens, all_offsets, min(sample_size, _MOST_TOKENS))
    tokens, offsets = _read_only(tokens), _read_only(offsets)
    common = min(len(keys), COMMON_WORDS)
    counts = np.zeros(common + 1, np.int64)
    for start in range(0, len(tokens), _BLOCK):
        counts += np.bincount(np.minimum(tokens[start : start + _BLOCK], common), minlength=common + 1)
    counts, least = counts[:common], 1 if len(tokens) < _FEW_TOKENS else 2
    tables = [_count_followers(tokens, offsets, counts, distance, least) for distance in range(1, DISTANCES + 1)]
    sizes, followers, together = map(np.concatenate, zip(*tables, strict=True))
    stop = function_words(vocabulary.counts, vocabulary.documents, corpus.lines, tokens[offsets[1:] - 1])
    stop = stop[stop < common]
    stop = stop[_company(stop, counts, *tables[0]) >= _LEAST_COMPANY]

    defined = terms.definitions(tokens, offsets, keys, common, stop)
    several = dict.fromkeys([*(words for _, words in defined), *terms.split_forms(keys, common)])
    singles = [*range(common), *terms.lookalikes(keys, common).tolist()][: MOST_TERMS - len(several)]
    sought = [*zip(singles), *several]
    uses = Uses(tokens, offsets, keys, sought)
    kept = np.flatnonzero((uses.counts > 0) | (np.arange(len(sought)) < common))
    rows = {sought[at]: row for row, at in enumerate(kept.tolist())}
    spelt = dict(zip(singles, keys.take(np.array(singles, np.int64)), strict=True))  # several words are common ones
    words = Keys.of([spelt[term[0]] if len(term) == 1 else " ".join(map(spelt.__getitem__, term)) for term in rows])
    definitions = [(acronym, rows[term], times) for (acronym, term), times in defined.items()]
    usage = Usage(
        words=words,
        word_counts=uses.counts[kept],
        offsets=np.append(0, np.cumsum(sizes)),
        followers=followers,
        counts=together,
        function_words=stop,
        sides=uses.sides(kept, common),
        definitions=np.array(definitions, np.int64).reshape(-1, 3),
        topics=topics(all_tokens, all_offsets, common, line_keys),
        from_pairs=line_keys is not None,
    )
    return usage, Passages(words, *uses.passages(kept))


def _company(words: Longs, counts: Longs, sizes: Longs, followers: Ids, together: Ids) -> Doubles:
    """How varied the words on either side of each word are: their entropy, as a share of what chance would give.

    It tells `of` from `virtual`, which is as frequent, and ends no line either, but keeps to `card`.
    """
    after = csr_array((together, followers, np.append(0, np.cumsum(sizes))), (len(counts), len(counts)))

    def entropies(rows: csr_array) -> Doubles:
        return np.array([_entropy(rows.data[start:stop]) for start, stop in pairwise(rows.indptr)])

    by_chance = np.minimum(_entropy(counts[counts > 0]), np.log(counts[words] + 2))
    return np.asarray((entropies(after[words]) + entropies(after[:, words].T.tocsr())) / (2 * by_chance + 1e-9))


def _entropy(counts: Longs) -> float:
    shares = counts / max(1, counts.sum())
    return float(-shares @ np.log(shares))


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Like the arrays of a mapped corpus, or the kernels would compile again."""
    view = array.view()
    view.flags.writeable = False
    return view


def _sample(tokens: Ids, offsets: Longs, size: int) -> tuple[Ids, Longs]:
    """The corpus or, of a large one, runs of tokens from all over it. The end of a run ends a line."""
    if len(tokens) <= size:
        return tokens, offsets
    run = size // _SAMPLE_RUNS
    runs, breaks = [], []
    for number, start in enumerate(np.linspace(0, len(tokens) - run, _SAMPLE_RUNS, dtype=np.int64).tolist()):
        runs.append(tokens[start : start + run])
        first, last = np.searchsorted(offsets, [start + 1, start + run])
        breaks.append(np.append(start, offsets[first:last]) - start + number * run)
    sample = np.concatenate(runs)
    return sample, np.append(np.concatenate(breaks), len(sample))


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

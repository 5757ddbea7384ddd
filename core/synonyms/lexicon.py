"""A version's words, with what is known of each: all that synonyms are judged by, whatever kind of model it is."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Floats, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.search.filters import frequent_keys
from core.search.scan import Mask, unit
from core.synonyms import analyzers
from core.synonyms.evidence import COMMON_WORDS, DISTANCES
from core.synonyms.pairs import LONGEST_TERM, Candidate
from core.text.function_words import function_words
from core.text.phrases import JOINER

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_JOINT = re.compile(rf"(?<=[^{JOINER}]){JOINER}(?=[^{JOINER}])")
_NUMBER = re.compile(r"(?<![^\W_])\d")  # a word that starts as one
_WORD_START = "▁Ġ"  # how SentencePiece and byte-level BPE mark it
_MOST_DIMENSIONS = 512
_RANKED_KEYS, _RANKED_FUNCTION_WORDS = 5000, 100


def has_words(embedding: Embedding) -> bool:
    if embedding.usage:
        return True
    of_items = embedding.reader and embedding.reader.events
    return not (of_items or (embedding.params and embedding.params.algorithm == "two-tower"))


def require_words(embedding: Embedding) -> None:
    if not has_words(embedding):
        raise Invalid("no_words", "This version's keys are items, and synonyms are of words. Train a model on text.")


def term_of(embedding: Embedding, key: str) -> str:
    """A key as a search engine should get it: a learnt phrase is its words."""
    return " ".join((_JOINT.sub(" ", key) if embedding.phrases else key).split())


def examples_of(embedding: Embedding, term: str) -> list[str]:
    """A few passages of the corpus that have the term."""
    if embedding.passages is None:
        return []
    found = map(embedding.passages.of, [term, *embedding.tokenizer.spellings(term), term.lower()])
    return [term_of(embedding, passage) for passage in next(filter(None, found), [])]


def among_frequent(
    embedding: Embedding, candidates: Sequence[Candidate], limit: int | None, min_count: int | None
) -> Sequence[Candidate]:
    """Those whose terms are both among the `limit` most frequent words, and both occur `min_count` times."""
    if not (limit or min_count):
        return candidates
    lexicon = Lexicon(embedding)
    if min_count and embedding.counts is None and not embedding.usage:
        frequent_keys(embedding, min_count)  # which says that there are no counts
    counts = lexicon.counts.tolist()
    admitted = {
        term for term, count in islice(zip(lexicon.terms, counts, strict=True), limit) if count >= (min_count or 0)
    }
    return [one for one in candidates if one.a in admitted and one.b in admitted]


class Lexicon:
    """Terms by row, the `common` ones first. Only those have vectors, and counts of what follows them."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding, self.usage = embedding, embedding.usage
        self.counts: Longs
        """All 0 for an import."""
        if self.usage:
            self._keys, self.counts, self.common = list(self.usage.words), self.usage.word_counts, self.usage.common
            stop = self.usage.function_words
        else:
            self._keys, self.counts, stop = _without_usage(embedding)
            self.common = min(len(embedding), len(self._keys), COMMON_WORDS)
        self.terms = [term_of(embedding, key) for key in self._keys]
        self._function_words = {self.terms[row].lower() for row in stop.tolist() if row < len(self.terms)}

    @cached_property
    def usable(self) -> Mask:
        """Which terms may be proposed: no function word, number, broken phrase, or term that an analyzer would cut."""
        return np.fromiter(map(self._is_usable, self.terms), bool, len(self.terms))

    def is_whole(self, term: str) -> bool:
        """Whether it neither starts nor ends with a function word."""
        words = term.lower().split()
        return self._function_words.isdisjoint((words[0], words[-1]))

    def _is_usable(self, term: str) -> bool:
        if not (len(term) > 1 or term > "\u2e80") or len(term) > LONGEST_TERM:  # an ideograph is a word
            return False
        if term.isascii() and term.isalpha():  # as most are
            return term.lower() not in self._function_words and term.lower() not in analyzers.ENGLISH_STOP_WORDS
        return is_sound(term) and self.is_whole(term)

    @cached_property
    def vectors(self) -> Floats:
        """(common, dim), of length 1, or 0 for a word that the model lacks."""
        embedding, words = self._embedding, self._keys[: self.common]
        if encoder := embedding.text_encoder:
            vectors = encoder.encode(self.terms[: self.common]).vectors
        else:
            rows = embedding.keys.rows_of(words)
            vectors = embedding.vectors[rows]
            vectors[rows < 0] = 0
        if (dim := vectors.shape[1]) > _MOST_DIMENSIONS:  # a random projection keeps cosines, and bounds the work
            vectors = unit(vectors) @ np.random.default_rng(0).standard_normal((dim, _MOST_DIMENSIONS), np.float32)
        return unit(vectors)

    def cosines(self, a: Longs, b: Longs) -> Floats:
        return row_dots(self.vectors, a, b)

    def topic_cosines(self, a: Longs, b: Longs) -> Floats:
        """Without a corpus to go by, the vectors stand in."""
        return row_dots(self.usage.topics if self.usage else self.vectors, a, b)

    @cached_property
    def following(self) -> "list[csr_array]":
        """By distance from 1, (common, common): how often the column's word follows the row's. Empty without usage."""
        from scipy.sparse import csr_array

        if not (usage := self.usage):
            return []
        size, offsets = self.common, usage.offsets.astype(np.int32)  # or SciPy would widen the followers to match
        whole = csr_array((usage.counts.astype(np.float32), usage.followers, offsets), (DISTANCES * size, size))
        return [whole[at * size : (at + 1) * size].sorted_indices() for at in range(DISTANCES)]


def is_sound(term: str) -> bool:
    """Whether it has no number, and reaches a search engine's index as it is."""
    return len(term) <= LONGEST_TERM and not _NUMBER.search(term) and analyzers.survives(term)


def row_dots(matrix: Floats, a: Longs, b: Longs, step: int = 8192) -> Floats:
    """matrix[a[i]] · matrix[b[i]], in bounded memory."""
    blocks = (np.vecdot(matrix[a[at : at + step]], matrix[b[at : at + step]]) for at in range(0, len(a), step))
    return np.concatenate([np.empty(0, np.float32), *blocks])


def _without_usage(embedding: Embedding) -> tuple[list[str], Longs, Longs]:
    """The keys, counts and function words of a version that has kept nothing else of a corpus."""
    keys = [embedding.keys[row] for row in range(min(len(embedding), COMMON_WORDS))]
    if embedding.pieces:
        keys = _whole_words(embedding, keys)
    elif embedding.counts is not None and embedding.documents is not None:
        stop = function_words(embedding.counts, embedding.documents, embedding.lines or 1)
        return keys, embedding.counts[: len(keys)], stop
    # Files of vectors have their most frequent keys first.
    stop = np.arange(_RANKED_FUNCTION_WORDS if len(embedding) >= _RANKED_KEYS else 0)
    if embedding.counts is None or embedding.pieces:
        return keys, np.zeros(len(keys), np.int64), stop
    return keys, embedding.counts[: len(keys)], stop


def _whole_words(embedding: Embedding, pieces: Iterable[str]) -> list[str]:
    words = dict.fromkeys(piece.lstrip(_WORD_START).lower() for piece in pieces)
    return [word for word in words if word.isalpha() and len(embedding.tokenizer.tokens(word)) == 1]

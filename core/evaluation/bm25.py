"""Keyword search, as a baseline for retrieval, and its combination with another ranking."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from core.arrays import Floats, Longs
from core.errors import Invalid
from core.search.scan import best_of
from core.synonyms import analyzers
from core.text.reader import Reader
from core.text.tokenizer import tokenizer_for

_RANK_CONSTANT = 60  # Cormack et al. 2009, and Elasticsearch's default


class Analysis:
    """From a text to its terms: Lucene's standard analyzer, and then the stop words and the stemmer of a language."""

    def __init__(self, language: str | None, stemmer: str | None = None) -> None:
        import bm25s  # which loads Numba
        import Stemmer

        if language is not None and language not in Stemmer.algorithms():
            message = f"`language` must be null, or one of {', '.join(Stemmer.algorithms())}."
            raise Invalid("invalid_request", message)
        self._is_english = language == "english"
        self._stem = Stemmer.Stemmer(stemmer or language).stemWords if language else list
        listed = "EN" if self._is_english else (language or "").upper()
        self._stop_words = frozenset(getattr(bm25s.stopwords, f"STOPWORDS_{listed}", ()))

    @classmethod
    def of_lucene(cls, language: str | None) -> Self:
        """Its English analyzer has Porter's first stemmer, and not Snowball's."""
        return cls(language, "porter" if language == "english" else None)

    def terms(self, text: str) -> list[str]:
        return self.of_words(analyzers.tokens(text))

    def of_words(self, words: list[str]) -> list[str]:
        words = analyzers.without_possessives(words) if self._is_english else words
        terms: list[str] = self._stem([word for word in words if word not in self._stop_words])
        return terms


class Bm25:
    """An index of documents by `bm25s`."""

    def __init__(self, documents: Sequence[str], language: str | None) -> None:
        import bm25s

        self._analysis, self._tokenizer = Analysis(language), tokenizer_for(Reader())
        self._size = len(documents)
        self._ids: dict[str, int] = {"": 0}
        ids = [[self._ids.setdefault(term, len(self._ids)) for term in self.terms(text)] or [0] for text in documents]
        self._index = bm25s.BM25()
        self._index.index((ids, self._ids), show_progress=False)

    def terms(self, text: str) -> list[str]:
        """A text's stems, without its stop words. Our tokenizer finds the words of scripts that have no spaces."""
        return self._analysis.of_words([part for word in self._tokenizer.tokens(text) for part in word.split("-")])

    def scores(self, terms: Iterable[str]) -> Floats:
        """(documents,): 0 for one that has none of the terms."""
        known = [self._ids[term] for term in terms if term in self._ids]
        return np.asarray(self._index.get_scores_from_ids(known) if known else np.zeros(self._size), np.float32)

    def search(self, queries: Iterable[str], k: int) -> Longs:
        """(queries, k): each one's best documents, and then -1."""
        return np.array([best_matches(self.scores(self.terms(query)), k) for query in queries], np.int64).reshape(-1, k)


def best_matches(scores: Floats, k: int) -> Longs:
    """(k,): the documents with the greatest scores above 0, and then -1."""
    matching = np.flatnonzero(scores > 0)
    return np.asarray(best_of(matching[None], scores[matching][None], k).rows[0])


def fuse(rankings: Sequence[Sequence[str]]) -> list[str]:
    """Reciprocal rank fusion: by Σ 1 / (60 + rank)."""
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, document in enumerate(ranking, 1):
            scores[document] += 1 / (_RANK_CONSTANT + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)

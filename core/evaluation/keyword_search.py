"""BM25 as Lucene scores it, with synonyms added to each query as its `SynonymGraphFilter` adds them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from core.arrays import Doubles, Floats, Longs
from core.evaluation.bm25 import Analysis, best_matches
from core.synonyms.rules import Rule

_K1, _B = 1.2, 0.75

Terms = tuple[str, ...]
Alternatives = dict[Terms, float]
"""What stands in for some terms of a query, those terms included, each with its weight."""


class Expansion:
    """Rules as an engine holds them: analyzed, and merged where their terms have become the same."""

    def __init__(self, rules: Iterable[Rule], analysis: Analysis, weights: bool) -> None:
        self._rules: dict[Terms, Alternatives] = defaultdict(dict)
        for rule in rules:
            if term := tuple(analysis.terms(rule.term)):
                for synonym, weight in [*rule.synonyms.items(), (rule.term, 1)]:
                    if other := tuple(analysis.terms(synonym)):
                        merged = self._rules[term]
                        merged[other] = max(merged.get(other, 0), weight if weights else 1)
        self._longest = max(map(len, self._rules), default=1)

    def clauses(self, terms: Sequence[str]) -> Iterator[Alternatives]:
        """From left to right, the longest match wins."""
        start = 0
        while start < len(terms):
            spans = (tuple(terms[start : start + size]) for size in range(self._longest, 1, -1))
            span = next((span for span in spans if span in self._rules), (terms[start],))
            alternatives = self._rules.get(span, {span: 1})
            if len(alternatives) > 1:
                yield alternatives
            else:
                for term in span:
                    yield {(term,): 1}
            start += len(span)


class KeywordSearch:
    """An index of documents."""

    def __init__(self, documents: Sequence[str], analysis: Analysis) -> None:
        from scipy.sparse import csr_array

        self._analysis = analysis
        self._ids: dict[str, int] = {}
        ids = [[self._ids.setdefault(term, len(self._ids)) for term in analysis.terms(text)] for text in documents]
        lengths = np.array(list(map(len, ids)))
        places = np.fromiter(chain.from_iterable(ids), np.int64), np.repeat(np.arange(len(ids)), lengths)
        self._postings = csr_array((np.ones(lengths.sum()), places), (len(self._ids), len(ids)))
        self._size = max(1, int(np.count_nonzero(lengths)))
        self._norms = _K1 * (1 - _B + _B * _as_stored(lengths) * self._size / max(1, lengths.sum()))

    def search(self, queries: Iterable[str], k: int, expansion: Expansion) -> Longs:
        """(queries, k): each one's best documents, and then -1."""
        return np.array([best_matches(self.scores(query, expansion), k) for query in queries], np.int64).reshape(-1, k)

    def scores(self, query: str, expansion: Expansion) -> Floats:
        scores = np.zeros(len(self._norms))
        for clause in expansion.clauses(self._analysis.terms(query)):
            if all(len(terms) == 1 for terms in clause):
                documents, values = self._as_one_term({terms[0]: weight for terms, weight in clause.items()})
                scores[documents] += values
                continue
            # With a synonym of several words, each alternative scores by itself, and needs all its words.
            for terms, weight in clause.items():
                found = [self._as_one_term({term: 1}) for term in terms]
                documents, values = map(np.concatenate, zip(*found, strict=True))
                documents, place, matched = np.unique(documents, return_inverse=True, return_counts=True)
                scores[documents] += weight * np.bincount(place, values, len(documents)) * (matched == len(terms))
        return scores.astype(np.float32)

    def _as_one_term(self, weights: dict[str, float]) -> tuple[Longs, Doubles]:
        """Lucene's `SynonymQuery`: the terms' weighted frequencies add up, under the idf of the most widespread."""
        postings, known = self._postings, [term for term in weights if term in self._ids]
        if not known:
            return np.empty(0, np.int64), np.empty(0)
        spans = [slice(*postings.indptr[self._ids[term] : self._ids[term] + 2]) for term in known]
        documents = np.concatenate([postings.indices[span] for span in spans], dtype=np.int64)
        frequencies = np.concatenate(
            [postings.data[span] * weights[term] for span, term in zip(spans, known, strict=True)]
        )
        if len(known) > 1:
            documents, place = np.unique(documents, return_inverse=True)
            frequencies = np.bincount(place, frequencies)
        widest = max(span.stop - span.start for span in spans)
        idf = np.log(1 + (self._size - widest + 0.5) / (widest + 0.5))
        return documents, idf * frequencies / (frequencies + self._norms[documents])


def _as_stored(lengths: Longs) -> Longs:
    """Lucene keeps a length in a byte: exactly up to 24, and what is beyond that to four bits."""
    beyond = np.maximum(lengths - 24, 0)
    dropped = np.maximum(np.frexp(beyond)[1] - 4, 0)
    return np.asarray(lengths - beyond + (beyond >> dropped << dropped), np.int64)

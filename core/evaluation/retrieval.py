"""Does a search by text find the documents that were judged relevant?"""

from collections.abc import Mapping, Sequence
from math import log2
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from core.arrays import Doubles, Longs
from core.embedding import Embedding
from core.errors import Invalid
from core.evaluation.base import Answers, Figures, Inputs, has_vector, mean
from core.evaluation.bm25 import Analysis, Bm25, fuse
from core.evaluation.keyword_search import Expansion, KeywordSearch
from core.evaluation.retrieval_sets import Entry, is_beir_folder, read_entries, read_judgements, read_pairs
from core.evaluation.testsets import TestSetReader
from core.evaluation.text_task import TextTask
from core.model import Model
from core.schema import Schema
from core.search.scan import Mask, nearest
from core.synonyms.lexicon import require_words
from core.synonyms.rules import Review, Rule, Unreviewed, rules_of

_FUSED = 100  # results of each ranking that go into their combination
_HARMED = 10  # queries that are named
_MAX_QUERIES = 10_000  # spread evenly over the file; the standard error is then at most 0.005

Rankings = list[list[str]]
"""For each query, the ids of documents, best first."""


class Query(NamedTuple):
    id: str
    text: str
    grades: dict[str, float]
    """Of the documents that are relevant, by id."""


class Collection(NamedTuple):
    """What a retrieval task's files hold."""

    queries: list[Query]
    documents: list[Entry]
    """None at all if the version's own keys are searched."""
    read_as: list[dict[str, Any]]


class SynonymExport(Schema):
    """The options of the export that is to be tried."""

    candidates: Unreviewed = "helpful"
    weights: bool = False


class Retrieval(TextTask):
    """nDCG at k of the documents that are nearest to each query; or, with `synonyms`, what those add to BM25's."""

    metrics = ("ndcg", "recall", "mrr", "accuracy")

    kind: Literal["retrieval"]
    dataset: str
    """Relevance judgements; or a BEIR folder as an archive; or, without `queries`, held-out pairs of text and key."""
    queries: str | None = None
    documents: str | None = None
    """Datasets of ids and texts. Without `documents`, a model of documents or pairs searches its own keys."""
    reader: TestSetReader = TestSetReader()
    queries_reader: TestSetReader = TestSetReader()
    documents_reader: TestSetReader = TestSetReader()
    k: int = Field(10, ge=1, le=1000)
    language: str | None = Field("english", max_length=20)
    """Of the stemmer and the stop words for BM25. With null there are none."""
    synonyms: bool | SynonymExport = False
    """Search by keywords, with the model's synonyms and without. The score is the gain in nDCG."""

    def dataset_names(self) -> list[str]:
        return [name for name in (self.dataset, self.queries, self.documents) if name]

    def answer(self, model: Model, inputs: Inputs) -> Answers:
        has_documents = _keys_are_documents(model.embedding)
        queries, documents, read_as = self._read(inputs, searches_keys=has_documents and not self.synonyms)
        ids = [key for key, _ in documents] or list(model.embedding.keys)
        missing = {key for query in queries for key in query.grades}.difference(ids)
        beside = {"documents": len(ids), "missing_documents": len(missing), "read_as": read_as}
        own = _copies_among(documents, queries)

        def outcomes(rankings: Rankings) -> Doubles:
            others = ([key for key in ranking if key != copy] for ranking, copy in zip(rankings, own, strict=True))
            return np.array([measures(keys, query.grades, self.k) for keys, query in zip(others, queries, strict=True)])

        if self.synonyms:
            rules = self._rules(model, inputs)
            before, after = (outcomes(_ids(rows, ids)) for rows in self._search_by_words(rules, queries, documents))
            gains, covered = after[:, 0] - before[:, 0], np.ones(len(queries), bool)
            beside |= {"rules": len(rules), "baselines": {"bm25": self._figures(before)}} | _changes(gains, queries)
            return Answers(covered, gains, self._figures(after) | beside)

        depth = max(self.k, _FUSED) + 1  # one of them may be the query itself
        covered, rows = self._search(model, queries, documents, depth)
        found, baselines = _ids(rows, ids), {}
        if documents:
            by_words = _ids(Bm25(_texts(documents), self.language).search(_texts(queries), depth), ids)
            baselines = {"bm25": by_words, "hybrid": list(map(fuse, zip(found, by_words, strict=True)))}
        beside["baselines"] = {name: self._figures(outcomes(ranked)[covered]) for name, ranked in baselines.items()}
        scored = outcomes(found)
        return Answers(covered, scored[:, 0], self._figures(scored[covered]) | beside)

    def _figures(self, outcomes: Doubles) -> Figures:
        return dict(zip(self.metrics, map(mean, outcomes.T), strict=True))

    def _search(self, model: Model, queries: list[Query], documents: list[Entry], k: int) -> tuple[Mask, Longs]:
        """Which queries have a vector, and what each finds."""
        embedding, vectors = model.embedding, self.vectors(model, _texts(queries))
        searched = self.vectors(model, _texts(documents)) if documents else embedding.vectors
        if documents and _keys_are_documents(embedding):  # a key's own vector has what was learnt of it from pairs
            known = embedding.keys.rows_of(key for key, _ in documents)
            searched[known >= 0] = embedding.vectors[known[known >= 0]]
        rows = nearest(searched, vectors, k).rows
        rows[~(covered := has_vector(vectors))] = -1
        return covered, rows

    def _rules(self, model: Model, inputs: Inputs) -> list[Rule]:
        require_words(model.embedding)
        review = Review(inputs.read_synonyms())
        return rules_of(review.accepted() + review.unreviewed(model.synonyms, self._export.candidates))

    def _search_by_words(self, rules: list[Rule], queries: list[Query], documents: list[Entry]) -> list[Longs]:
        """Without the rules, and with them."""
        analysis = Analysis.of_lucene(self.language)
        index = KeywordSearch(_texts(documents), analysis)
        expansions = (Expansion(some, analysis, self._export.weights) for some in ([], rules))
        return [index.search(_texts(queries), self.k + 1, expansion) for expansion in expansions]

    @property
    def _export(self) -> SynonymExport:
        return self.synonyms if isinstance(self.synonyms, SynonymExport) else SynonymExport()

    def _read(self, inputs: Inputs, searches_keys: bool) -> Collection:
        folder = self.dataset if is_beir_folder(self.dataset, inputs) else None

        def part(name: str | None, reader: TestSetReader, usual: str) -> tuple[str, TestSetReader, Inputs]:
            files = reader.files or (usual if (name or folder) == folder else None)
            return name or self.dataset, reader.model_copy(update={"files": files}), inputs

        if self.queries or folder:
            judgements, read_as = read_judgements(*part(self.dataset, self.reader, "test.tsv*"))
            entries, queries_read_as = read_entries(*part(self.queries, self.queries_reader, "queries.jsonl*"))
            texts, read_as = dict(entries), read_as + queries_read_as
        else:
            self._refuse_trained_pairs(inputs)
            judgements, read_as = read_pairs(self.dataset, self.reader, inputs)
            texts = {text: text for text, _, _ in judgements}
        grades: dict[str, dict[str, float]] = {}
        for query, document, grade in judgements:
            if grade > 0 and query in texts:
                grades.setdefault(query, {})[document] = grade
        if not grades:
            raise self._refusal("No query has a relevant document", "Check that the ids are those of the queries.")
        queries = [Query(key, texts[key], relevant) for key, relevant in sorted(grades.items())]
        queries = queries[:: -(-len(queries) // _MAX_QUERIES)]
        if not (self.documents or folder):
            if searches_keys:
                return Collection(queries, [], read_as)
            raise self._refusal("There is nothing to search", "Name a dataset of ids and texts as `documents`.")
        documents, documents_read_as = read_entries(*part(self.documents, self.documents_reader, "corpus.jsonl*"))
        if {key for query in queries for key in query.grades}.isdisjoint(key for key, _ in documents):
            raise self._refusal("No relevant document is among the documents", "Check that the ids are the same.")
        return Collection(queries, documents, read_as + documents_read_as)

    def _refuse_trained_pairs(self, inputs: Inputs) -> None:
        if any(sha256 == inputs.source(self.dataset).sha256 for sha256, _ in inputs.trained_on):
            message = f"This version, or one that it came from, was trained on {self.dataset}. Use held-out pairs."
            raise Invalid("trained_on", message, dataset=self.dataset)

    def _refusal(self, cause: str, way_out: str) -> Invalid:
        return Invalid("bad_test_set", f"{cause}, for {self.dataset}. {way_out}", dataset=self.dataset)


def measures(ranking: Sequence[str], grades: Mapping[str, float], k: int) -> tuple[float, float, float, float]:
    """nDCG, recall and reciprocal rank at k, as trec_eval has them; and whether the first result is relevant."""
    found = [(rank, grades[key]) for rank, key in enumerate(ranking[:k], 1) if key in grades]
    if not found:
        return 0, 0, 0, 0
    ideal = enumerate(sorted(grades.values(), reverse=True)[:k], 1)
    gain, best_gain = (sum(grade / log2(1 + rank) for rank, grade in ranked) for ranked in (found, ideal))
    first = found[0][0]
    return gain / best_gain, len(found) / len(grades), 1 / first, first == 1


def _copies_among(documents: list[Entry], queries: list[Query]) -> list[str | None]:
    """The id of each query that is itself a document, as in ArguAna, and is not judged to answer itself."""
    texts = dict(documents)
    return [key if key not in grades and texts.get(key, "").endswith(text) else None for key, text, grades in queries]


def _texts(entries: Sequence[Query | Entry]) -> list[str]:
    return [entry.text for entry in entries]


def _ids(rows: Longs, ids: list[str]) -> Rankings:
    return [[ids[row] for row in ranking if row >= 0] for ranking in rows.tolist()]


def _keys_are_documents(embedding: Embedding) -> bool:
    return bool(embedding.text_encoder and embedding.params and embedding.params.algorithm == "two-tower")


def _changes(gains: Doubles, queries: list[Query]) -> Figures:
    """How the gain is spread. A query whose text is its id goes unnamed, since any reader may see a score."""
    worst = [at for at in np.argsort(gains, kind="stable")[:_HARMED].tolist() if gains[at] < 0]
    return {
        "standard_error": float(gains.std(ddof=1) / len(gains) ** 0.5) if len(gains) > 1 else None,
        "better": int(np.count_nonzero(gains > 0)),
        "worse": int(np.count_nonzero(gains < 0)),
        "most_harmed": [queries[at].id for at in worst if queries[at].id != queries[at].text],
    }

"""Synonyms for a search engine: a file in Solr's syntax, or the same rules for Elasticsearch's synonyms API."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain, islice
from typing import Any, Literal

import numpy as np
import orjson
from pydantic import Field, model_validator

from core.arrays import Ids, Longs
from core.errors import TooLarge
from core.formats.base import Export, Writer
from core.formats.neighbors import Graph, Neighbors
from core.synonyms import analyzers
from core.synonyms.analyzers import Analyzer
from core.synonyms.lexicon import among_frequent, term_of
from core.synonyms.pairs import Decision, folded
from core.synonyms.rules import Review, Rule, Unreviewed, rules_of

_SYNTAX = re.compile(r'[\\,=#]|^[-+@"]')  # Solr's own, and what a spreadsheet would take for a formula
_NEIGHBOR_OPTIONS = {"k", "min_score", "mutual", "exact"}
_BLOCK_PAIRS = 1024
_BLOCK_RULES = 256
_MOST_ELASTICSEARCH_RULES = 10_000  # in one set


class Synonyms(Neighbors):
    """The options of both formats. No option but `analyzer` leaves out an accepted pair."""

    candidates: Literal[Unreviewed, "neighbors"] = "helpful"
    """The unreviewed pairs to add: those measured to help, none, all, or each key's nearest neighbours by cosine.
    `k`, `min_score`, `mutual` and `exact` are for `neighbors`, and imply it."""
    analyzer: Analyzer = "standard"
    """With `english`, accepted pairs are left out if its stop words would make it refuse the file."""
    k: int = Field(5, ge=1, le=100)
    """The most neighbours for each key."""
    min_score: float = Field(0.6, ge=-1, le=1)
    """The least cosine."""
    mutual: bool = True
    """Keep a neighbour only if the key is among its k nearest in turn."""

    @model_validator(mode="before")
    @classmethod
    def _neighbors_are_implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not (named := sorted(_NEIGHBOR_OPTIONS & given.keys())):
            return given
        if given.get("candidates", "neighbors") != "neighbors":
            raise ValueError(f"{named[0]} goes only with candidates=neighbors")
        return given | {"candidates": "neighbors"}


class SolrSynonyms(Synonyms):
    weights: bool = False
    """Write `cola|0.4`, for Lucene's delimited boost filter."""


def write_solr(export: Export, options: SolrSynonyms) -> Iterator[bytes]:
    blocks = _rules(export, options, Review(export.read_synonyms()))
    return ("".join(f"{_line(rule, options.weights)}\n" for rule in block).encode() for block in blocks)


def write_elasticsearch(export: Export, options: Synonyms) -> Iterator[bytes]:
    """A rule's id follows from its term, so it is the same in every export. The last candidates give way to a limit."""
    review, most = Review(export.read_synonyms()), _MOST_ELASTICSEARCH_RULES
    if (accepted := len(rules_of(review.accepted(options.analyzer)))) > most:
        message = f"The accepted pairs make {accepted:,} rules, and a set holds {most:,}. Use the format solr."
        raise TooLarge("too_many_synonyms", message, limit=most)
    merged: dict[str, Rule] = {}
    for rule in islice(chain.from_iterable(_rules(export, options, review)), most):
        name = sha256(folded(rule.term).encode()).hexdigest()[:16]
        merged.setdefault(name, rule).synonyms.update(rule.synonyms)
    entries = [{"id": name, "synonyms": _line(rule, weights=False)} for name, rule in merged.items()]
    return iter([orjson.dumps({"synonyms_set": entries}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)])


def _rules(export: Export, options: Synonyms, review: Review) -> Iterator[list[Rule]]:
    """In blocks, with the accepted pairs' first."""
    embedding, pairs = export.version.embedding, review.accepted(options.analyzer)
    later: Iterator[list[Rule]] = iter([])
    if options.candidates == "neighbors":
        later = _neighbor_rules(Graph(export.version, options), options, review)
    elif options.candidates != "none":
        candidates = among_frequent(embedding, export.version.synonyms, options.limit, options.min_count)
        pairs += review.unreviewed(candidates, options.candidates)
    rules = rules_of(pairs)
    return chain((rules[start : start + _BLOCK_RULES] for start in range(0, len(rules), _BLOCK_RULES)), later)


def _neighbor_rules(graph: Graph, options: Synonyms, review: Review) -> Iterator[list[Rule]]:
    """A neighbour's weight is its cosine."""
    embedding = graph.version.embedding
    # Filled in on demand, so that the download starts at once and no key is searched for twice.
    table, searched = np.empty((len(embedding), options.k), np.int32), np.zeros(len(embedding), bool)
    cosines = np.empty(table.shape, np.float16)

    def near(rows: Longs) -> Ids:
        new = np.unique(rows[~searched[rows]])
        (table[new], cosines[new]), searched[new] = graph.near(new), True
        return table[rows]

    def pair(row: int, other: int, cosine: float) -> Decision:
        a, b = (term_of(embedding, embedding.keys[at]) for at in (row, other))
        return Decision(a, b, "accepted", one_way=True, weight=min(1, max(0.01, round(cosine, 2))))

    def is_usable(a: str, b: str) -> bool:
        return analyzers.survives(a) and analyzers.survives(b) and folded(a) != folded(b) and review.leaves_open(a, b)

    for rows in graph.batches(_BLOCK_PAIRS // options.k):
        found = near(rows)
        if options.mutual:
            query, place = np.nonzero(found >= 0)
            one_sided = (near(found[query, place].astype(np.int64)) != rows[query, None]).all(axis=1)
            found[query[one_sided], place[one_sided]] = -1
        query, place = np.nonzero(found >= 0)
        pairs = map(pair, rows[query].tolist(), found[query, place].tolist(), cosines[rows[query], place].tolist())
        yield rules_of([one for one in pairs if is_usable(one.a, one.b)])


def _line(rule: Rule, weights: bool) -> str:
    """The term stands on both sides, because an engine replaces the left with the right."""

    def written(term: str, weight: float = 1) -> str:
        if not weights:
            return _SYNTAX.sub(r"\\\g<0>", term)
        text = _SYNTAX.sub(r"\\\g<0>", term.replace("|", " ").strip())  # the boost filter knows no escape for it
        return text if weight == 1 else f"{text}|{np.format_float_positional(weight)}"

    right = [written(rule.term), *(written(synonym, weight) for synonym, weight in rule.synonyms.items())]
    return f"{right[0]} => {', '.join(right)}"


WRITER = Writer(write_solr, "synonyms.txt", "text/plain", SolrSynonyms)
ELASTICSEARCH_WRITER = Writer(write_elasticsearch, "synonyms.json", "application/json", Synonyms)

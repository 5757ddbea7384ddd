"""A synonyms file for Solr, Elasticsearch and OpenSearch."""

import re
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from core.arrays import Ids, Longs
from core.embedding import Embedding
from core.formats.base import Export, Writer
from core.formats.neighbors import Graph, Neighbors
from core.formats.writing import escaped
from core.text.phrases import JOINER

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]|^ | \Z")  # Solr reads by lines, and trims each term
_SYNTAX = re.compile(r'[\\,=#]|^[-+@"]')  # Solr's own, and what a spreadsheet would take for a formula
_JOINT = re.compile(rf"(?<=[^{JOINER}]){JOINER}(?=[^{JOINER}])")
_BLOCK_PAIRS = 1024


class Synonyms(Neighbors):
    k: int = Field(5, ge=1, le=100)
    """The most neighbours for each key."""
    min_score: float = Field(0.6, ge=-1, le=1)
    """The least cosine."""
    mutual: bool = True
    """Keep a synonym only if the key is among its k nearest in turn."""


def write(export: Export, options: Synonyms) -> Iterator[bytes]:
    return _rules(Graph(export.version, options), options)


def _rules(graph: Graph, options: Synonyms) -> Iterator[bytes]:
    embedding = graph.version.embedding
    keys = embedding.keys
    # Filled in on demand, so that the download starts at once and no key is searched for twice.
    table, searched = np.empty((len(keys), options.k), np.int32), np.zeros(len(keys), bool)

    def near(rows: Longs) -> Ids:
        new = np.unique(rows[~searched[rows]])
        table[new], searched[new] = graph.near(new).rows, True
        return table[rows]

    for rows in graph.batches(_BLOCK_PAIRS // options.k):
        found = near(rows)
        if options.mutual:
            query, place = np.nonzero(found >= 0)
            one_sided = (near(found[query, place].astype(np.int64)) != rows[query, None]).all(axis=1)
            found[query[one_sided], place[one_sided]] = -1
        synonyms = zip(rows.tolist(), found.tolist(), strict=True)
        yield "".join(_rule(embedding, row, others) for row, others in synonyms if max(others) >= 0).encode()


def _rule(embedding: Embedding, row: int, synonyms: list[int]) -> str:
    """The key stands on both sides, because Solr replaces the left with the right."""
    terms = [_SYNTAX.sub(r"\\\g<0>", escaped(embedding.keys, at, _UNWRITABLE)) for at in [row, *synonyms] if at >= 0]
    if embedding.phrases:  # a search engine's analyser sees a phrase as its words
        terms = [_JOINT.sub(" ", term) for term in terms]
    return f"{terms[0]} => {', '.join(terms)}\n"


WRITER = Writer(write, "synonyms.txt", "text/plain", Synonyms)

"""Embeddings to write and read back."""

from dataclasses import replace

import numpy as np

from core.catalog_table import CatalogTable
from core.embedding import Embedding, Weights
from core.limits import Limits
from core.params import Params, SubwordSettings
from core.senses.table import ContextSpace, Senses
from core.subwords import Subwords
from core.synonyms.evidence import DISTANCES, Usage
from core.text.phrases import Phrases
from core.text.reader import Reader
from core.training.cataloging import with_catalog
from core.training.recommending import train_recommender
from core.vocabulary import Keys, Vocabulary
from tests.corpora import corpus_of, planted_topics, resolved


def embedding_of(keys, vectors=None, counts=None):
    if vectors is None:
        vectors = np.random.default_rng(0).standard_normal((len(keys), 3))
    return Embedding(Keys.of(keys), np.array(vectors, np.float32), None if counts is None else np.array(counts))


def rows_of(imported):
    return dict(zip(imported.embedding.keys, imported.embedding.vectors.tolist(), strict=True))


def complete_embedding():
    """With every part that a word2vec version can have."""
    random = np.random.default_rng(1)

    def floats(*shape):
        return random.random(shape, np.float32)

    settings = SubwordSettings(buckets=10)
    return Embedding(
        keys=Keys.of(["oak", "elm", "red_oak"]),
        vectors=floats(3, 4),
        counts=np.array([9, 7, 5]),
        documents=np.array([4, 3, 2]),
        lines=6,
        rare=Vocabulary(Keys.of(["fern"]), np.array([2]), np.array([1])),
        weights=Weights(floats(3, 4), floats(2, 4), tree=np.array([[1, 2], [0, 3]], np.int32)),
        center=floats(4),
        subwords=Subwords(settings, np.array([1, 4, 9], np.int32), floats(3, 4)),
        senses=Senses(
            rows=np.array([0, 0]),
            shares=np.array([0.6, 0.4], np.float32),
            vectors=floats(2, 4),
            centroids=floats(2, 4),
            example_text=np.frombuffer(b"an oakoak leaf", np.uint8),
            example_offsets=np.array([0, 6, 14]),
            space=ContextSpace(floats(3), floats(5), floats(4), floats(4, 4), spread=0.1),
        ),
        params=resolved(loss="hierarchical", dim=4, subwords=settings),
        reader=Reader(phrases=True),
        phrases=Phrases.of([[("red", "oak")]]),
        usage=Usage(
            words=Keys.of(["oak"]),
            word_counts=np.array([9]),
            offsets=np.array([0, *[1] * DISTANCES]),
            followers=np.array([0], np.int32),
            counts=np.array([2], np.int32),
            function_words=np.array([0]),
            sides=np.zeros((1, 2, 2), np.int32),
            definitions=np.array([[0, 0, 1]]),
            topics=floats(1, 2),
        ),
        recent=floats(3),
    )


def complete_recommender():
    """With every part that a two-tower version of a log can have."""
    corpus = corpus_of(planted_topics(topics=2, words=4, lines=300, length=4))
    titles = {"title": [f"topic {key[1]}" for key in corpus.vocabulary.keys]}
    table = CatalogTable(corpus.vocabulary.keys, titles, titles, {}, [], {})
    trained = train_recommender(corpus, Params(solver="least-squares", dim=8), Limits(), catalog=table)
    embedding = with_catalog(trained, table, uploaded_at=1.0).embedding
    return replace(embedding, recommender=replace(embedding.recommender, temperature=0.1))  # only a softmax has one

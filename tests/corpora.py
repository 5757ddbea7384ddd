"""Small corpora with planted answers."""

from collections import Counter

import numpy as np

from core.corpus import Corpus
from core.params import Params
from core.text.reader import Reader
from core.training.defaults import resolve
from core.vocabulary import Keys, Vocabulary


def corpus_of(lines, reader=None):
    """A Corpus from strings or lists of tokens, made without the encoder."""
    lines = [line.split() if isinstance(line, str) else line for line in lines]
    lines = [line for line in lines if line]
    counts = dict(Counter(token for line in lines for token in line).most_common())
    documents = Counter(token for line in lines for token in set(line))
    ids = {key: row for row, key in enumerate(counts)}
    tokens = np.array([ids[token] for line in lines for token in line], np.int32)
    vocabulary = Vocabulary(Keys.of(counts), np.array([*counts.values()]), np.array([documents[key] for key in counts]))
    tally = {"rows_read": len(lines), "rows_empty": 0, "tokens": len(tokens)}
    return Corpus(tokens, np.cumsum([0, *map(len, lines)]), vocabulary, reader or Reader(), None, tally)


def resolved(**params):
    """Every setting of word2vec or GloVe, as a version has them."""
    return resolve(Params(**params), corpus_of(["oak elm"]))


def planted_topics(topics=8, words=12, lines=3000, length=12, seed=0, strays=0.0):
    """Lines of text, each drawn from one topic but for a share of strays. Word w of topic t is `t{t}w{w}`."""
    random = np.random.default_rng(seed)
    return [
        " ".join(
            f"t{random.integers(topics) if strays and random.random() < strays else topic}w{word}"
            for word in random.integers(words, size=length)
        )
        for topic in random.integers(topics, size=lines)
    ]


def topic_purity(embedding, k=5):
    """The share of each planted word's k nearest neighbours that are of its own topic."""
    unit = embedding.vectors / np.linalg.norm(embedding.vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T
    np.fill_diagonal(cosines, -2)
    topics = np.array([key.split("w")[0] for key in embedding.keys])
    return (topics[np.argsort(-cosines)[:, :k]] == topics[:, None]).mean()

"""Adapting pretrained vectors, whose keys lie in planted topics."""

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import Invalid
from core.formats.model2vec import _Config, _read_tokenizer
from core.limits import Limits
from core.model import Model
from core.params import Params
from core.progress import ignore
from core.search.scan import unit
from core.source import Source
from core.text import encoding
from core.text.reader import Reader
from core.training.adaptation import adapt
from core.vocabulary import Keys
from tests.pieces import ROWS, folder, mean_of

TOPICS = [[f"{letter}{number}" for number in range(12)] for letter in "abcdef"]
RANDOM = np.random.default_rng(0)
CENTERS = unit(RANDOM.standard_normal((6, 24)))
VECTORS = (CENTERS.repeat(12, axis=0) + 0.1 * RANDOM.standard_normal((72, 24))) * RANDOM.uniform(1, 5, (72, 1))
PRETRAINED = Embedding(Keys.of(word for topic in TOPICS for word in topic), VECTORS.astype(np.float32))


@pytest.fixture
def adapted(tmp_path):
    def run(topics, pretrained=PRETRAINED, **params):
        random = np.random.default_rng(1)
        lines = (" ".join(random.choice(topics[line % len(topics)], 8)) for line in range(2000))
        (path := tmp_path / "text").write_text("\n".join(lines))
        corpus = encoding.encode([Source("text", path, "")], Reader(), tmp_path / "corpus", Limits(), 1, ignore)
        return adapt(corpus, Params(threads=1, **params), pretrained, Limits(), tmp_path).embedding

    return run


def closeness(embedding, key):
    return CENTERS @ unit(embedding.vectors[embedding.row(key)])


@pytest.mark.parametrize("params", [{}, {"algorithm": "cbow"}, {"loss": "hierarchical"}, {"loss": "softmax"}])
def test_new_words_join_their_topic_and_old_ones_keep_theirs(adapted, params):
    # The corpus has half of each of five topics, a new word in one, and the word f0 in another than its own.
    topics = [[*TOPICS[0][:6], "novel"], [*TOPICS[1][:6], "f0"], *(topic[:6] for topic in TOPICS[2:5])]
    embedding = adapted(topics, **params)
    assert list(embedding.keys) == [*PRETRAINED.keys, "novel"]
    assert closeness(embedding, "novel").argmax() == 0
    assert closeness(embedding, "f0")[1] > closeness(PRETRAINED, "f0")[1] + 0.1
    assert [closeness(embedding, key).argmax() for topic in TOPICS[:5] for key in topic] == [*np.arange(60) // 12]
    absent = embedding.counts[:72] == 0
    assert absent.sum() == 41 and embedding.vectors[:72][absent].tobytes() == PRETRAINED.vectors[absent].tobytes()
    np.testing.assert_allclose(np.linalg.norm(embedding.vectors[:72], axis=1), np.linalg.norm(VECTORS, axis=1), 1e-5)


def test_capitals_are_a_start_for_the_corpus_and_are_still_found_in_texts(adapted):
    cased = Embedding(Keys.of(key.title() for key in PRETRAINED.keys), PRETRAINED.vectors)
    embedding = adapted([topic[:6] for topic in TOPICS], cased)
    assert closeness(embedding, "c3").argmax() == 2
    model = Model.of(embedding)
    (found,) = model.embed(["C11"], model.pooler())
    np.testing.assert_allclose(found.vector, VECTORS[35], atol=1e-5)


def test_a_model_of_pieces_gains_whole_words_and_still_embeds_any_text(adapted):
    tokenizer, pieces = _read_tokenizer(folder()["tokenizer.json"].encode(), _Config())
    embedding = adapted([["oak", "tree", "oaks"], ["pass", "zzz"]], Embedding(Keys.of(pieces), ROWS, pieces=tokenizer))
    assert sorted(list(embedding.keys)[len(pieces) :]) == ["oaks", "zzz"] and embedding.row("ZZZ") >= len(pieces)
    np.testing.assert_allclose(embedding.text_encoder.encode(["pasword"]).vectors[0], mean_of("pas ##word"), atol=1e-6)


@pytest.mark.parametrize(
    ("topics", "params", "message"),
    [
        (TOPICS, {"dim": 16}, "24 dimensions"),
        (TOPICS, {"algorithm": "glove"}, "GloVe"),
        (TOPICS, {"subwords": True}, "params.subwords"),
        ([["oak", "elm"]], {}, "knows none"),
    ],
)
def test_what_cannot_be_adapted_is_refused(adapted, topics, params, message):
    with pytest.raises(Invalid, match=message):
        adapted(topics, **params)

from dataclasses import replace

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.limits import Limits
from core.params import Params
from core.retraining.alignment import rotated
from core.retraining.matching import matching_rows
from core.search.scan import nearest, unit
from core.senses.choice import disambiguate, sense_probabilities, sense_vectors
from core.senses.contexts import context_space, contexts_at
from core.senses.induction import check_memory, induce
from core.training.train import train
from core.vocabulary import Keys
from tests.ambiguous import AMBIGUOUS, ambiguous_lines, topic_of
from tests.calls import QUICK
from tests.corpora import corpus_of


@pytest.fixture(scope="module")
def corpus():
    return corpus_of(ambiguous_lines())


@pytest.fixture(scope="module")
def plain(corpus, tmp_path_factory):
    return train(corpus, Params(**QUICK), Limits(), tmp_path_factory.mktemp("train")).embedding


def with_senses(embedding, corpus, max_senses=5, threads=2):
    return replace(embedding, senses=induce(embedding, corpus, np.arange(len(embedding)), max_senses, threads))


def topics(model, word):
    row = model.row(word)
    vectors = sense_vectors(model, row)
    hits = nearest(model.vectors, vectors, 5, exclude=np.full((len(vectors), 1), row))
    return [topic_of(model.keys[hit] for hit in some) for some in hits.rows.tolist()]


@pytest.mark.parametrize("method", [{}, {"algorithm": "cbow", "loss": "hierarchical"}, {"algorithm": "glove"}])
def test_planted_senses_are_found_and_no_others(corpus, method, tmp_path):
    params = {"dim": 16, "epochs": 30, "threads": 1} if "glove" in method.values() else QUICK
    model = with_senses(train(corpus, Params(**params, **method), Limits(), tmp_path).embedding, corpus)
    for word, chances in AMBIGUOUS.items():
        chosen = [disambiguate(model, model.row(word), f"t{topic}w0 t{topic}w1")[0] for topic in chances]
        assert chosen == list(range(len(chances)))
        if not method:  # on so clean a corpus, the others put even the plain word far from its topics
            assert topics(model, word) == list(chances)
        shares = np.array([*chances.values()]) / sum(chances.values())
        np.testing.assert_allclose(model.senses.shares[model.senses.of(model.row(word))], shares, atol=0.06)
    for row, key in enumerate(model.keys):
        if key not in AMBIGUOUS:
            np.testing.assert_array_equal(sense_vectors(model, row), model.vectors[row : row + 1])


def test_a_word_in_both_of_only_two_topics(tmp_path):
    corpus = corpus_of(ambiguous_lines(topics=2))
    model = with_senses(train(corpus, Params(**QUICK), Limits(), tmp_path).embedding, corpus)
    assert topics(model, "bank") == [0, 1]
    assert len(model.senses.rows) == len(model) + 1


def test_a_corpus_on_one_line(plain):
    by_topic = sorted(ambiguous_lines(), key=lambda line: line.split()[-1][:2])
    assert topics(with_senses(plain, corpus_of([" ".join(by_topic)])), "bank") == [0, 1]


@pytest.mark.parametrize("most", [1, 2])
def test_max_senses(plain, corpus, most):
    model = with_senses(plain, corpus, most)
    assert len(sense_vectors(model, model.row("crane"))) == most


@pytest.mark.parametrize("dim", [3, pytest.param(300, marks=pytest.mark.slow)])  # rows of several panels
def test_the_compiled_context_is_the_one_that_queries_compute(dim):
    corpus = corpus_of(["a b a c unknown d " * 12, "b", "c d"])
    vectors = np.random.default_rng(0).standard_normal((4, dim), np.float32)
    rows = (matching_rows(corpus.vocabulary.keys, Keys.of("abcd")) % 5).astype(np.int32)
    space, text, panel = context_space(vectors, corpus, rows, np.array([24, 13, 13, 13]))
    tokens, terms = rows[corpus.tokens], np.vstack([space.terms(vectors, np.arange(4)), np.zeros(dim)])
    expected = np.zeros((len(tokens), dim))
    for line in np.split(np.arange(len(tokens)), corpus.offsets[1:-1]):
        for place in line:
            near = line[(abs(line - place) <= len(space.nearness)) & (tokens[line] != tokens[place])]
            expected[place] = space.nearness[abs(near - place) - 1] @ terms[tokens[near]]
    np.testing.assert_allclose(contexts_at(text, np.arange(len(tokens)), panel)[:, :dim], unit(expected), atol=1e-4)


def test_choosing_a_sense(plain, corpus):
    model = with_senses(plain, corpus)
    bank = model.row("bank")
    assert disambiguate(model, bank, "t0w1 t0w2 Bank t0w3")[0] == 0
    assert disambiguate(model, bank, "t1w1 zzqx t1w2")[0] == 1
    assert disambiguate(model, bank, "t0w1 " * 100 + "t1w1 t1w2 " * 10 + "bank t1w3")[0] == 1
    np.testing.assert_allclose(disambiguate(model, bank, "zzqx bank")[1], model.senses.shares[model.senses.of(bank)])

    turned = rotated(model, np.linalg.qr(np.random.default_rng(0).standard_normal((16, 16), np.float32))[0])
    question = bank, ["t0w1", "t1w1"], ["t5w1"]
    np.testing.assert_allclose(sense_probabilities(turned, *question), sense_probabilities(model, *question), atol=1e-4)
    assert topics(turned, "bank") == [0, 1]


@pytest.mark.parametrize("lines", [["zzqx yyqx"], ["bank", "crane zzqx"]])
def test_text_that_gives_no_context(plain, lines):
    with pytest.raises(Invalid, match="occurs in the corpus"):
        with_senses(plain, corpus_of(lines))


def test_a_job_that_cannot_fit_is_refused():
    model = Embedding(Keys.of("ab"), np.ones((2, 1000), np.float32))
    with pytest.raises(TooLarge, match="Lower `top`"):
        check_memory(model, keys=100_000, max_senses=5, threads=2, allowed=2**30)

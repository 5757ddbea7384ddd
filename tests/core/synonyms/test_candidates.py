"""Candidates, against planted pairs."""

from dataclasses import replace

import numpy as np
import pytest

from core.embedding import Embedding
from core.synonyms.candidates import candidates_of
from core.synonyms.gathering import gather
from core.synonyms.kinds import differ_by_prefix, kind_by_spelling
from core.synonyms.lexicon import examples_of
from core.synonyms.pairs import identity
from core.text.reader import Reader
from core.vocabulary import Keys
from tests import support_desk
from tests.corpora import corpus_of
from tests.texts import encoded


def by_pair(embedding):
    return {identity(one.a, one.b): one for one in candidates_of(embedding)}


@pytest.mark.parametrize(
    ("a", "b", "kind", "helps"),
    [
        ("pasword", "password", "misspelling", True),
        ("top up", "top-up", "variant", False),
        ("top up", "topup", "variant", False),
        ("colour", "color", "variant", True),
        ("mri", "magnetic resonance imaging", "abbreviation", False),
        ("wallet", "wallets", "inflection", True),
        ("sofa", "couch", "related", False),
    ],
)
def test_each_kind_is_found_with_passages(desk, a, b, kind, helps):
    found = by_pair(desk)[identity(a, b)]
    assert (found.kind, found.helps, found.one_way) == (kind, helps, kind == "misspelling")
    for term in a, b:
        assert examples_of(desk, term)
        assert all(term in passage for passage in examples_of(desk, term))


def test_a_misspelling_may_be_below_min_count_and_leads_to_the_right_word(desk):
    assert "pasword" not in desk.keys
    assert [one[:2] for one in candidates_of(desk) if one.kind == "misspelling"] == [("pasword", "password")]


def test_opposites_rank_below_synonyms_though_their_vectors_are_as_close(desk):
    vectors = desk.vectors.copy()
    vectors[desk.row("cold")], vectors[desk.row("cola")] = vectors[desk.row("hot")], vectors[desk.row("soda")]
    found = by_pair(replace(desk, vectors=vectors))
    assert found[identity("soda", "cola")].score > 0.9 > found[identity("hot", "cold")].score
    assert [one.score for one in found.values()] == sorted((one.score for one in found.values()), reverse=True)


def test_function_words_and_numbers_are_left_out(desk):
    assert {"my", "with", "the", "in", "100", "20"}.isdisjoint(term for one in candidates_of(desk) for term in one[:2])


def test_phrases_are_proposed_as_their_words_unless_they_are_broken(tmp_path):
    corpus = encoded(tmp_path, support_desk.corpus(), phrases={"threshold": 0.3})
    keys = corpus.vocabulary.keys
    assert {"my_password", "magnetic_resonance"} & set(keys)
    vectors = np.random.default_rng(0).standard_normal((len(keys), 4), np.float32)
    usage, passages = gather(corpus)
    embedding = Embedding(keys, vectors, reader=Reader(), phrases=corpus.phrases, usage=usage, passages=passages)
    phrases = {term for one in candidates_of(embedding) for term in one[:2] if " " in term or "_" in term}
    assert phrases
    assert not any("_" in term or {"the", "with", "in"} & set(term.split()) for term in phrases)


def test_texts_that_led_to_the_same_key_outweigh_vectors():
    pairs = {"sofa": 0, "couch": 0, "lamp": 1, "light": 1, "rug": 2, "carpet": 2, "bin": 3, "trash": 3}
    pairs |= {letter * 3: 4 + at for at, letter in enumerate("bcdfghjklmnpqrs")}
    corpus = corpus_of([f"red {word}" for word in pairs] * 10)
    keys = corpus.vocabulary.keys
    vectors = np.random.default_rng(0).standard_normal((len(keys), 64), np.float32)
    vectors[1:9] = vectors[1] + 0.3 * vectors[9:17]  # by these alone, all eight are alike
    usage, _ = gather(corpus, np.array([*pairs.values()] * 10))
    best = [one for one in candidates_of(Embedding(keys, vectors, usage=usage)) if pairs.get(one.a, 9) < 4][:4]
    assert [pairs[one.a] == pairs[one.b] for one in best] == [True] * 4


def test_an_import_has_candidates_and_none_is_exported_unreviewed(desk):
    found = by_pair(Embedding(desk.keys, desk.vectors))
    assert found[identity("sofa", "couch")].kind == "related"
    assert found[identity("wallet", "wallets")].kind == "inflection"
    assert not any(one.helps for one in found.values())


def test_items_have_no_candidates(desk):
    assert candidates_of(replace(desk, usage=None, reader=Reader(events={"item": "sku", "group": "order"}))) == []


@pytest.mark.parametrize("lines", [["a"], ["a b"], ["oak elm"] * 9, ["1 2 3"] * 9, ["oak"] * 50 + ["oaks"] * 5])
def test_the_smallest_corpora_give_sound_candidates(lines):
    corpus = corpus_of(lines)
    usage, _ = gather(corpus)
    usage.check()
    vectors = np.ones((len(corpus.vocabulary), 2), np.float32)
    found = candidates_of(Embedding(corpus.vocabulary.keys, vectors, usage=usage))
    assert [one[:3] for one in found] == ([("oak", "oaks", "inflection")] if "oaks" in lines else [])


def test_an_import_with_zero_vectors_and_two_cases_of_a_word():
    vectors = np.array([[1, 0], [1, 0], [1, 0.1], [0, 0]], np.float32)
    assert list(by_pair(Embedding(Keys.of(["Sofa", "sofa", "couch", "void"]), vectors))) == ["couch\tsofa"]


@pytest.mark.parametrize(
    ("a", "b", "kind"),
    [
        ("E-Mail", "email", "variant"),
        ("café", "cafe", "variant"),
        ("centre", "center", "variant"),
        ("purchase", "purchases", "inflection"),
        ("книга", "книги", "inflection"),
        ("new york city", "NYC", "abbreviation"),
        ("km", "kilometres", "abbreviation"),
        ("soda", "cola", "related"),
        ("a", "&", "related"),
    ],
)
def test_kinds_by_spelling(a, b, kind):
    assert kind_by_spelling(a, b) == kind_by_spelling(b, a) == kind


def test_words_that_differ_by_a_prefix():
    assert differ_by_prefix("likely", "unlikely") and differ_by_prefix("import", "export")
    assert not differ_by_prefix("mainly", "primarily")

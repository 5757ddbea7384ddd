"""How a trained text model reads a text."""

import random
from dataclasses import replace

import numpy as np
import pytest
from rapidfuzz.distance import OSA

from core import folders
from core.documents.lexicon import signs
from core.documents.spelling import closest_word, spelling_table
from core.documents.term_pairs import ADJACENT, term_pairs
from core.documents.words import words_of
from core.embedding import Embedding
from core.formats.soundness import checked
from core.limits import Limits
from core.text.reader import Reader
from core.training.two_tower.bags import Bags
from core.vocabulary import Keys
from tests.library import SUBJECTS, clicks, documents, search, subject, train

ODD_TEXTS = ["pasword", "国王和王后", "ความรัก", "🙂", "x" * 5000, "never seen\0before", "the of", "ZQ-17/b"]


@pytest.fixture(scope="module")
def trained():
    return train(texts := documents(), clicks(texts, 150)).embedding


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("boundary-layer", "boundary layer"),
        ("wi-fi", "wi fi wifi"),
        ("xk-200", "xk 200 xk200"),
        ("3.14", "3.14"),
        ("don't", "don't"),
        ("l'eau", "l eau"),
        ("c++", "c++"),
        ("北京", "北京 北 京"),
    ],
)
def test_a_token_counts_as_what_it_might_be_searched_by(token, words):
    assert words_of(token) == words.split()


def test_any_text_with_a_word_has_a_vector_of_its_own(trained):
    vectors, counts = trained.texts.encode([*ODD_TEXTS, "", " ?! "])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * len(ODD_TEXTS) + [0, 0], abs=1e-5)
    assert (counts > 0).tolist() == vectors.any(axis=1).tolist()
    assert np.triu(vectors @ vectors.T, 1).max() < 0.6


def test_a_vector_does_not_depend_on_the_other_texts_of_its_batch(trained):
    texts = [*ODD_TEXTS, "", *list(documents(2).values()), " ".join(f"w{n}" for n in range(5000))]
    alone = np.concatenate([trained.texts.encode([text]).vectors for text in texts])
    np.testing.assert_allclose(trained.texts.encode(texts).vectors, alone, atol=1e-5)


@pytest.mark.parametrize("typed", ["pasword", "PASSWORDS!", "passwrod", "ｐａｓｓｗｏｒｄ", "my-password"])
def test_other_spellings_find_the_same_documents(typed):
    embedding = train(texts := documents()).embedding
    assert all("password" in texts[key] for key in search(embedding, typed, 5))


def test_a_new_document_is_found_by_a_word_that_training_never_saw():
    embedding = train(documents(), dim=512).embedding
    new, query = embedding.texts.encode(["Pruning the zorblatt in a greenhouse", "zorblatts"]).vectors
    assert new @ query > 2 * (embedding.vectors @ query).max()
    assert subject(embedding.keys[(embedding.vectors @ new).argmax()]) == "garden"


def test_the_closest_word_is_the_one_that_a_scan_finds():
    chance, words = random.Random(0), " ".join(SUBJECTS.values()).split()
    keys, table = Keys.of(words), spelling_table(words)
    for word in [word for word in words if len(word) > 5] * 5:
        at, letter = chance.randrange(len(word) - 1), chance.choice("aeqxz")
        middle = chance.choice(
            [word[at + 1], letter + word[at + 1], word[at + 1] + word[at], letter + word[at : at + 2]]
        )
        typed = word[:at] + middle + word[at + 2 :]
        assert closest_word(typed, keys, table) == np.argmin([OSA.distance(typed, known) for known in words])
    assert [closest_word(word, keys, table) for word in ("tile", "violin2", "elephant")] == [None] * 3


def test_pairs_of_terms_stay_within_their_text_and_window():
    texts = [[3, 1, 2], [], [7], list(range(12))]
    expected = [
        (owner, code)
        for owner, text in enumerate(texts)
        for at, first in enumerate(text)
        for gap, second in enumerate(text[at + 1 : at + 9])
        for code in [min(first, second) << 31 | max(first, second), ADJACENT | first << 31 | second][: 1 + (gap == 0)]
    ]
    assert sorted(zip(*term_pairs(Bags.of_lists(texts)), strict=True)) == sorted(expected)


def test_the_signs_of_a_hash_are_a_stored_format_and_nearly_orthogonal():
    def split_mix(state):
        state = state * 0x9E3779B97F4A7C15 % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    found = signs(np.arange(300, dtype=np.int32), 700)
    assert np.packbits(found[5, :64] > 0).tobytes() == split_mix(5 << 16 | 1).to_bytes(8, "little")
    assert np.abs(found @ found.T - np.eye(300)).max() < 0.2


def test_markup_and_the_whitespace_tokenizer_apply_to_queries_too():
    marked = train(documents(3), reader=Reader(markup="html")).embedding.texts
    np.testing.assert_array_equal(*marked.encode(["<p class='garlic'>violin</p>", "violin"]).vectors)
    exact = train(documents(3), reader=Reader(tokenizer="whitespace")).embedding.texts
    assert np.vecdot(*exact.encode(["Violins", "violin"]).vectors) < 0.4


def test_a_model_is_the_same_once_stored_checked_and_rotated(trained, tmp_path):
    folders.save(trained, tmp_path)
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((128, 128)))[0].astype(np.float32)
    model = checked(folders.load(Embedding, tmp_path), Limits()).texts.rotated(rotation)
    texts = [*ODD_TEXTS, "violin melody chorus"]
    np.testing.assert_allclose(model.encode(texts).vectors, trained.texts.encode(texts).vectors @ rotation, atol=1e-5)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: replace(model, pairs=model.pairs[1:]),
        lambda model: replace(model, weights=0 * model.weights),
        lambda model: replace(model, lead=float("nan")),
        lambda model: replace(model, unlisted_axes=model.unlisted_axes[:, :8].copy()),
        lambda model: replace(model, lexicon=replace(model.lexicon, numbers=model.lexicon.numbers + 1000)),
        lambda model: replace(model, lexicon=replace(model.lexicon, spellings=model.lexicon.spellings + 100_000)),
        lambda model: replace(model, lexicon=replace(model.lexicon, language="elvish")),
    ],
)
def test_a_damaged_model_from_outside_is_refused(trained, damage):
    with pytest.raises(ValueError, match=r"^texts\."):
        checked(replace(trained, texts=damage(trained.texts)), Limits())

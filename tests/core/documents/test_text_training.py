"""Text models on data with planted answers."""

import random

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import EmbedloomError
from core.limits import Limits
from core.retraining.alignment import align
from core.training.texts.language import language_of
from core.vocabulary import Keys
from tests.library import OTHER_NAMES, SUBJECTS, clicks, code, documents, messages, search, subject, train

UNSEEN = {"cello": "music", "yacht": "sailing", "tulip": "garden"}


def word_vectors(noise):
    """A pretrained model that knows the subjects, and words that no text has."""
    random = np.random.default_rng(0)
    centres = dict(zip(SUBJECTS, random.standard_normal((len(SUBJECTS), 24)), strict=True))
    subjects = {word: name for name, words in SUBJECTS.items() for word in words.split()} | UNSEEN
    vectors = [centres[name] + noise * random.standard_normal(24) for name in subjects.values()]
    return Embedding(Keys.of(map(str.title, subjects)), np.array(vectors, np.float32))


@pytest.mark.parametrize("each", [3, 100])
def test_documents_are_found_by_a_rare_word_and_by_their_subject(each):
    embedding = train(texts := documents(each), dim=512).embedding
    assert np.mean([search(embedding, code(key)) == [key] for key in texts]) > 0.97
    for name, words in SUBJECTS.items():
        assert {subject(key) for key in search(embedding, f"What is {words[:30]}?", 3)} == {name}
    np.testing.assert_allclose(embedding.texts.encode(list(texts.values())).vectors, embedding.vectors, atol=1e-5)


def test_a_document_is_found_by_a_word_of_its_subject_that_it_lacks():
    embedding = train(texts := documents(100), dim=512).embedding
    scores = dict(zip(texts, embedding.vectors @ embedding.texts.encode(["violin"]).vectors[0], strict=True))
    lacking = [score for key, score in scores.items() if subject(key) == "music" and "violin" not in texts[key]]
    assert np.mean(lacking) > np.quantile([score for key, score in scores.items() if subject(key) != "music"], 0.95)


def test_a_single_mention_finds_its_document_among_a_few_long_ones():
    chance, words = random.Random(0), [f"w{number}" for number in range(3000)]
    texts = {f"book{n}": " ".join([*chance.choices(words, k=4000), f"name{n}"]) for n in range(30)}
    embedding = train(texts).embedding
    assert [search(embedding, f"name{n}")[0] for n in range(30)] == list(texts)


def test_chinese_documents_are_found_by_words_and_parts_of_words():
    texts = {"a": "北京大学的图书馆很大。", "b": "我喜欢听古典音乐和弹钢琴。", "c": "今天的天气非常寒冷，下了大雪。"}
    embedding = train(texts).embedding
    assert [search(embedding, text)[0] for text in ("北京", "钢琴曲", "雪")] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "stemmer", "has_stop_words"),
    [
        ("the cat is on a mat", "english", True),
        ("die katze ist auf der matte und schläft", "german", True),
        ("el gato está en la alfombra y los perros", "spanish", True),
        ("η γάτα κοιμάται", "greek", False),
        ("red mug size s m d", "english", False),
    ],
)
def test_the_language_is_told_from_the_words(text, stemmer, has_stop_words):
    language = language_of(dict.fromkeys(text.split(), 1))
    assert (language.stemmer, bool(language.stop_words)) == (stemmer, has_stop_words)


@pytest.mark.parametrize("texts", [{"a": "oak"}, {"a": "oak", "b": "oak"}, {"a": "the", "b": ""}, {"a": "1", "b": "2"}])
@pytest.mark.parametrize("pairs", [[], [("elm", "a")]])
def test_the_smallest_catalogs_train(texts, pairs):
    embedding = train(texts, pairs).embedding
    assert np.isfinite(embedding.vectors).all()
    assert texts[search(embedding, texts["a"])[0]] == texts["a"]


def test_words_beyond_max_vocab_still_find_their_documents():
    embedding = train(texts := documents(5), max_vocab=20, dim=512).embedding
    assert len(embedding.texts.rows) == 20
    assert all(search(embedding, code(key)) == [key] for key in texts)


def test_pairs_learn_labels_and_the_order_of_words():
    both_ways = [(f"{word} from {a} to {b}", f"to-{b}") for word in SUBJECTS for a, b in [("x", "y"), ("y", "x")]]
    trained = train(pairs=messages() + 5 * both_ways)
    assert np.mean(trained.held_out.after == 1) > 0.95
    assert all(search(trained.embedding, text) == [label] for text, label in messages(50, seed=1))
    assert [search(trained.embedding, text)[0] for text in ("from x to y", "from y to x")] == ["to-y", "to-x"]


def test_what_clicks_teach_carries_over_to_documents_that_nobody_clicked():
    texts = documents()
    clicked = dict(list(texts.items())[::5] + list(texts.items())[1::5])
    unclicked = np.array([key not in clicked for key in texts])
    embedding = train(texts, clicks(clicked), dim=256).embedding
    for word, other_name in OTHER_NAMES.items():
        scores = embedding.vectors @ embedding.texts.encode([other_name]).vectors[0]
        assert word in list(texts.values())[np.where(unclicked, scores, -1).argmax()]
    assert np.mean([search(embedding, code(key)) == [key] for key in texts if key not in clicked]) > 0.9


def test_a_few_clicks_rank_their_keys_by_how_often_they_were_chosen():
    embedding = train(documents(), [("opening hours", "money-3")] * 12 + [("opening hours", "music-1")] * 3).embedding
    assert search(embedding, "opening hours", 2) == ["money-3", "music-1"]


@pytest.mark.parametrize("data", [{"texts": documents()}, {"pairs": messages()}])
def test_start_from_gives_meaning_to_words_that_training_never_saw(data):
    embedding = train(**data, start=word_vectors(noise=0.5)).embedding
    assert {word: subject(search(embedding, word)[0]) for word in UNSEEN} == UNSEEN


def test_a_pretrained_model_that_does_harm_gets_little_say():
    chance, words = random.Random(0), [f"w{number}" for number in range(5000)]
    texts = {str(n): " ".join(chance.choices(chance.sample(words, 25), k=40)) for n in range(300)}
    noise = Embedding(Keys.of(words), np.random.default_rng(0).standard_normal((len(words), 2), np.float32))
    trained = train(texts, start=noise, dim=256)
    assert "`start_from`" in trained.notices[0]
    part = trained.embedding.texts.pretrained
    assert part is None or np.square(part.projection).sum(axis=1).max() < 0.15


def test_the_result_does_not_depend_on_threads():
    texts = documents()
    first, *others = (train(texts, clicks(texts, 600), threads=threads).embedding for threads in (1, 3, 64))
    for other in others:
        np.testing.assert_array_equal(first.vectors, other.vectors)
        np.testing.assert_array_equal(first.texts.rows, other.texts.rows)


@pytest.mark.parametrize("data", [lambda n: {"texts": documents(40 + 4 * n)}, lambda n: {"pairs": messages(seed=n)}])
def test_stored_vectors_of_any_text_survive_a_retraining(data):
    old, new = (train(**data(n), seed=n).embedding for n in (0, 1))
    new, fit = align(new, old)
    texts = [text for text, _ in messages(30, seed=2)] + ["zorblatt"]
    assert fit.aligned
    assert np.vecdot(old.texts.encode(texts).vectors, new.texts.encode(texts).vectors).min() > 0.8


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"texts": {"a": "?", "b": ""}}, "empty_corpus"),
        ({"epochs": 3}, "invalid_request"),
        ({"solver": "softmax"}, "invalid_request"),
        ({"dim": 2}, "invalid_request"),
        ({"limits": Limits(max_job_memory=1 << 20)}, "model_too_large"),
        ({"start": Embedding(Keys.of(["樱"]), np.ones((1, 4), np.float32))}, "no_shared_words"),
    ],
)
def test_refusals(changes, code):
    with pytest.raises(EmbedloomError) as refused:
        train(**{"texts": documents(2)} | changes)
    assert refused.value.code == code

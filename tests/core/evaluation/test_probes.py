"""Classification and tagging, on planted answers."""

import csv
import io
import json

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.evaluation import probe
from core.evaluation.classification import token_weights
from core.evaluation.tagging import entities
from core.limits import Limits
from core.text.reader import Reader
from core.vocabulary import Keys

random = np.random.default_rng(0)
WORDS = [f"{topic}{i}" for topic in ("tree", "car", "filler") for i in range(200)]
VECTORS = (
    np.repeat(np.eye(8)[:3], 200, axis=0) + random.normal(size=(600, 8)) * np.repeat([0.05, 0.05, 2], 200)[:, None]
)
MODEL = Embedding(Keys.of(WORDS), VECTORS.astype(np.float32), reader=Reader())
TEXTS = [(topic, f'{topic}{i}, "so"') for topic in ("tree", "car") for i in range(50)]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def tabbed(rows):
    return "".join(f"{label}\t{text}\n" for label, text in rows)


def test_vectors_label_texts_whose_words_the_baseline_never_saw(scored):
    found = scored(
        MODEL, "classification", tabbed(TEXTS), test=tabbed([("tree", "tree99"), ("car", "car99"), ("car", "zz")])
    )
    assert (found.score, found.macro_f1, found.covered, found.score_on_all) == (1, 1, 2, pytest.approx(2 / 3))
    assert found.converged
    assert found.baselines == {"majority": 0.5, "bag_of_words": 0.5}


@pytest.mark.parametrize("weighting", ["chi2", "pmi"])
def test_supervised_weights_find_the_words_that_matter(scored, weighting):
    random = np.random.default_rng(1)
    texts = [
        (topic, " ".join([f"{topic}{i % 4}", *(f"filler{j}" for j in random.integers(30, size=12))]))
        for topic in ("tree", "car")
        for i in range(300)
    ]
    plain = scored(MODEL, "classification", tabbed(texts)).score
    assert scored(MODEL, "classification", tabbed(texts), weighting=weighting).score > plain + 0.1


@pytest.mark.parametrize("weighting", ["mean", "idf", "chi2", "pmi"])
def test_random_labels_cannot_be_learnt_even_from_copies(scored, weighting):
    random = np.random.default_rng(2)
    texts = [(random.choice(["a", "b"]), " ".join(random.choice(WORDS, 3))) for _ in range(400)]
    found = scored(MODEL, "classification", tabbed(texts * 3), weighting=weighting)
    assert found.score < 0.65 and found.baselines["bag_of_words"] < 0.65


def test_chi2_weights_follow_the_statistic():
    random = np.random.default_rng(3)
    present, labels = random.random((200, 6)) < 0.3, random.integers(2, size=200)
    tables = [[[np.sum((column == p) & (labels == c)) for p in (0, 1)] for c in (0, 1)] for column in present.T]
    roots = np.sqrt([chi2_contingency(cells, correction=False).statistic for cells in tables])
    assert token_weights(csr_array(present), labels, "chi2") == pytest.approx(roots + 0.1 * roots.mean())


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", table([("Label", "Text"), *TEXTS]), {}),
        ("a.csv", "My texts\n\n" + table([("review", "topic"), *(row[::-1] for row in TEXTS)], delimiter=";"), {}),
        ("a.tsv", table(TEXTS[::-1], delimiter="\t"), {}),
        (
            "a.csv",
            table([("id", "body", "y"), *((1, t + "\n", y) for y, t in TEXTS)]),
            {"label_column": "y", "text_column": "body"},
        ),
        ("a.tsv", tabbed([("TREE", TEXTS[0][1]), *TEXTS[1:], ("car", "")]), {}),
        ("a.txt", "".join(f"__label__{label} {text}\n" for label, text in TEXTS), {}),
        ("a.jsonl", "".join(json.dumps({"text": text, "label": len(label)}) + "\n" for label, text in TEXTS), {}),
    ],
    ids=range(7),
)
def test_labelled_texts_are_read_as_people_save_them(scored, name, content, options):
    found = scored(MODEL, "classification", content, dataset=name, **options)
    assert (found.score, found.labels, found.training_texts, found.questions) == (1, 2, 80, 20)


@pytest.mark.parametrize(
    ("kind", "content", "options", "message"),
    [
        ("classification", tabbed(TEXTS[:50]), {}, "two labels"),
        ("classification", tabbed(TEXTS), {"test": tabbed(TEXTS[::2])}, "also in set.txt"),
        ("classification", tabbed(TEXTS) + "car\ta\tb\n", {}, "Line 101"),
        ("classification", "a,b,c\n" * 20, {}, "label_column"),
        ("classification", "", {}, "label"),
        ("tagging", "just\nwords\n", {}, "a token and its tag"),
        ("tagging", "a O\nb B-X\nc\n", {}, "Line 3"),
        ("tagging", "a O\nb B-X\n", {}, "five sentences"),
    ],
    ids=range(8),
)
def test_unusable_data_is_refused(scored, kind, content, options, message):
    with pytest.raises(Invalid, match=message):
        scored(MODEL, kind, content, **options)


def test_a_probe_that_cannot_fit_is_refused(scored):
    wide = Embedding(MODEL.keys, np.ones((600, 4000), np.float32))
    with pytest.raises(TooLarge, match="probe"):
        scored(wide, "classification", tabbed(TEXTS), inputs={"limits": Limits(max_job_memory=10**6)})


@pytest.mark.parametrize(
    "tags", ["B-A I-A B-A O B-B", "I-A I-A B-A O I-B", "B-A E-A S-A O S-B", "B-A L-A U-A O U-B", "B-A I-A A O B"]
)
def test_every_tag_scheme_gives_the_same_entities(tags):
    assert entities(tags.split()) == {(0, 2, "A"), (2, 3, "A"), (4, 5, "B")}


def conll(numbers, separator=" "):
    """A car is an entity only after a tree, so its own vector cannot tell."""
    sentences = [f"tree{i} x O\ncar{i} x B-CAR\n\ncar{i} x O\ncar{i + 1} x O\ntree{i} x O\n" for i in numbers]
    return "\n".join(["-DOCSTART- x O\n", *sentences]).replace(" ", separator)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_window_tags_words_that_the_baseline_never_saw(scored, separator):
    data = {"content": conll(range(60), separator), "test": conll(range(100, 120), separator)}
    found = scored(MODEL, "tagging", **data)
    assert (found.score, found.precision, found.recall, found.questions) == (1, 1, 1, 40)
    assert found.baselines == {"commonest_tag": 0}
    assert scored(MODEL, "tagging", **data, window=0).score < 0.6


def test_a_probe_says_when_it_has_not_converged(monkeypatch):
    features = np.random.default_rng(1).normal(size=(200, 8)).astype(np.float32)
    labels = features[:, :3].argmax(axis=1)
    assert probe.predict(features, labels, features)[1]
    monkeypatch.setattr(probe, "_ITERATIONS", 2)
    assert not probe.predict(features, labels, features)[1]

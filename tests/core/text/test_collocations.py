from collections import Counter
from itertools import chain, pairwise
from math import log

import numpy as np
import pytest

from core.text import collocations
from core.text.tokenizer import tokenizer_for
from tests.corpora import corpus_of
from tests.texts import encoded, lines_of


@pytest.fixture(scope="module")
def lines():
    random = np.random.default_rng(0)
    units = [f"w{word}" for word in range(200)] + ["new york", "new york city", "red oak", "ha ha ha", "red_oak"]
    return [" ".join(random.choice(units, random.integers(1, 20))) for _ in range(1500)]


@pytest.mark.parametrize(("threads", "threshold"), [(1, 0.5), (3, 0.1)])
def test_the_pairs_are_those_that_the_formula_gives(tmp_path, monkeypatch, lines, threads, threshold):
    monkeypatch.setattr(collocations, "_FOLLOWERS_HELD", 4000)
    counts = Counter(chain(*map(str.split, lines)))
    pairs, total = Counter(chain(*(pairwise(line.split()) for line in lines))), counts.total()
    expected = {
        (a, b)
        for (a, b), count in pairs.items()
        if count >= 3 and log(count * total / counts[a] / counts[b]) / -log(count / total) > threshold
        if b != "new"  # which is frequent and ends no line, like a function word
    }
    corpus = encoded(tmp_path, "\n".join(lines), threads=threads, phrases={"min_count": 3, "threshold": threshold})
    assert set(corpus.phrases.of_pass(0)) == expected >= {("new", "york")}


def test_queries_are_joined_as_the_corpus_was(tmp_path, lines):
    corpus = encoded(tmp_path, "\n".join(lines), threads=2, phrases={"passes": 2})
    expected = list(map(tokenizer_for(corpus.reader, corpus.phrases).tokens, lines))
    assert lines_of(corpus) == expected
    assert "new_york_city" in corpus.vocabulary.keys
    assert "york" not in corpus.vocabulary.keys
    assert corpus.vocabulary.counts.tolist() == corpus_of(expected).vocabulary.counts.tolist()
    later = encoded(tmp_path, "New York City", options={"phrases": corpus.phrases}, phrases=True)
    assert lines_of(later) == [["new_york_city"]]


def test_a_corpus_without_phrases_stays_as_it_is(tmp_path):
    assert lines_of(encoded(tmp_path, "red oak", phrases=True)) == [["red", "oak"]]


def test_no_phrase_ends_in_a_function_word_unless_that_is_its_usual_place(tmp_path):
    random = np.random.default_rng(0)
    units = [f"w{word}" for word in range(200)] + [f"w{word} or" for word in range(30)] + ["visa or"] * 12
    lines = [" ".join([*random.choice([*units, *["new york"] * 5], 8), f"w{line % 200}"]) for line in range(1500)]
    pairs = set(encoded(tmp_path, "\n".join(lines), phrases={"threshold": 0.3}).phrases.of_pass(0))
    assert ("new", "york") in pairs  # though `york` ends no line either
    assert not any(right == "or" for _, right in pairs)

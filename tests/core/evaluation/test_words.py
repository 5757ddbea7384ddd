"""Analogy and similarity, against gensim and planted answers."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import Invalid, TooLarge
from core.evaluation import analogy_kernel
from core.evaluation.comparison import compare
from core.evaluation.tasks import Score
from core.evaluation.words import Lexicon
from core.limits import Limits
from core.model import Model
from core.search.queries import AnalogyOptions, AnalogyQuery
from core.senses.table import ContextSpace, Senses
from core.text.reader import Reader
from core.vocabulary import Keys


def embedding_of(vectors, **fields):
    return Embedding(Keys.of(vectors), np.array([*vectors.values()], np.float32), **fields)


def lattice(size=12, noise=0.0):
    """Word `r{i}c{j}` is the sum of a row's and a column's vector, so every rectangle is an analogy."""
    random = np.random.default_rng(0)
    rows, columns = random.normal(size=(2, size, 24))
    return {
        f"r{i}c{j}": rows[i] + columns[j] + noise * random.normal(size=24) for i in range(size) for j in range(size)
    }


def rectangles(count, size=12, seed=1):
    random = np.random.default_rng(seed)
    corners = [(random.permutation(size)[:2], random.permutation(size)[:2]) for _ in range(count)]
    return [f"r{i}c{j} r{i}c{m} r{k}c{j} r{k}c{m}" for (i, k), (j, m) in corners]


def in_gensim(embedding):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(embedding.dim)
    vectors.add_vectors(list(embedding.keys), embedding.vectors)
    return vectors


@pytest.mark.parametrize("ignore_case", [True, False])
@pytest.mark.parametrize("restrict", [100, 1000])
def test_analogy_equals_gensims_by_section(scored, tmp_path, ignore_case, restrict):
    words = lattice(noise=0.7)
    words |= {word.upper(): vector + 0.1 for word, vector in list(words.items())[::3]}
    model = embedding_of(words)
    lines = [
        ": places",
        *rectangles(150),
        ": gram1",
        *rectangles(150, size=13, seed=2),
        *map(str.upper, rectangles(50)),
    ]
    ours = scored(model, "analogy", "\n".join(lines), restrict=restrict, ignore_case=ignore_case)

    theirs = in_gensim(model).evaluate_word_analogies
    score, sections = theirs(tmp_path / "set.txt", restrict, ignore_case)
    assert 0.2 < ours.score == score < 0.9
    assert ours.score_on_all == theirs(tmp_path / "set.txt", restrict, ignore_case, dummy4unknown=True)[0]
    by_section = [len(part["correct"]) / len(part["correct"] + part["incorrect"]) for part in sections[:2]]
    assert [part["score"] for part in ours.sections] == [ours.semantic, ours.syntactic] == by_section


@pytest.mark.parametrize("method", ["add", "mul"])
def test_answers_are_those_of_the_analogy_query(method, monkeypatch):
    monkeypatch.setattr(analogy_kernel, "_BLOCK_CELLS", 1)
    random = np.random.default_rng(3)
    vectors = random.normal(size=(700, 8)).astype(np.float32)
    vectors[5] = 0
    model = Embedding(Keys.of(map(str, range(700))), vectors)
    questions = random.integers(6, 30, size=(400, 3))
    queries = [AnalogyQuery(a=a, b=b, c=c) for a, b, c in questions.astype(str).tolist()]
    expected = [int(found.keys[0]) for found in Model.of(model).analogies(queries, AnalogyOptions(k=1, method=method))]
    assert analogy_kernel.best_answers(questions, Lexicon(model, True), method).tolist() == expected


def test_knowing_one_easy_question_does_not_beat_knowing_four(scored):
    words = lattice(4)
    questions = "r0c0 r0c1 r1c0 r1c1\nr2c0 r2c1 r3c0 r3c1\nr2c2 r2c3 r3c2 r3c3\nr0c2 r0c3 r1c2 r3c0\n"
    narrow = scored(embedding_of({key: words[key] for key in questions.split()[:4]}), "analogy", questions)
    wide = scored(embedding_of(words), "analogy", questions)
    assert (narrow.coverage, narrow.score, narrow.score_on_all) == (0.25, 1, 0.25)
    assert (wide.coverage, wide.score, wide.score_on_all) == (1, 0.75, 0.75)
    assert compare(Score.model_validate_json(narrow.model_dump_json()), wide) == (1, 1, 1)
    assert compare(wide, scored(embedding_of(words), "analogy", questions, method="mul")) is None
    assert compare(wide, scored(embedding_of(words), "analogy", questions + questions)) is None


def rated_pairs(words, count=200):
    random = np.random.default_rng(4)
    return [(*random.choice([*words, "unknown"], 2, replace=False), random.integers(10) / 2) for _ in range(count)]


def test_similarity_equals_gensims(scored, tmp_path):
    model = embedding_of(lattice(5))
    ours = scored(model, "similarity", "".join(f"{a.upper()}\t{b}\t{r}\n" for a, b, r in rated_pairs(model.keys)))
    pearson, spearman, unknown = in_gensim(model).evaluate_word_pairs(tmp_path / "set.txt")
    assert ours.score == ours.spearman == pytest.approx(spearman[0], abs=1e-4)
    assert ours.pearson == pytest.approx(pearson[0], abs=1e-6)
    assert ours.coverage == pytest.approx(1 - unknown / 100) and ours.coverage < 1
    on_all = in_gensim(model).evaluate_word_pairs(tmp_path / "set.txt", dummy4unknown=True)[1][0]
    assert ours.score_on_all == pytest.approx(on_all, abs=1e-4)


def test_similarity_is_compared_on_shared_pairs(scored):
    words = lattice(5)
    few = dict(list(words.items())[:12])
    pairs = "".join(f"{a} {b} {r}\n" for a, b, r in rated_pairs(words))
    narrow, wide = scored(embedding_of(few), "similarity", pairs), scored(embedding_of(words), "similarity", pairs)
    assert narrow.score != pytest.approx(wide.score, abs=0.01)
    assert compare(narrow, wide) == pytest.approx((narrow.score, narrow.score, narrow.covered))


TREES = {"oak": [1, 0], "elm": [1, 0.2], "red_oak": [1, 0.5], "car": [0, 1]}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffoak\telm\t9.5\r\noak\tcar\t1\r\n\r\nelm\tcar\t2.5",
        "Tree ratings 2024\n\nWord 1, Word 2, Human (mean)\noak, elm, 9.5\n,,\noak, car, 1\nelm, car, 2.5,\n",
        'sep=;\n"Oak";"Elm";9,5\n"oak";"car";1\n"elm";"car";2,5\n',
        "# comment\tabout\t3 pairs\noak  elm 9.5\noak car  1\n# more\nelm car 2.5\n",
        "word1\tword2\tPOS\tSimLex999\tconc\noak\telm\tN\t9.5\t1\noak\tcar\tN\t1\t5\nelm\tcar\tN\t2.5\t2\n",
        "Word 1,Word 2,Human (mean),1,2\noak,elm,９．５,9,10\noak,car,1,0,2\nelm,car,2.5,5,0\n",
        gzip.compress(b"oak|elm|9.5\noak|car|1\nelm|car|2.5\n"),
    ],
)
def test_pairs_are_read_as_people_save_them(scored, content):
    clean = scored(embedding_of(TREES), "similarity", "oak\telm\t9.5\noak\tcar\t1\nelm\tcar\t2.5\n")
    found = scored(embedding_of(TREES), "similarity", content)
    assert (found.questions, found.score, found.pearson) == (3, pytest.approx(1), clean.pearson)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("similarity", "oak\telm\t9\noak\tcar\tn/a\nelm\tcar\t2\n", "Line 2 of set.txt"),
        ("similarity", "oak\telm\tNaN\noak\tcar\t1\n", "Line 1 of set.txt"),
        ("similarity", "", "No line of set.txt is two words and a rating"),
        ("analogy", ": trees\noak elm car oak\noak elm car\n", "Line 3 of set.txt"),
        ("analogy", ": trees\n", "No line"),
        ("analogy", "oak\telm\t9\n" * 50, "is not four words"),
        ("similarity_in_context", "oak\telm\t9\n", "<b>"),
        ("similarity", b"oak\telm\t9\ncaf\xe9\telm\t2\n", "Line 2 of set.txt is not utf-8"),
    ],
)
def test_a_bad_test_set_is_refused_with_its_line(scored, kind, content, message):
    with pytest.raises(Invalid, match=message):
        scored(embedding_of(TREES), kind, content)


def test_a_test_set_past_the_memory_limit_is_refused(scored):
    with pytest.raises(TooLarge, match="EMBEDLOOM_MAX_JOB_MEMORY"):
        scored(embedding_of(TREES), "similarity", "oak elm 1\n" * 9000, inputs={"limits": Limits(max_job_memory=10**6)})


def test_words_are_normalised_as_the_corpus_was(scored):
    model = embedding_of({"oak": [1, 0], "elm": [1, 0.2], "苹果": [0, 1]}, reader=Reader())
    assert scored(model, "similarity", "ＯＡＫ\tElm\t9\noak\t苹果\t1\n", ignore_case=False).coverage == 1


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("analogy", "man king woman queen"),
        ("similarity", "cat dog 7\ncat car 2"),
        ("similarity_in_context", "1\tcat\tn\tdog\tn\ta <b> cat </b>\ta <b> dog </b>\t7"),
        ("classification", "".join(f"{i % 2}\tthe word{i}\n" for i in range(20))),
        ("tagging", "".join(f"in O\ntown{i} B-LOC\n\n" for i in range(20))),
    ],
)
def test_an_item_model_on_an_english_test_set_has_no_score(scored, kind, content):
    found = scored(embedding_of({"85123A": [1, 0], "71053": [0, 1]}), kind, content)
    assert (found.coverage, found.score, found.score_on_all) == (0, None, None)
    assert compare(found, found) == (None, None, 0)


def test_context_chooses_the_sense(scored):
    words = {"bank": [1, 1.1], "money": [1, 0], "river": [0, 1], "loan": [1, 0.1], "shore": [0.1, 1]}
    plain, axes = embedding_of(words), np.eye(2, dtype=np.float32)
    senses = Senses(
        rows=np.zeros(2, np.int64),
        shares=np.float32([0.5, 0.5]),
        vectors=axes,
        centroids=axes,
        example_text=np.zeros(0, np.uint8),
        example_offsets=np.zeros(3, np.int64),
        space=ContextSpace(np.ones(5, np.float32), np.ones(3, np.float32), np.zeros(2, np.float32), axes, 0.1),
    )
    cases = [("money", "loan", 9), ("money", "shore", 1), ("river", "loan", 1), ("river", "shore", 9)]
    content = "".join(
        f"1\tbank\tn\t{word}\tn\t{cue} <b> bank </b>\ta <b>{word}</b>\t{r}\t0\n" for cue, word, r in cases
    )
    with_senses = scored(replace(plain, senses=senses), "similarity_in_context", content)
    assert with_senses.pearson > 0.99
    assert scored(plain, "similarity_in_context", content).score == with_senses.baselines["without_context"] == 0

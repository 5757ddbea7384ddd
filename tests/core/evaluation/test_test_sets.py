"""Test sets in the forms that they are published and saved in."""

import io
import json
import zipfile

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import Invalid
from core.vocabulary import Keys
from tests.workbooks import workbook

ANGLES = {"oak": 0, "elm": 0.1, "fir": 0.5, "car": 1.5}
TREES = Embedding(Keys.of(ANGLES), np.float32([[np.cos(angle), np.sin(angle)] for angle in ANGLES.values()]))
PAIRS = [("oak", "elm", 9.5), ("oak", "fir", 7), ("elm", "car", 2.25), ("oak", "car", 1)]


def lines(pattern, header=""):
    return header + "".join(pattern.format(a=a, b=b, r=r, n=n) + "\n" for n, (a, b, r) in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", lines("{a},{b},1{n},{r}", "word1,word2,rater_count,score\n"), ["word1", "word2", "score"]),
        ("a.csv", lines("{n},{a},{b},{r}", ",word1,word2,similarity\n"), ["word1", "word2", "similarity"]),
        ("a.csv", lines("{n},{a},{b},{r}"), [2, 3, 4]),
        ("a.csv", lines("{r};{a};{b}", "Ratings\n\nNote;Wort A;Wort B\n"), None),
        ("a.csv", lines("{a},{b},{r}", "# by Ann, Bo, Cy, and Di\nlinks,rechts,Wert\n"), ["links", "rechts", "Wert"]),
        ("a.txt", lines("{a}\t{b}\t{r}\t{n}\t{n}"), [1, 2, 3]),
        ("a.txt", lines("{a}\t{b}\tV\t{r}\tNONE"), [1, 2, 4]),
        ("a.txt", lines("{a} {b} {r}", "Tree ratings\n\n"), [1, 2, 3]),
        ("a.jsonl", "".join(json.dumps({"p": {"x": a, "y": b}, "gold": r}) + "\n" for a, b, r in PAIRS), None),
        ("a.xlsx", workbook([["My pairs"], [], ["word1", "word2", "score"], *PAIRS]), ["word1", "word2", "score"]),
        ("a.xlsx", workbook(PAIRS), [1, 2, 3]),
    ],
    ids=range(11),
)
def test_the_rating_is_found_among_other_columns(scored, name, content, columns):
    found = scored(TREES, "similarity", content, dataset=name)
    assert (found.questions, found.coverage, found.score) == (4, 1, pytest.approx(1))
    assert columns in (None, found.read_as[0]["columns"])
    reader = {field: value for field, value in found.read_as[0].items() if field != "dataset"}
    assert scored(TREES, "similarity", content, dataset=name, reader=reader).pearson == found.pearson


def test_ambiguous_ratings_are_refused_with_advice_that_works(scored):
    content = lines("{a},{b},1{n},{r}")
    with pytest.raises(Invalid, match=r"reader\.columns") as refusal:
        scored(TREES, "similarity", content)
    assert scored(TREES, "similarity", content, reader=refusal.value.details["reader"]).score == pytest.approx(1)


@pytest.mark.parametrize(
    ("top", "line"),
    [
        ("word1,word2,score\nking,queen,\nman,woman,\n", 2),
        ("left,right,value\nking,queen,high\n", 2),
        ("king,queen,\n", 1),
        ("king,queen,9.5x\n", 1),
        ("king,,3\n", 1),
        ("king,queen,inf\n", 1),
        ("king,queen,about 6.5\n", 1),
    ],
)
def test_a_bad_row_at_the_top_is_refused_like_any_other(scored, top, line):
    with pytest.raises(Invalid, match=f"Line {line} of set.txt, 'king"):
        scored(TREES, "similarity", lines("{a},{b},{r}", top))


def test_the_layout_can_be_set(scored):
    content = lines("{r}::'{a}'::{b}", "a::b::c::d::e\nhow::left::right\n").encode("utf-16")
    reader = {"encoding": "utf-16", "delimiter": "::", "quote": "'", "header": 2, "columns": ["left", 3, "How"]}
    assert scored(TREES, "similarity", content, reader=reader).score == pytest.approx(1)


def plurals():
    random = np.random.default_rng(0)
    words = {word: np.append(random.normal(size=20), 0) for word in ("cat", "dog", "oak", "elm")}
    words |= {f"{word}s": vector + 3 * np.eye(21)[20] for word, vector in words.items()}
    return Embedding(Keys.of(words), np.float32([*words.values()]))


def test_pairs_of_one_relation_are_crossed_and_any_listed_answer_is_right(scored):
    found = scored(plurals(), "analogy", "cat\tcats\ndog\tdogs\noak\toakz/elms/oaks\nelm\telms\n")
    assert (found.questions, found.covered, found.score) == (12, 9, 1)


def test_each_file_of_an_archive_is_a_section(scored):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("2_semantics/L01.txt", "cat\tdog\noak\tcats\n")
        archive.writestr("1_morphology/I01.txt", "cat\tcats\ndog\tdogs\n")
    found = scored(plurals(), "analogy", file.getvalue(), dataset="bats.zip")
    assert [part["name"] for part in found.sections] == ["1_morphology/I01", "2_semantics/L01"]
    assert (found.syntactic, found.semantic) == (1, 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ": plural,,,\ncat,cats,dog,dogs\noak,oaks,elm,elms\n"),
        ("a.csv", ",type,word1,word2,word3,target\n0,plural,cat,cats,dog,dogs\n1,plural,oak,oaks,elm,elms\n"),
        ("a.tsv", "a\tb\tc\td\n: plural\ncat\tcats\tdog\tdogs\noak\toaks\telm\telms\n"),
        ("a.xlsx", workbook([[": plural"], ["cat", "cats", "dog", "dogs"], ["oak", "oaks", "elm", "elms"]])),
    ],
    ids=range(4),
)
def test_analogies_in_tables(scored, name, content):
    assert scored(plurals(), "analogy", content, dataset=name).sections == [
        {"name": "plural", "score": 1, "coverage": 1, "questions": 2}
    ]


LABELLED = [
    (label, f"{word} n{n}, is it?") for n in range(10) for label, word in [("ENTY:plant", "oak"), ("ENTY:veh", "car")]
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("questions.label", "".join(f"{label} {text}\n" for label, text in LABELLED)),
        ("a.csv", ",body,y\n" + "".join(f'{n},"{text}",{label}\n' for n, (label, text) in enumerate(LABELLED))),
        ("a.txt", "".join(f"__label__{label} __label__x {text}\n" for label, text in LABELLED)),
        ("a.xlsx", workbook([["id", "label", "text"], *((7, *row) for row in LABELLED)])),
    ],
    ids=range(4),
)
def test_labelled_texts(scored, name, content):
    found = scored(TREES, "classification", content, dataset=name)
    assert (found.score, found.labels, found.training_texts, found.questions) == (1, 2, 16, 4)


@pytest.mark.parametrize(
    ("top", "token", "columns"),
    [
        (
            '# sent_id = {n}\n# text = a "b", c\n1-2\tx' + "\t_" * 8 + "\n",
            "{0}\t{1}\tx\t{2}\t_\t_\t0\tdep\t_\t_",
            [2, 4],
        ),
        ("", "{0} {1} {2}", [2, 3]),
        ("", "{1}\t{2}", [1, 2]),
        ("", "{2}\t{1}", [2, 1]),
    ],
    ids=["conllu", "numbered", "plain", "tag first"],
)
def test_tokens_are_scored_against_their_tags(scored, top, token, columns):
    def sentence(n):
        words = [("oak", "NOUN"), ('"', "PUNCT"), ("car", "VERB"), (f"w{n}", "PUNCT"), ('"', "PUNCT")]
        return top.format(n=n) + "".join(token.format(at, *word) + "\n" for at, word in enumerate(words, 1))

    found = scored(TREES, "tagging", "\n".join(map(sentence, range(20))))
    assert (found.score, found.questions, found.token_coverage, found.read_as[0]["columns"]) == (1, 4, 0.4, columns)

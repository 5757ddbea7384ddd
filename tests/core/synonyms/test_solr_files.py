"""Files in Solr's syntax, read and written."""

import gzip
import random

import pytest

from core.errors import Invalid, TooLarge
from core.formats.solr import _line
from core.limits import Limits
from core.synonyms import solr_files
from core.synonyms.pairs import Candidate, Decision, identity
from core.synonyms.rules import Review, rules_of
from tests.texts import source_of

RULES = (
    "# Furniture\nsofa, couch,  Chaise  Longue\n\ntelly, tv => television\ncola => cola, soda|0.4\n1\\,000, c\\=>d\n"
)
PAIRS = {
    ("sofa", "couch", False, 1),
    ("sofa", "Chaise Longue", False, 1),
    ("couch", "Chaise Longue", False, 1),
    ("telly", "television", True, 1),
    ("tv", "television", True, 1),
    ("cola", "soda", True, 0.4),
    ("1,000", "c=>d", False, 1),
}


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        return solr_files.read_solr(source_of(tmp_path, "synonyms.txt", content), Limits(), encoding)

    return read


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (RULES, "utf-8"),
        ("\ufeff" + RULES.replace("\n", ",,\r\n").rstrip(), "utf-8"),  # as a spreadsheet saves it
        (RULES.replace("\n", "\r  "), "utf-8"),
        (RULES.encode("utf-16"), "utf-16"),
        (gzip.compress(RULES.encode()), "utf-8"),
    ],
)
def test_a_file_gives_its_pairs_however_it_was_saved(read, content, encoding):
    file = read(content, encoding)
    assert {(a, b, one_way, weight) for a, b, _, one_way, weight in file.pairs.values()} == PAIRS
    assert file.rules == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a, b\na => b => c", "Line 2 of synonyms.txt has more than one"),
        ("a =>", "nothing on one side"),
        ("a, b|7", "weight"),
        ("a, b\0c and some more text", "control character"),
        ("a, " + "b" * 201, "over 200 characters"),
        ('{"synonyms_set": [{"synonyms": "a, b"}]}', "is JSON"),
        ("sofa;couch\ntv\ttelly", "Put commas"),
        ("café, bistro".encode("latin-1"), "encoding"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


def test_a_rule_that_would_make_too_many_pairs_is_refused_before_they_are_made(read):
    with pytest.raises(TooLarge, match="200,000"):
        read(", ".join(f"w{number}" for number in range(5000)))


def test_a_term_that_an_analyzer_erases_is_passed_over(read):
    file = read("&, and, plus")
    assert (list(file.pairs), file.erased) == (["and\tplus"], ["&"])


@pytest.mark.parametrize("seed", range(20))
def test_what_is_written_is_read_back(read, seed):
    chance = random.Random(seed)
    terms = ["".join(chance.choices('ab é,=>#\\-+@"', k=3)).strip() + f"x{number}" for number in range(12)]
    terms = [" ".join(term.split()) for term in terms]
    pairs = [
        Decision(*chance.sample(terms, 2), "accepted", chance.random() < 0.5, chance.choice([1, 0.25, 1e-5]))
        for _ in terms
    ]
    written = {identity(pair.a, pair.b): pair for pair in pairs}
    found = read("\n".join(_line(rule, weights=True) for rule in rules_of(list(written.values())))).pairs
    assert {key: pair[3:] for key, pair in found.items()} == {key: pair[3:] for key, pair in written.items()}
    assert all(found[key].a == pair.a for key, pair in written.items() if pair.one_way)


def test_a_rejection_also_keeps_out_candidates_that_stem_to_the_same_pair():
    rejected = [Decision("universe", "universities", "rejected"), Decision("general", "generalist", "rejected")]
    rejected.append(Decision("Sofa", "Sofas", "rejected"))
    review = Review({identity(pair.a, pair.b): pair for pair in rejected})
    pairs = [("generals", "generalists"), ("sofas", "sofa"), ("universe", "universes")]
    exported = review.unreviewed(Candidate(*pair, "inflection", 0.5, helps=True) for pair in pairs)
    assert [pair[:2] for pair in exported] == [("universe", "universes")]

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from core.errors import Invalid
from core.text.phrases import Phrases
from tests.core.formats.samples import embedding_of


def at_angles(degrees, counts=None):
    radians = np.radians(list(degrees.values()))
    return embedding_of(list(degrees), np.column_stack([np.cos(radians), np.sin(radians)]), counts)


def solr_terms(line):
    """As Solr's parser does it: split where there is no backslash, unescape, then trim."""
    sides = re.fullmatch(r"((?:\\.|(?!=>).)*?)=>((?:\\.|(?!=>).)*)", line).groups()
    terms = (re.findall(r"(?:\\.|[^,\\])+", side) for side in sides)
    return [[re.sub(r"\\(.)", r"\1", term).strip() for term in side] for side in terms]


def test_neighbors_equal_a_plain_scan(export):
    vectors = np.random.default_rng(0).standard_normal((2500, 8)).astype(np.float32)
    vectors[7] = 0
    table = pq.read_table(
        io.BytesIO(export("neighbors", embedding_of([str(row) for row in range(2500)], vectors), k=3))
    )
    rows = np.delete(np.arange(2500), 7)
    unit = vectors[rows] / np.linalg.norm(vectors[rows], axis=1, keepdims=True)
    cosines = unit @ unit.T - 9 * np.eye(len(rows), dtype=np.float32)
    best = np.argsort(-cosines, axis=1)[:, :3]
    assert table["key"].cast("int64").to_pylist() == np.repeat(rows, 3).tolist()
    assert table["rank"].to_pylist() == [1, 2, 3] * len(rows)
    assert table["neighbor"].cast("int64").to_pylist() == rows[best].ravel().tolist()
    np.testing.assert_allclose(table["score"], np.take_along_axis(cosines, best, axis=1).ravel(), atol=1e-6)


def test_no_neighbors_make_an_empty_table(export):
    data = export("neighbors", embedding_of(["oak", "elm"], counts=[2, 1]), min_count=3)
    assert pq.read_table(io.BytesIO(data)).to_pydict() == {"key": [], "rank": [], "neighbor": [], "score": []}


@pytest.mark.parametrize(
    ("options", "rules"),
    [
        ({"k": 1}, ["sofa => sofa, couch", "couch => couch, sofa"]),
        ({"k": 1, "mutual": False}, ["sofa => sofa, couch", "couch => couch, sofa", "seat => seat, couch"]),
        ({"min_score": 0.95}, ["sofa => sofa, couch", "couch => couch, sofa"]),
        ({"min_count": 5}, ["sofa => sofa, seat", "seat => seat, sofa"]),
        ({}, ["sofa => sofa, couch, seat", "couch => couch, sofa, seat", "seat => seat, couch, sofa"]),
        ({"min_count": 99}, []),
    ],
)
def test_solr_rules(export, options, rules):
    embedding = at_angles({"sofa": 0, "couch": 5, "seat": 30, "lamp": 120}, counts=[9, 2, 9, 9])
    assert export("solr", embedding, candidates="neighbors", **options).decode().splitlines() == rules


def test_solr_gets_no_key_that_an_analyzer_would_erase_or_cut(export):
    keys = ["1,000", "a=>b", "b=>c", "red oak", "two\nlines", "--", ",", "c++", "the", "state of things", "nul\0l"]
    lines = export("solr", at_angles(dict.fromkeys(keys, 0)), k=10).decode().splitlines()
    assert lines[0].startswith(r"1\,000 => 1\,000, b\=>c, red oak")
    expected = ["1,000", "b=>c", "red oak", "two lines"]
    for key, (left, right) in zip(expected, map(solr_terms, lines), strict=True):
        assert left == right[:1] == [key]
        assert sorted(right) == sorted(expected)


def test_min_count_needs_counts(export):
    with pytest.raises(Invalid, match="counts"):
        export("solr", embedding_of(["oak", "elm"]), min_count=2)


@pytest.mark.parametrize(("counts", "column", "values"), [(None, "rank", (1, 2, 3)), ([9, 8, 7], "count", (9, 8, 7))])
def test_projector_has_a_label_for_each_vector(export, counts, column, values):
    embedding = embedding_of(["red oak", "a\tb", " "], counts=counts)
    archive = zipfile.ZipFile(io.BytesIO(export("projector", embedding)))
    named = re.findall(r'_path: "(.*)"', archive.read("projector_config.pbtxt").decode())
    vectors, labels = (archive.read(name).decode().splitlines() for name in named)
    assert np.array_equal(np.loadtxt(vectors, np.float32, delimiter="\t"), embedding.vectors)
    assert labels == [f"key\t{column}", *map("{}\t{}".format, ["red oak", "a%09b", " "], values)]


def test_solr_gets_a_learnt_phrase_as_its_words(export):
    embedding = replace(at_angles({"new_york": 0, "nyc": 5}), phrases=Phrases.of([[("new", "york")]]))
    assert export("solr", embedding, k=1).decode().splitlines() == ["new york => new york, nyc", "nyc => nyc, new york"]

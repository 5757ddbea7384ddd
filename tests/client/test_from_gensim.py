"""Runs both sides of each row in the tables of docs/from-gensim.md, and compares what they give."""

import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

import embedloom
from tests import documented_files

PAGE = (Path(__file__).parents[2] / "docs" / "from-gensim.md").read_text(encoding="utf-8")
NAME = "client-from-gensim"


def rows(heading):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0].split("These differ")[0]
    found = re.findall(r"^\| `([^`]+)`[^|]*\| `([^`]+)` \|", section, re.MULTILINE)
    assert len(found) == len(re.findall(r"^\|", section, re.MULTILINE)) - 2  # all but the header
    return [(theirs, ours.replace('"m"', repr(NAME))) for theirs, ours in found]


@pytest.fixture(scope="module")
def names(service, tmp_path_factory):
    """What the page's lines refer to. `wv` and `model` have the same vectors."""
    models = pytest.importorskip("gensim.models")
    from gensim.utils import simple_preprocess

    with chdir(tmp_path_factory.mktemp("gensim")):
        documented_files.write_all(Path())
        texts = Path("corpus.txt").read_text().splitlines()
        Path("texts").mkdir()
        Path("texts/a.txt").write_text("\n".join(texts))
        sentences = [text.split() for text in texts]
        for file in ("corpus.txt", "pairs.tsv", "questions-words.txt"):
            service.upload(file, Path(file))
        trained = service.api.train(NAME, sentences, dim=16, epochs=1)
        trained.export("word2vec-binary", "vectors.bin")
        wv = models.KeyedVectors.load_word2vec_format("vectors.bin", binary=True)
        wv.set_vecattr("cat", "count", sum(sentence.count("cat") for sentence in sentences))
        yield (
            vars(models.word2vec)
            | vars(models)
            | {
                "simple_preprocess": simple_preprocess,
                "texts": texts,
                "sentences": sentences,
                "more": sentences[:100] + [["podcast", "emoji"]] * 10,
                "w2v": models.Word2Vec(sentences),
                "wv": wv,
                "vector": np.arange(16, dtype=np.float32),
                "client": service.api,
                "model": trained,
            }
        )


@pytest.mark.parametrize(("theirs", "ours"), rows("Queries"))
def test_a_query_gives_gensim_s_answer(names, theirs, ours):
    expected, found = eval(theirs, names), eval(ours, names)
    if isinstance(found, embedloom.Ranking):
        assert [hit.key for hit in found] == [key for key, _ in expected]
        expected, found = dict(expected), dict(found)
    elif "closer_than" in theirs:  # gensim's are in the order of its vocabulary
        expected, found = sorted(expected), sorted(found)
    if np.asarray(expected).dtype.kind != "U":  # numbers, and not keys
        expected = pytest.approx(expected, rel=2e-3 if "cosmul" in theirs else 1e-5, abs=1e-6)
    assert found == expected


@pytest.mark.slow
def test_training_gives_gensim_s_keys(names):
    for theirs, ours in rows("Training"):
        expected, found = eval(theirs, names), eval(ours, names)
        assert found, ours
        if isinstance(found, embedloom.Model):
            keys = (expected or names["w2v"]).wv.key_to_index.keys()
            if "bundle" in ours:  # gensim's has been trained further in place
                keys -= {"podcast", "emoji"}
            ours_only = {"c++"} if "simple_preprocess" in theirs else set()
            assert {entry.key for entry in found.vocabulary()} == keys | ours_only, ours

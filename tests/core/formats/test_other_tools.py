"""gensim reads what we write, and we read what gensim, fastText and Word2VecJava wrote."""

import io
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from core.errors import Invalid
from tests.core.formats.samples import embedding_of

SHARED = Path(__file__).parents[4] / "shared/data/vectors"
GENSIM_OPTIONS = {"word2vec-binary": {"binary": True}, "word2vec-text": {}, "glove": {"no_header": True}}


def gensim(module):
    return pytest.importorskip(f"gensim.{module}")


def datapath(name):
    return gensim("test.utils").datapath(name)


def bundled(name):
    return Path(datapath(name)).read_bytes()


def assert_equal(embedding, theirs):
    assert list(embedding.keys) == theirs.index_to_key
    assert np.array_equal(embedding.vectors, theirs.vectors)


@pytest.mark.parametrize("format", GENSIM_OPTIONS)
def test_gensim_reads_what_we_write(export, tmp_path, format):
    embedding = embedding_of(["oak", "red oak", "苹果", "a\u00a0b", "007"])
    (tmp_path / "vectors").write_bytes(export(format, embedding))
    theirs = gensim("models").KeyedVectors.load_word2vec_format(tmp_path / "vectors", **GENSIM_OPTIONS[format])
    assert_equal(embedding_of(["oak", "red%20oak", "苹果", "a\u00a0b", "007"], embedding.vectors), theirs)


def test_numpy_and_arrow_read_what_we_write(export):
    embedding = embedding_of(["oak", "red oak"], [[1, 0], [0, 2]], counts=[5, 3])
    arrays = {name: array.tolist() for name, array in np.load(io.BytesIO(export("npz", embedding))).items()}
    assert arrays == {"keys": ["oak", "red oak"], "vectors": [[1, 0], [0, 2]], "counts": [5, 3]}
    columns = pq.read_table(io.BytesIO(export("parquet", embedding))).to_pydict()
    assert columns == {"key": ["oak", "red oak"], "vector": [[1, 0], [0, 2]], "count": [5, 3]}


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("euclidean_vectors.bin", "word2vec-binary"),
        ("poincare_vectors.bin", "word2vec-binary"),
        ("high_precision.kv.txt", "word2vec-text"),
        ("lee_fasttext.vec", "word2vec-text"),
        ("crime-and-punishment.vec", "word2vec-text"),
        ("test_glove.txt", "glove"),
    ],
)
def test_we_read_what_others_wrote(read, name, format):
    theirs = gensim("models").KeyedVectors.load_word2vec_format(datapath(name), **GENSIM_OPTIONS[format])
    assert_equal(read(format if "binary" in format else "text", bundled(name)).embedding, theirs)


@pytest.mark.parametrize(
    "name", ["lee_fasttext.bin", "lee_fasttext_new.bin", "non_ascii_fasttext.bin", "crime-and-punishment.bin"]
)
def test_fasttext_models_keep_their_vectors_counts_and_subwords(read, name):
    embedding, theirs = (
        read("fasttext", bundled(name)).embedding,
        gensim("models.fasttext").load_facebook_vectors(datapath(name)),
    )
    assert list(embedding.keys) == theirs.index_to_key
    assert embedding.counts.tolist() == [theirs.get_vecattr(key, "count") for key in embedding.keys]
    words = [key != "</s>" for key in embedding.keys]  # gensim gives it n-grams, and fastText does not
    np.testing.assert_allclose(embedding.vectors[words], theirs.vectors[words], atol=1e-6)
    for unknown in ["governmentz", "Přílišné", "наказаниями"]:
        np.testing.assert_allclose(embedding.compose(unknown), theirs[unknown], atol=1e-6)


@pytest.mark.parametrize("name", ["crime-and-punishment", "pang_lee_polarity_fasttext"])
def test_fasttext_models_give_the_vectors_that_fasttext_printed(read, name):
    model, printed = (
        read(format, bundled(name + suffix), skip_bad_rows=True).embedding
        for format, suffix in [("fasttext", ".bin"), ("text", ".vec")]
    )
    assert "</s>" in model.keys
    assert list(model.keys) == list(printed.keys)
    np.testing.assert_allclose(model.vectors, printed.vectors, rtol=1e-4, atol=1e-7)


def test_fasttext_keys_in_another_encoding(read):
    with pytest.raises(Invalid, match="`encoding`"):
        read("fasttext", bundled("cp852_fasttext.bin"))
    assert "který" in read("fasttext", bundled("cp852_fasttext.bin"), encoding="cp852").embedding.keys


def test_a_quantised_fasttext_model_is_refused_by_name(read):
    data = bytearray(bundled("toy-model.bin"))
    data[data.index(np.array([122, 5], "<i8").tobytes()) - 1] = 1  # the flag before the input matrix
    with pytest.raises(Invalid, match="quantised"):
        read("fasttext", data)


@pytest.mark.shared
def test_word2vecjava(read, export):
    data = (SHARED / "tokensModel.bin").read_bytes()
    binary = read("word2vec-binary", data).embedding
    assert_equal(binary, gensim("models").KeyedVectors.load_word2vec_format(SHARED / "tokensModel.bin", binary=True))
    assert export("word2vec-binary", binary) == data
    text = read("text", (SHARED / "tokensModel.txt").read_bytes()).embedding
    assert_equal(text, gensim("models").KeyedVectors.load_word2vec_format(SHARED / "tokensModel.txt"))
    np.testing.assert_allclose(text.vectors, binary.vectors, atol=1e-6)

"""What every format that we both write and read must do."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Invalid, TooLarge
from tests.core.formats.samples import complete_embedding, embedding_of

READ_AS = {"word2vec-text": "text", "glove": "text"}
FORMATS = ["word2vec-binary", "text", "word2vec-text", "glove", "parquet", "npz", "bundle"]
AWKWARD = ["red oak", "red_oak", "red%20oak", "red%20oak%", "a\tb", "a\nb", "a\rb", " ", "50% off", "x\0", "x", "苹果"]


@pytest.mark.parametrize("format", FORMATS)
def test_every_bit_comes_back(read, export, format):
    bits = np.random.default_rng(0).integers(2**32, size=(5000, 7), dtype=np.uint32)
    vectors = np.nan_to_num(bits.view(np.float32), posinf=0, neginf=0)
    vectors[0] = [-0.0, 1e-45, 3.4028235e38, 1, 1e-7, 0.1, 2**24]
    original = embedding_of([f"é{row}" for row in range(len(vectors))], vectors, counts=range(len(vectors), 0, -1))
    with np.errstate(over="ignore"):
        embedding = read(READ_AS.get(format, format), export(format, original)).embedding
    assert list(embedding.keys) == list(original.keys)
    assert embedding.vectors.tobytes() == vectors.tobytes()
    assert np.array_equal(embedding.counts, original.counts) == (format in ("parquet", "npz", "bundle"))


@pytest.mark.parametrize("format", FORMATS[:-1])
def test_limit_keeps_the_first_keys(read, export, format):
    data = export(format, embedding_of(["oak", "elm", "ash"], counts=[3, 2, 1]), limit=2)
    assert list(read(READ_AS.get(format, format), data).embedding.keys) == ["oak", "elm"]


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_keys_come_back_or_are_escaped(read, export, format):
    expected = dict(zip(AWKWARD, AWKWARD, strict=True))
    if format == "npz":
        expected["x\0"] = "x%00"
    elif format not in ("parquet", "bundle"):
        expected |= {"red oak": "red%20oak%%", "a\tb": "a%09b", "a\nb": "a%0Ab", "a\rb": "a%0Db", " ": "%20"}
        expected["50% off"] = "50%25%20off"
    keys = read(READ_AS.get(format, format), export(format, embedding_of(AWKWARD))).embedding.keys
    assert list(keys) == list(expected.values())


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text(" %250\t", min_size=1, max_size=5), min_size=1, max_size=30, unique=True))
def test_escapes_never_collide_and_can_be_undone(read, export, keys):
    written = read("word2vec-binary", export("word2vec-binary", embedding_of(keys))).embedding.keys
    assert [key if key in keys else unquote(key.rstrip("%")) for key in written] == keys


def fasttext_file():
    return Path(pytest.importorskip("gensim.test.utils").datapath("toy-model.bin")).read_bytes()


@pytest.fixture(scope="module", params=["word2vec-binary", "text", "fasttext", "parquet", "npz", "bundle"])
def sample(request, export):
    format = request.param
    return format, fasttext_file() if format == "fasttext" else export(format, complete_embedding())


def test_a_cut_file_is_refused(read, sample):
    format, data = sample
    last = data.rindex(b" ") if format == "text" else len(data) - 2  # a number cut short is still a number
    for size in np.unique(np.linspace(0, last, 60).astype(int)):
        with pytest.raises(Invalid):
            read(format, data[:size])


def test_a_corrupt_file_is_refused_or_gives_a_sound_model(read, sample):
    format, data = sample
    random = np.random.default_rng(0)
    patches = [b"\xff\xff\xff\x7f", b"\xff" * 8, b"\0" * 4, b"9" * 12, b" ", b"\n", b"", b"\x80"]
    refused = 0
    for _ in range(150):
        at = random.integers(min(len(data), random.choice([128, len(data)])))
        patch = patches[random.integers(len(patches))] if random.random() < 0.7 else random.bytes(1)
        try:
            embedding = read(format, data[:at] + patch + data[at + (len(patch) or 1) :]).embedding
        except (Invalid, TooLarge):
            refused += 1
        else:
            assert len(set(embedding.keys)) == len(embedding.vectors) > 0
            assert np.isfinite(embedding.vectors).all()
    assert refused > 20


@pytest.mark.parametrize("format", ["word2vec-binary", "text", "fasttext", "parquet", "npz", "bundle"])
def test_a_file_of_another_format_is_refused(read, sample, format):
    if format != sample[0] and (format, sample[0]) != ("npz", "bundle"):
        with pytest.raises((Invalid, TooLarge)):
            read(format, sample[1])

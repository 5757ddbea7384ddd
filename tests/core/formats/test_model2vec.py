"""Model2Vec's folders, against planted pieces."""

import io
import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest

from core.embedding import Embedding
from core.errors import Invalid
from core.model import Model
from core.search.scan import unit
from core.text.reader import Reader
from core.vocabulary import Keys
from tests.pieces import PIECES, ROWS, folder, mean_of, zipped

TEXTS = {"Pasword!": "pas ##word !", "OAKS 🙂 tree tree": "oak ##s tree tree", "树木": "树"}


def embedded(embedding, texts, **weights):
    model = Model.of(embedding)
    return [getattr(found, "vector", None) for found in model.embed(texts, model.pooler(**weights))]


def check(embedding, rows=ROWS, finish=lambda vector: vector):
    expected = [finish(mean_of(pieces, rows)) for pieces in TEXTS.values()]
    np.testing.assert_allclose(embedded(embedding, TEXTS), expected, atol=1e-6)


def test_a_text_is_the_mean_of_its_known_pieces(read):
    embedding = read("model2vec", zipped(folder(prefix="potion/") | {"potion/README.md": "x"})).embedding
    assert list(embedding.keys) == PIECES
    check(embedding)
    check(read("model2vec", zipped(folder(normalize=True))).embedding, finish=unit)
    assert [vector is None for vector in embedded(embedding, ["", "oak", "🙂", " "])] == [True, False, True, True]
    np.testing.assert_allclose(embedding.compose("Passwords"), mean_of("pass ##word ##s"), atol=1e-6)
    assert embedding.row("Oak") == PIECES.index("oak") and embedding.compose("🙂") is None


def test_a_callers_weights_apply_to_pieces(read):
    embedding = read("model2vec", zipped(folder())).embedding
    np.testing.assert_allclose(embedded(embedding, ["oaks!"], own={"!": 0})[0], mean_of("oak ##s"), atol=1e-6)


def test_a_text_is_cut_by_characters_and_then_by_pieces(read):
    embedding = read("model2vec", zipped(folder(max_length=3))).embedding  # the median piece has 3 characters
    expected = [mean_of("oak elm"), mean_of("! !"), mean_of("! ! !")]
    np.testing.assert_allclose(embedded(embedding, ["oak   elm tree", "!?!oak", "!!!oak"]), expected, atol=1e-6)
    whole = read("model2vec", zipped(folder(max_length=None))).embedding
    np.testing.assert_allclose(embedded(whole, ["oak " * 600 + "elm " * 600])[0], mean_of("oak elm"), atol=1e-4)


def test_quantised_rows_are_mapped_and_weighted(read):
    rows, mapping, weights = (ROWS[:3] * 30).astype(np.int8), np.arange(11) % 3, np.linspace(0.001, 0.02, 11)
    tensors = {"embeddings": rows, "mapping": mapping, "weights": weights}
    check(read("model2vec", zipped(folder(tensors))).embedding, rows[mapping] * weights[:, None])


def test_sentence_transformers_folder_in_a_tar(read):
    files = folder({"embedding.weight": ROWS.astype(np.float16)}, "st/0_StaticEmbedding/")
    del files["st/0_StaticEmbedding/config.json"]
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    check(read("model2vec", packed.getvalue(), "st.tar.gz").embedding, ROWS.astype(np.float16).astype(np.float32))


def test_one_of_several_models_can_be_named(read):
    both = zipped(folder(prefix="a/") | folder({"embeddings": 2 * ROWS}, "b/"))
    with pytest.raises(Invalid, match="2 models"):
        read("model2vec", both)
    check(read("model2vec", both, layout={"files": "b/model.safetensors"}).embedding, 2 * ROWS)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"vectors.txt": "oak 1"}, "no folder with both"),
        (folder({"embeddings": ROWS[:5]}), "11 tokens, and its tensors 5 rows"),
        (folder({"embeddings": ROWS, "mapping": np.arange(11) + 5}), "out of bounds"),
        (folder({"embeddings": ROWS * np.nan}), "NaN"),
        (folder({"encoder.layer.0": ROWS}), "transformer"),
        (folder() | {"tokenizer.json": "{}"}, "damaged"),
        (folder() | {"model.safetensors": "version https://git-lfs"}, "damaged"),
        (folder(max_length=0), "max_length"),
    ],
)
def test_a_bad_folder_is_refused(read, files, message):
    with pytest.raises(Invalid, match=message):
        read("model2vec", zipped(files))


@pytest.mark.parametrize("format", ["model2vec", "bundle"])
def test_an_export_returns_the_same_model(read, export, format):
    first = read("model2vec", zipped(folder(normalize=True, max_length=40))).embedding
    second = read(format, export(format, first)).embedding
    assert second.vectors.tobytes() == ROWS.tobytes() and second.pieces.max_pieces == 40
    check(second, finish=unit)


def test_a_bundle_whose_tokenizer_has_other_pieces_is_refused(read, export):
    whole = read("model2vec", zipped(folder())).embedding
    with pytest.raises(Invalid, match="pieces are not the keys"):
        read("bundle", export("bundle", replace(whole, keys=Keys.of(PIECES[:4]), vectors=ROWS[:4])))


@pytest.mark.parametrize("reader", [None, Reader(), Reader(tokenizer="whitespace")])
def test_a_model_of_words_is_exported_with_a_tokenizer_of_words(read, export, reader):
    keys = ["oak", "don't", "usb-c", "3.14", "c++", "1,000", "café", '"', "[unk]", "elm,", "elm"]
    words = Embedding(Keys.of(keys), ROWS, reader=reader)
    texts = ["Oak, don’t zzz oak elm, (usb-c)", "3.14 c++ 1,000 café.", 'elm " oak']
    exported = read("model2vec", export("model2vec", words)).embedding
    np.testing.assert_allclose(embedded(exported, texts), embedded(words, texts), atol=1e-6)


def test_sentencepieces_keys_are_spelt_as_words(read):
    pieces = ["<unk>", "▁king", "king", "▁loo", "▁", "7"]
    marking = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    model = {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -1.0] for piece in pieces]}
    definition = json.dumps({"version": "1.0", "added_tokens": [], "pre_tokenizer": marking, "model": model})
    embedding = read("model2vec", zipped(folder({"embeddings": ROWS[:6]}) | {"tokenizer.json": definition})).embedding
    assert list(embedding.keys) == ["<unk>", "king", "##king", "loo", "▁", "7"]
    for weights in {}, {"own": {"7": 1}}:
        np.testing.assert_allclose(embedded(embedding, ["looking king"], **weights)[0], ROWS[1:4].mean(0), atol=1e-6)


def test_sentence_transformers_settings_lie_above_its_tensors(read):
    files = folder({"embedding.weight": ROWS}, "0_StaticEmbedding/")
    del files["0_StaticEmbedding/config.json"]
    files["config_sentence_transformers.json"] = '{"normalize": true}'
    check(read("model2vec", zipped(files)).embedding, finish=unit)


def test_words_that_adapting_added_are_in_a_bundle_and_not_in_the_folder(read, export):
    pieces = read("model2vec", zipped(folder())).embedding
    adapted = replace(pieces, keys=Keys.of([*PIECES, "oaks"]), vectors=np.vstack([ROWS, ROWS[:1]]))
    for format, keys in ("bundle", [*PIECES, "oaks"]), ("model2vec", PIECES):
        check(again := read(format, export(format, adapted)).embedding)
        assert list(again.keys) == keys

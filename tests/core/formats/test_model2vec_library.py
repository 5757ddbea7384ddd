"""Our vectors beside `model2vec`'s own, for WordLlama's real model.

That library needs an older `tokenizers` than ours. MODEL2VEC_PYTHON names the Python of another environment, which has
`model2vec` and `wordllama`.
"""

import json
import os
import shutil
import subprocess
import zipfile
from io import BytesIO

import numpy as np
import pytest

from core.embedding import Embedding
from core.model import Model
from core.search.queries import NeighborsOptions, NeighborsQuery
from core.vocabulary import Keys

PYTHON = os.environ.get("MODEL2VEC_PYTHON")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON, reason="MODEL2VEC_PYTHON is not set")]

TEXTS = ["I forgot my pasword", "", " ", "国王和王后", "naïve café 🙂\tx\n", "<s> <unk> a", "The king looks. " * 400]
SAVE = """
import sys, pathlib, numpy, wordllama, model2vec, safetensors.numpy, tokenizers
files = pathlib.Path(wordllama.__file__).parent
rows = safetensors.numpy.load_file(files / "weights/l2_supercat_256.safetensors")["embedding.weight"][:, :64]
tokenizer = tokenizers.Tokenizer.from_file(str(files / "tokenizers/l2_supercat_tokenizer_config.json"))
weights = numpy.linspace(0.5, 2, len(rows), dtype="float32")
model2vec.StaticModel(rows.astype("float32"), tokenizer, normalize=True, weights=weights).save_pretrained(sys.argv[1])
"""
ENCODE = """
import sys, json, model2vec
print(json.dumps(model2vec.StaticModel.from_pretrained(sys.argv[1]).encode(json.load(sys.stdin)).tolist()))
"""


def theirs(folder, texts=TEXTS):
    return json.loads(subprocess.check_output([PYTHON, "-c", ENCODE, folder], input=json.dumps(texts), text=True))


def ours(embedding, texts=TEXTS):
    model = Model.of(embedding)
    return [getattr(found, "vector", np.zeros(embedding.dim)) for found in model.embed(texts, model.pooler())]


def unpacked(archive, folder):
    zipfile.ZipFile(BytesIO(archive)).extractall(folder)
    return folder


def test_an_import_and_its_export_give_the_librarys_vectors(read, export, tmp_path):
    subprocess.run([PYTHON, "-c", SAVE, saved := tmp_path / "saved"], check=True)
    shutil.make_archive(saved, "tar", saved)
    embedding = read("model2vec", saved.with_suffix(".tar").read_bytes(), "saved.tar").embedding
    np.testing.assert_allclose(ours(embedding), expected := theirs(saved), atol=1e-5)
    np.testing.assert_allclose(theirs(unpacked(export("model2vec", embedding), tmp_path / "back")), expected, atol=1e-5)

    (near,) = Model.of(embedding).neighbors([NeighborsQuery(key="king")], NeighborsOptions())
    assert {"King", "monarch"} <= set(near.keys)  # and not the neighbours of the ending of "looking"


def test_the_library_reads_exported_word_vectors(export, tmp_path):
    vectors = np.random.default_rng(0).standard_normal((3, 8), np.float32)
    words, texts = Embedding(Keys.of(["oak", "don't", "usb-c"]), vectors), ["Oak, don’t zzz (USB-C)", "zzz"]
    np.testing.assert_allclose(
        theirs(unpacked(export("model2vec", words), tmp_path / "words"), texts), ours(words, texts), atol=1e-6
    )

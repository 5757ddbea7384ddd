"""first_index.tar.xz is a version that the first release wrote, with an index.faiss. Never write it anew.

Its vectors are left out, to keep it small, and are made again here. The manifest's checksum proves them the same.
"""

import json
import tarfile
from pathlib import Path

import faiss
import numpy as np
import pytest

from core.search.scan import nearest
from core.version import MANIFEST, open_version, read_manifest, verify_version

SIZE, DIM = 12_000, 96


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(__file__).with_name("first_index.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    random = np.random.RandomState(0)  # whose stream NumPy never changes
    vectors = random.randint(-8, 9, (100, DIM))[np.arange(SIZE) % 100] + random.randint(-8, 9, (SIZE, DIM))
    np.save(tmp_path / "vectors.npy", vectors.astype(np.float32))
    return tmp_path


def opened(folder):
    verify_version(folder, read_manifest(folder))
    return open_version(folder).index


def recall(index, allowed=None):
    queries = index.vectors[::59]
    found, true = index.search(queries, 10, None, allowed), nearest(index.vectors, queries, 10, None, allowed)
    return np.mean(np.isclose(found.scores, true.scores, atol=1e-6))


def test_the_first_release_s_index_is_used_and_finds_the_true_neighbours(folder):
    index = opened(folder)
    allowed = np.arange(SIZE) % 8 > 0
    assert index.serves(10, allowed.sum())
    assert recall(index) >= 0.99
    assert recall(index, allowed) >= 0.99


def test_the_manifest_describes_the_index_in_the_first_release_s_words(folder):
    assert (
        read_manifest(folder).model_dump(mode="json")["index"] == json.loads((folder / MANIFEST).read_bytes())["index"]
    )


@pytest.mark.parametrize("name", ["index.faiss", "index.scales.npy"])
@pytest.mark.parametrize("harm", ["missing", "cut short", "zeroed"])
def test_a_damaged_index_file_is_done_without(folder, caplog, name, harm):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if harm != "missing":
        (folder / name).write_bytes(content[: len(content) // 2].ljust(len(content) * (harm == "zeroed"), b"\0"))
    assert recall(opened(folder)) >= 0.99
    assert f"{name} is missing or damaged" in caplog.text


def refusing(path):
    raise RuntimeError("Index type not recognized")


def misreading(path, read=faiss.read_index):
    index = read(path)
    faiss.copy_array_to_vector(-faiss.vector_to_array(index.pq.centroids), index.pq.centroids)
    return index


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("read_index", refusing),
        ("read_index", misreading),
        ("IDSelectorBitmap", lambda *_: faiss.IDSelectorAll()),
        ("fvec_inner_products_by_idx", faiss.fvec_L2sqr_by_idx),
    ],
    ids=["refuses the file", "misreads the file", "ignores a filter", "scores otherwise"],
)
def test_a_faiss_that_has_changed_is_reported_and_the_vectors_are_scanned(folder, monkeypatch, caplog, name, changed):
    monkeypatch.setattr(faiss, name, changed)
    index = opened(folder)
    assert not index.serves(10, SIZE)
    assert recall(index) == 1
    assert "FAISS cannot use" in caplog.text

import io
import json
import zipfile
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from core.errors import Invalid
from core.version import DatasetUse, Provenance
from tests.core.formats.samples import complete_embedding, complete_recommender
from tests.corpora import resolved


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def bundle_of(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            if isinstance(data, np.ndarray):
                with archive.open(name, "w") as member:
                    np.save(member, data)
            else:
                archive.writestr(name, data)
    return file.getvalue()


@pytest.fixture(scope="module")
def members(export):
    return members_of(export("bundle", complete_embedding()))


def test_every_part_of_a_version_travels_but_the_index(read, export, members):
    again = members_of(export("bundle", read("bundle", bundle_of(members)).embedding))
    assert again | {"manifest.json": b""} == members | {"manifest.json": b""}
    assert {"weights.tree.npy", "senses.centroids.npy", "phrases.pairs.text.npy"} < members.keys()
    assert not [name for name in members if name.startswith("index")]


def test_the_samples_have_every_field_so_that_a_new_one_gets_a_check():
    samples = complete_embedding(), complete_recommender()
    parts = [*samples, *(part for sample in samples for part in vars(sample).values() if is_dataclass(part))]
    named = {(field.name, getattr(part, field.name) is not None) for part in parts for field in fields(part)}
    missing = {name for name, _ in named if (name, True) not in named}
    # Passages never travel, and the models of texts have tests of their own.
    assert missing == {"input_bias", "output_bias", "passages", "pieces", "texts"}


def test_history_travels_but_not_references_to_other_versions(read, export):
    datasets = [DatasetUse(name="wiki.txt", sha256="a" * 64)]
    provenance = Provenance(origin="train", datasets=datasets, losses=[2, 1], parent="wiki@1", alignment={"a": 1})
    history = read("bundle", export("bundle", complete_embedding(), provenance=provenance)).history
    assert history == Provenance(origin="import", datasets=datasets, losses=[2, 1], timings=history.timings)


def test_a_recommender_travels_with_its_catalog_and_one_copy_of_its_vectors(read, export):
    members = members_of(export("bundle", complete_recommender()))
    again = members_of(export("bundle", read("bundle", bundle_of(members)).embedding))
    assert again | {"manifest.json": b""} == members | {"manifest.json": b""}
    assert "catalog.text.npy" in members and "recommender.answers.npy" not in members


@pytest.mark.parametrize("sample", [complete_embedding, complete_recommender])
def test_any_array_of_another_type_or_shape_or_with_bad_values_is_refused(read, export, sample):
    members = members_of(export("bundle", sample()))
    of_any_length = (
        "by_hash.npy",
        "nearness.npy",
        "position_weights.npy",
        "reserved.npy",
        "function_words.npy",
        "definitions.npy",
    )
    for name in [name for name in members if name.endswith(".npy") and not name.endswith(of_any_length)]:
        array = np.load(io.BytesIO(members[name]))
        spoilt = np.full_like(array, {"f": np.nan, "i": -1, "u": 255}[array.dtype.kind])
        longer = [] if name.endswith("text.npy") else [np.concatenate([array, array[-1:]])]
        others = [array[:-1], spoilt, *longer] if array.size else []
        for wrong in [array.astype(np.float16), array[None], array.astype(object), *others]:
            with pytest.raises(Invalid, match="damaged"):
                read("bundle", bundle_of(members | {name: wrong}))
                pytest.fail(f"{name} was accepted as {wrong!r}")


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("weights.tree.npy", [[1, 3], [0, 2]], "not a tree"),
        ("weights.tree.npy", [[1, 2], [0, 99]], "not a tree"),
        ("subwords.buckets.npy", [1, 4, 10], "buckets"),
        ("subwords.buckets.npy", [4, 1, 9], "buckets"),
        ("senses.rows.npy", [0, 3], "senses.rows"),
        ("documents.npy", [7, 1, 1], "documents"),
        ("keys.text.npy", list(b"oakoakred_oak"), "repeated key"),
        ("keys.offsets.npy", [0, 3, 6, 99], "offsets"),
    ],
)
def test_values_out_of_range_are_refused(read, members, name, values, message):
    wrong = np.array(values, np.load(io.BytesIO(members[name])).dtype)
    with pytest.raises(Invalid, match=message):
        read("bundle", bundle_of(members | {name: wrong}))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("fields.json", {"params": resolved(dim=5, loss="hierarchical").model_dump()}, "contradict"),
        ("fields.json", {"params": resolved(dim=4, algorithm="glove").model_dump()}, "contradict"),
        ("fields.json", {"../vectors": "array"}, "damaged"),
        ("manifest.json", {"format": 99}, "Upgrade"),
        ("manifest.json", {"losses": [float("nan")]}, "damaged"),
        ("manifest.json", {"datasets": [{"name": "a", "sha256": "../a"}]}, "SHA-256"),
    ],
)
def test_settings_that_do_not_fit_are_refused(read, members, name, change, message):
    changed = json.dumps(json.loads(members[name]) | change)
    with pytest.raises(Invalid, match=message):
        read("bundle", bundle_of(members | {name: changed}))


def test_the_hash_table_is_rebuilt_and_paths_are_ignored(read, members):
    changed = members | {"keys.by_hash.npy": np.array([99], np.uint64)}
    embedding = read("bundle", bundle_of({f"wiki/../v1/{name}": data for name, data in changed.items()})).embedding
    assert embedding.row("Red Oak") == 2

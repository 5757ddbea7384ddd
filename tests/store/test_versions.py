import pytest

from core.errors import Unavailable
from store import datasets
from store.versions import open_published
from tests.stored import add_dataset, add_version, damage


@pytest.mark.parametrize("name", ["vectors.npy", "manifest.json"])
def test_a_damaged_local_file_is_fetched_again_or_refused(store, name):
    ref = add_version(store)
    damage(open_published(store, ref).folder / name)
    if store.blobs.root:
        with pytest.raises(Unavailable, match="Restore it"):
            open_published(store, ref, trust_untouched=True)
    else:
        assert open_published(store, ref).embedding.vectors.tolist() == [[1, 0], [0, 1]]


def test_silent_damage_in_the_storage_is_refused(store, tmp_path):
    ref = add_version(store)
    (copy := tmp_path / "copy").mkdir()
    store.blobs.download(ref.blob, copy)
    damage(copy / "vectors.npy", keep_time=True)
    store.blobs.put(ref.blob, copy)
    with pytest.raises(Unavailable, match=r"vectors\.npy"):
        open_published(store, ref)


def test_a_damaged_dataset_is_refused_and_uploading_it_again_mends_it(store, tmp_path):
    dataset = add_dataset(store)
    (copy := tmp_path / "copy").mkdir()
    store.blobs.download(dataset.blob, copy)
    damage(copy / datasets.FILE)
    store.blobs.put(dataset.blob, copy)
    with pytest.raises(Unavailable, match="Upload it again"), datasets.opened(store, dataset):
        pass
    with datasets.opened(store, add_dataset(store)) as source:
        assert source.path.read_bytes() == b"oak elm\n"

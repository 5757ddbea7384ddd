import os

import pytest

from store.cache import Cache
from store.settings import Settings


@pytest.fixture
def cache(tmp_path):
    return Cache(Settings(data_dir=tmp_path, cache_bytes=250))


def fill(folder):
    (folder / "file").write_bytes(bytes(100))


def use(cache, name, build=fill):
    with cache.folder(name, build) as folder:
        return folder


def test_an_entry_is_built_once_and_a_failed_build_leaves_nothing(cache, tmp_path):
    with pytest.raises(ZeroDivisionError):
        use(cache, "a", lambda folder: (fill(folder), 1 / 0))
    assert not list(tmp_path.rglob("file"))
    assert use(cache, "a") == use(cache, "a", lambda folder: pytest.fail("built twice"))


def test_the_oldest_idle_entry_goes_first(cache):
    with cache.folder("in-use", fill) as in_use:
        os.utime(in_use, (0, 0))
        idle, newest = use(cache, "idle"), use(cache, "newest")
        assert [folder.exists() for folder in (in_use, idle, newest)] == [True, False, True]
    cache.trim()  # within the budget now, but stale
    assert [folder.exists() for folder in (in_use, newest)] == [False, True]


def test_only_scratch_that_a_dead_process_of_ours_left_is_cleared(cache, tmp_path):
    (tmp_path / "scratch" / "the owner's notes").mkdir()
    (tmp_path / "scratch" / "embedloom-abandoned").mkdir()
    with cache.scratch() as in_use:
        cache.clear_abandoned()
        assert {folder.name for folder in (tmp_path / "scratch").iterdir()} == {"the owner's notes", in_use.name}


def test_an_entry_from_before_the_last_boot_is_built_again(cache):
    os.utime(use(cache, "a"), (0, 0))
    assert not list(use(cache, "a", lambda folder: None).iterdir())

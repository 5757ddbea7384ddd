from zlib import crc32

from hypothesis import given, settings
from hypothesis import strategies as st

from core.retraining.matching import matching_rows
from core.vocabulary import Keys

key_lists = st.lists(st.text("aé\0 ", max_size=3), min_size=1, max_size=30, unique=True)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(key_lists, key_lists)
def test_matching_equals_a_search_of_the_list(ours, theirs):
    expected = [theirs.index(key) if key in theirs else -1 for key in ours]
    assert matching_rows(Keys.of(ours), Keys.of(theirs)).tolist() == expected


def test_keys_with_one_checksum_are_told_apart():
    assert crc32(b"plumless") == crc32(b"buckeroo")
    assert matching_rows(Keys.of(["plumless"]), Keys.of(["buckeroo"])).tolist() == [-1]
    assert matching_rows(Keys.of(["plumless", "buckeroo"]), Keys.of(["buckeroo", "a", "plumless"])).tolist() == [2, 0]

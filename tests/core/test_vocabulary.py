import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core import folders
from core.vocabulary import Keys
from tests.corpora import corpus_of

key_lists = st.lists(st.text(max_size=4), unique=True, max_size=30)


@settings(derandomize=True, deadline=None)
@given(key_lists, st.text(max_size=1), st.randoms(use_true_random=False))
def test_keys_behave_as_a_list(words, other, random):
    keys = Keys.of(words)
    assert list(keys) == [keys[row] for row in range(len(keys))] == words
    assert keys.find(other) == (words.index(other) if other in words else None)
    assert keys.starting_with(other).tolist() == [row for row, word in enumerate(words) if word.startswith(other)]
    rows = random.sample(range(len(words)), len(words) // 2)
    taken = keys.take(np.array(rows, np.int64))
    assert taken.rows_of(words[row] for row in rows).tolist() == list(range(len(rows)))


def test_keys_with_one_checksum_stay_apart():
    assert Keys.of(["plumless", "buckeroo"]).rows_of(["buckeroo", "plumless", "\ud800"]).tolist() == [1, 0, -1]


def test_a_corpus_survives_a_folder_and_its_head_is_counted_anew(tmp_path):
    lines = ["oak elm oak", "ash oak", "elm yew elm yew yew"]
    folders.save(corpus := corpus_of(lines), tmp_path)
    head = folders.load(type(corpus), tmp_path).head(0.7)
    found = zip(head.vocabulary.keys, head.vocabulary.counts, head.vocabulary.documents, strict=True)
    assert list(found) == [("oak", 3, 2), ("elm", 2, 2), ("yew", 1, 1), ("ash", 1, 1)]
    assert head.offsets.tolist() == [0, 3, 5, 7]


def test_many_keys_are_found_at_once_even_where_checksums_collide():
    keys = Keys.of(["plumless", *map(str, range(2000))])
    asked = [*map(str, range(1000, 2500)), "buckeroo", "plumless", "\ud800"]  # the two words have one CRC-32
    assert keys.rows_of(asked).tolist() == [*range(1001, 2001), *[-1] * 501, 0, -1]

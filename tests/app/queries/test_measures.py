import numpy as np
import pytest

from tests.vectors import directions


def test_vectors_are_exact_or_of_unit_length(items):
    assert (items.vectors("k3", "c++").astype("f") == items.matrix[[3, -1]]).all()
    found, missing = items.post("vectors", keys=["k3", "zzqx"], normalize=True)["data"]
    np.testing.assert_allclose(found["vector"], directions(items.matrix[3]), atol=1e-6)
    assert missing["error"]["code"] == "unknown_key"


@pytest.mark.parametrize(
    ("side", "rows"), [({"b": "k2"}, [2]), ({"b": ["k2", "k3"]}, [2, 3]), ({"b_text": "k2 k3!"}, [2, 3])]
)
def test_similarity_of_keys_sets_and_texts(items, side, rows):
    expected = directions(items.matrix[1]) @ directions(items.matrix[rows].mean(axis=0))
    assert items.get("similarity", a="k1", **side)["score"] == pytest.approx(expected, abs=1e-6)


def test_the_odd_one_out_is_from_another_cluster(items):
    keys = ["k1", "k201", "k2", "k401"]
    assert items.get("odd-one-out", key=keys)["key"] == "k2"
    found, too_few = items.post("odd-one-out", queries=[{"keys": keys}, {"keys": keys[:2]}])["data"]
    assert (found["key"], too_few["error"]["code"]) == ("k2", "invalid_query")


def test_embed_lists_unknown_tokens_and_refuses_a_text_of_nothing_else(words):
    text, empty = words.post("embed", texts=["Oak, elm and oak", "zzqx"])["data"]
    np.testing.assert_allclose(text["vector"], words.vectors("oak", "elm", "oak").mean(axis=0), atol=1e-6)
    assert text["unknown"] == ["and"]
    assert (empty["error"]["code"], empty["error"]["details"]) == ("no_known_tokens", {"unknown": ["zzqx"]})


@pytest.mark.parametrize(("default", "shares"), [(None, [0.75, 0.25]), (0, [1, 0])])
def test_embed_takes_the_callers_weights_under_any_spelling(words, default, shares):
    (text,) = words.post("embed", texts=["oak tree"], weights={"Oak": 3}, default_weight=default)["data"]
    np.testing.assert_allclose(text["vector"], shares @ words.vectors("oak", "tree"), atol=1e-6)


def test_a_composed_vector_is_marked_and_counts_in_a_text(subwords):
    (entry,) = subwords.get("vectors", key="t3w1x")["results"]
    text = subwords.get("embed", text="t3w1x", weighting="idf")
    assert entry["composed"] == text["composed"] == ["t3w1x"]
    np.testing.assert_allclose(text["vector"], entry["vector"], atol=1e-6)


def test_the_vocabulary_comes_in_pages_most_frequent_first(words):
    assert words.get("vocabulary", limit=1)["data"] == [{"key": "tree", "count": 600}]
    first = words.get("vocabulary", prefix="T3", limit=7)
    second = words.get("vocabulary", prefix="T3", limit=7, cursor=first["next"])
    entries = first["data"] + second["data"]
    assert sorted(entry["key"] for entry in entries) == sorted(f"t3w{word}" for word in range(12))
    assert entries == sorted(entries, key=lambda entry: -entry["count"])
    assert second["next"] is None

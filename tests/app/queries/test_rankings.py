from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.vectors import directions, ranked


def assert_ranks(items, results, scores, k, without=()):
    scores[-2] = -np.inf  # `pad`
    rows = ranked(scores, k, without)
    assert [hit["key"] for hit in results] == [f"k{row}" for row in rows]
    np.testing.assert_allclose([hit["score"] for hit in results], scores[rows], atol=2e-6)


@pytest.mark.parametrize("exact", [False, True])
def test_neighbors_are_the_best_cosines_without_the_key(items, exact):
    reply = items.get("neighbors", key="k7", k=5, exact=exact)
    assert (reply["model"], reply["version"]) == (items.name, 1)
    assert_ranks(items, reply["results"], directions(items.matrix) @ directions(items.matrix[7]), 5, [7])


def test_weighted_keys_vectors_and_texts(items):
    unit = directions(items.matrix)
    queries = [
        {"positive": ["k1", {"key": "k2", "weight": 0.5}], "negative": ["k3"]},
        {"vector": (unit[4] * 1e200).tolist()},
        {"text": "k5, k205 and k5"},
    ]
    weighted, raw, text = items.post("neighbors", queries=queries, k=4)["data"]
    assert_ranks(items, weighted["results"], unit @ directions(unit[1] + unit[2] / 2 - unit[3]), 4, [1, 2, 3])
    assert_ranks(items, raw["results"], unit @ unit[4], 4)
    assert_ranks(items, text["results"], unit @ directions(2 * items.matrix[5] + items.matrix[205]), 4, [5, 205])
    assert text["unknown"] == ["and"]


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogy(items, method):
    unit = directions(items.matrix)
    a, b, c = (unit[1:4] @ unit.T + 1) / 2
    scores = unit @ directions(unit[2] - unit[1] + unit[3]) if method == "add" else b * c / (a + 1e-6)
    results = items.get("analogy", a="k1", b="k2", c="k3", method=method, k=3)["results"]
    assert_ranks(items, results, scores, 3, [1, 2, 3])


@pytest.mark.parametrize(
    ("call", "good", "bad", "code"),
    [
        ("neighbors", {"key": "k1"}, {"key": "k1x"}, "unknown_key"),
        ("neighbors", {"positive": ["k1", "k2"]}, {"vector": [1, 2]}, "wrong_dimension"),
        ("neighbors", {"text": "k9"}, {"text": "nothing known"}, "no_known_tokens"),
        ("neighbors", {"key": "k1"}, {"key": "pad"}, "zero_vector"),
        ("neighbors", {"key": "k1"}, {"positive": ["k1"], "negative": ["k1"]}, "zero_vector"),
        ("neighbors", {"key": "k1"}, {}, "invalid_query"),
        ("neighbors", {"key": "k1"}, {"key": "k1", "sense": 0}, "no_senses"),
        ("analogy", {"a": "k1", "b": "k2", "c": "k3"}, {"a": "k1", "b": "k2", "c": "zzqx"}, "unknown_key"),
        ("similarity", {"a": "k1", "b": "k2"}, {"a": "k1"}, "invalid_query"),
    ],
)
def test_a_batch_gives_what_single_calls_give_and_errors_in_place(items, call, good, bad, code):
    first, failed, last = items.post(call, queries=[good, bad, good])["data"]
    assert {"model": items.name, "version": 1} | first == items.get(call, **good)
    assert first == last
    assert failed["error"] == items.get(call, 404 if code == "unknown_key" else 422, **bad)
    assert failed["error"]["code"] == code


@pytest.mark.parametrize(("call", "options"), [("neighbors", {}), ("contexts", {}), ("analogy", {"method": "mul"})])
def test_a_scanned_batch_has_the_very_scores_of_single_calls(words, call, options):
    keys = [f"t{topic}w1" for topic in range(8)]
    queries = [{"a": "oak", "b": "tree", "c": key} if call == "analogy" else {"key": key} for key in keys]
    batch = words.post(call, queries=queries, **options)["data"]
    assert [entry["results"] for entry in batch] == [
        words.get(call, **query, **options)["results"] for query in queries
    ]


def test_queries_that_arrive_together_each_get_their_own_answer(items):
    def ask(number):
        key = f"k{number}" if number % 5 else f"unknown{number}"
        return items.client.get(f"{items.path}/neighbors", params={"key": key, "k": 1 + number % 2}).json()

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, range(60))) == list(map(ask, range(60)))


def test_a_key_is_normalised_as_the_corpus_was_and_an_unknown_one_is_named(words):
    assert words.keys("neighbors", key="Oak", k=1) == ["elm"]
    assert "'zzqx'" in words.get("neighbors", 404, key="zzqx")["message"]
    assert words.get("neighbors", 404, key="tere")["details"] == {"key": "tere", "suggestions": ["tree"]}


def test_an_unencoded_plus_is_not_trimmed_away(items):
    assert len(items.keys("neighbors", key="c++")) == 10
    response = items.client.get(f"{items.path}/neighbors?key=k1++")
    assert response.status_code == 404
    assert "--data-urlencode" in response.json()["error"]["message"]


def test_an_unknown_word_of_5000_characters_gets_a_short_refusal(subwords):
    assert len(subwords.get("neighbors", 404, key="t1w" * 1667)["message"]) < 300


def test_contexts_are_what_occurs_with_a_key_not_what_resembles_it(words):
    assert words.keys("contexts", key="oak", k=1) == ["tree"]
    single, basket = words.post("contexts", queries=[{"key": "tree"}, {"key": ["t3w1", "t3w2"]}], k=2)["data"]
    assert {hit["key"] for hit in single["results"]} == {"oak", "elm"}
    assert all(hit["key"][:2] == "t3" and hit["key"] not in ("t3w1", "t3w2") for hit in basket["results"])


@pytest.mark.parametrize("call", ["neighbors", "contexts"])
def test_a_word_built_from_subwords_is_said_to_be(subwords, call):
    reply = subwords.get(call, key="t3w1x", k=3)
    assert reply["composed"] == ["t3w1x"]
    assert all(hit["key"].startswith("t3") for hit in reply["results"])
    assert "composed" not in subwords.get(call, key="t3w1")


@pytest.mark.parametrize(
    ("call", "params", "named"),
    [
        ("contexts", {"key": "k1"}, "output vectors"),
        ("neighbors", {"key": "k1", "min_count": 5}, "min_count needs counts"),
        ("embed", {"text": "k1", "weighting": "sif"}, "sif weighting needs counts"),
        ("embed", {"text": "k1", "weighting": "idf"}, "idf weighting needs document counts"),
    ],
)
def test_an_import_refuses_by_name_what_it_lacks(items, call, params, named):
    assert named in items.get(call, 422, **params)["message"]


def test_limits_and_mistakes_are_named(items):
    assert "EMBEDLOOM_MAX_K" in items.get("neighbors", 413, key="k1", k=10_001)["message"]
    assert "EMBEDLOOM_MAX_BATCH" in items.post("vectors", 413, keys=["k1"] * 10_001)["message"]
    assert "lower k" in items.post("neighbors", 413, queries=[{"key": "k1"}] * 200, k=10_000)["message"]
    assert "topn: unknown field" in items.get("neighbors", 422, key="k1", topn=3)["message"]
    form = {"content-type": "application/x-www-form-urlencoded"}
    response = items.client.post(f"{items.path}/neighbors", content='{"queries": [{"key": "k1"}]}', headers=form)
    assert "--json" in response.json()["error"]["message"]

import numpy as np
import pytest

import embedloom
from tests import shops
from tests.shops import aisle

# One item sold well long ago, and another only on the last day.
FADS = [(f"old{n}", "tea-old", shops.START) for n in range(200)]
FADS += [(f"new{n}", "tea-new", shops.START + 30 * shops.DAY) for n in range(60)]
RARE = [("rare", "tea-0", shops.START), ("rare", "tea-rare", shops.START)] * 3
LOG = shops.as_csv(shops.orders() + FADS + RARE).encode()


@pytest.fixture(scope="module", params=["two-tower", "skipgram"])
def shop(service, request):
    log = service.api.upload(LOG, "recommended.csv")
    return service.api.train(f"recommended-{request.param}", log, reader=shops.EVENTS, algorithm=request.param)


def keys(hits):
    return [hit.key for hit in hits]


def test_a_history_or_basket_is_answered_from_its_aisle_without_its_own_keys(shop):
    for found in shop.recommend(["toys-1", "toys-2"]), shop.recommend(basket=["toys-1", "toys-2"]):
        assert {aisle(key) for key in keys(found)} == {"toys"} and len(found) == 10
        assert not {"toys-1", "toys-2"} & set(keys(found))
        assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
        assert found.fallback is None


def test_a_basket_has_no_order_and_no_doubles(shop):
    one, other = shop.recommend_batch([{"basket": ["toys-1", "tea-2"]}, {"basket": ["tea-2", "toys-1", "tea-2"]}])
    assert keys(one) == keys(other)


def test_unknown_keys_are_passed_over_and_listed(shop):
    found = shop.recommend(["gone", "toys-1", "gone", "lost"])
    assert found.unknown == ["gone", "lost"] and found.results == shop.recommend("toys-1").results


def test_with_no_known_key_the_answer_is_what_is_popular_lately(shop):
    for history in ["gone"], []:
        found = shop.recommend(history, k=3, min_score=0.9)
        assert (found.fallback, len(found)) == ("popular", 3)
    assert found[0].key == "tea-new"
    assert keys(shop.recommend([], k=2, exclude=found[0].key)) == keys(found)[1:]
    (own,) = shop.recommend_batch([{"exclude": [found[1].key]}], k=2)
    assert keys(own) == keys(found)[::2]
    assert keys(shop.recommend([], among=["soap-9"])) == ["soap-9"]


def test_repeat_allows_own_keys_unless_a_filter_forbids_them(shop):
    history = ["toys-0", "toys-1"]
    assert set(history) <= set(keys(shop.recommend(history, repeat=True, k=1000)))
    assert "toys-0" not in keys(shop.recommend(history, repeat=True, k=1000, exclude="toys-0"))
    (found,) = shop.recommend_batch([{"history": history, "exclude": ["toys-0"]}], repeat=True, k=1000)
    assert "toys-0" not in keys(found) and len(set(keys(found))) == len(found) == len(shop.vocabulary()) - 1


@pytest.mark.parametrize("repeat", [False, True])
def test_a_batch_gives_what_single_calls_give(shop, repeat):
    random, known = np.random.default_rng(0), [entry.key for entry in shop.vocabulary()] + ["gone"] * 50
    queries = [{random.choice(["history", "basket"]): random.choice(known, size).tolist()} for size in range(40)]
    queries.insert(5, {"history": ["toys-1"], "basket": ["toys-2"]})
    batch = shop.recommend_batch(queries, repeat=repeat)
    assert {place: error.code for place, error in batch.errors.items()} == {5: "invalid_query"}
    for query, found in zip(queries, batch.or_none(), strict=True):
        assert found is None or found == shop.recommend(**query, repeat=repeat)


def test_a_history_may_be_a_whole_customers(shop):
    assert aisle(shop.recommend(["lamps-1", "lamps-2", "lamps-3"] * 3000)[0].key) == "lamps"


def test_contexts_answer_a_basket_of_known_keys(shop):
    assert aisle(shop.contexts(["toys-1", "toys-2"])[0].key) == "toys"
    with pytest.raises(embedloom.NotFound):
        shop.contexts(["toys-1", "gone"])


def test_items_with_few_events_come_last_among_neighbours(shop):
    counts = {entry.key: entry.count for entry in shop.vocabulary()}
    by_cosine = keys(shop.neighbors("tea-0", k=1000, min_count=0))
    assert counts["tea-rare"] == 3 and by_cosine[-1] != "tea-rare"
    expected = sorted(by_cosine, key=lambda key: counts[key] < 5)
    assert keys(shop.neighbors("tea-0", k=1000)) == expected
    assert keys(shop.neighbors("tea-0", k=30)) == expected[:30]


def test_search_ranks_by_the_vector_of_embed_and_a_hopeless_text_fails_no_other(service, words):
    model = service.api.model(words.name)
    batch = model.search_batch(["t0w0 t0w1 zzz", "", "zzz", {"text": "oak", "exclude": ["oak"]}], k=5)
    assert {place: error.code for place, error in batch.errors.items()} == dict.fromkeys([1, 2], "no_known_tokens")
    assert keys(batch[0]) == keys(model.neighbors(vector=model.embed("t0w0 t0w1"), k=5))
    assert batch[0].unknown == ["zzz"] and batch[3][0].key == "elm"


def test_keys_are_found_by_any_part_of_their_titles(service, items):
    model = service.api.model(items.name)
    model.set_attributes({"k19000": {"label": "Grüne TASSE (50%)"}, "k7": {"label": "Tassel"}})

    def found(contains, **options):
        return keys(model.vocabulary(contains=contains, **options))

    assert found("asse") == ["k7", "k19000"] and found("asse", limit=1) == ["k7"]
    assert found("(50% GRÜN") == found("tass K19") == found("tass", prefix="k1") == ["k19000"]
    assert found("asse", include="other") == [] and found("C+") == ["c++"]
    assert model.vocabulary(contains="ssel", include="label")[0].attributes == {"label": "Tassel"}
    assert found("k1") == [f"k{row}" for row in range(19_998) if str(row).startswith("1")]

from io import BytesIO

import numpy as np
import pytest

import embedloom
from tests import shops
from tests.shops import aisle

ORDERS = shops.as_csv(shops.orders()).encode()


def train(service, name, price=3):
    log = service.api.upload(ORDERS, "added-orders.csv")
    catalog = service.api.upload(shops.catalog(price=price).encode(), f"{name}-catalog.csv", replace=True)
    return service.api.train(name, log, catalog=catalog, reader=shops.EVENTS, promote=True, epochs=4)


@pytest.fixture(scope="module")
def shop(any_service):
    return train(any_service, "added-keys")


def keys(hits):
    return [hit.key for hit in hits]


def test_a_new_item_is_served_everywhere_until_its_features_are_removed(shop):
    with pytest.raises(embedloom.NotFound):
        shop.vectors("kite")
    shop.set_attributes({"kite": {"title": "Fine toys no 3", "aisle": "toys", "price": 99}, "bare": {"price": 99}})

    assert np.linalg.norm(shop.vectors("kite")) == pytest.approx(1, abs=1e-3)
    assert aisle(shop.neighbors("kite")[0].key) == "toys" and "kite" in keys(shop.neighbors("toys-3", k=27))
    assert shop.similarity("kite", "toys-3").score > shop.similarity("kite", "tea-3").score
    assert "kite" in keys(shop.recommend(basket=["toys-1", "toys-2"], k=30))
    assert "kite" not in keys(shop.recommend(basket=["toys-1", "toys-2"], k=30, exclude="kite"))
    assert "kite" in keys(shop.search("toys", k=28))
    for found in shop.recommend("kite"), shop.recommend(["kite", "toys-1"], repeat=True), shop.contexts("kite"):
        assert {aisle(key) for key in keys(found)} <= {"toys", "kite"} and not found.unknown
    assert "kite" not in keys(shop.recommend("kite", k=1000)) and "kite" in keys(
        shop.recommend("kite", k=1000, repeat=True)
    )
    for history in ["tea-1"], []:
        (hit,) = shop.recommend(history, where={"price": 99}, include="title")
        assert (hit.key, hit.attributes) == ("kite", {"title": "Fine toys no 3"})
    assert keys(shop.vocabulary(contains="TOYS no 3")) == ["toys-3", "toys-13", "toys-23", "kite"]

    shop.set_attributes({"kite": {"title": "Fine tea no 3", "aisle": "tea"}})
    assert aisle(shop.neighbors("kite")[0].key) == "tea"
    shop.set_attributes({"kite": None})
    assert shop.recommend("kite").unknown == ["kite"] and shop.attributes("kite") == {"kite": {}}
    assert not {"kite", ""} & {
        *keys(shop.recommend("tea-1", k=1000)),
        *keys(shop.recommend(k=1000)),
        *keys(shop.vocabulary()),
    }


def test_thousands_of_keys_can_be_added(shop):
    new = {
        f"{shops.AISLES[n % 8]}-new{n}": {"title": f"Fine {shops.AISLES[n % 8]}", "aisle": shops.AISLES[n % 8]}
        for n in range(2000)
    }
    shop.set_attributes(new)
    found = shop.neighbors_batch(list(new)[::40], k=3, min_count=1)
    assert [aisle(hits[0].key) for hits in found] == [aisle(key) for key in list(new)[::40]]
    shop.set_attributes(dict.fromkeys(new))
    assert len(shop.vocabulary()) == 8 * 27


def test_of_a_catalog_and_a_change_the_later_holds(service):
    def prices(model):
        hits = model.recommend(among=["tea-0", "tea-1", "tea-2", "mug"], include=["price", "sale"])
        return {hit.key: hit.attributes for hit in hits}

    first = train(service, "added-prices")
    changes = {"tea-0": {"price": 50, "sale": True}, "tea-1": {"price": None}, "mug": {"aisle": "tea", "price": 7}}
    assert (first.set_attributes(changes), first.set_attributes(changes)) == (3, 0)
    before = {"tea-0": {"price": 50, "sale": True}, "tea-1": {}, "tea-2": {"price": 5}, "mug": {"price": 7}}
    assert prices(first) == before
    assert first.attributes("tea-1") == {"tea-1": {"title": "Fine tea no 1", "aisle": "tea"}}

    second = train(service, "added-prices", price=20)
    after = before | {"tea-0": {"price": 20, "sale": True}, "tea-1": {"price": 21}, "tea-2": {"price": 22}}
    assert (prices(first), prices(second)) == (before, after)
    first.set_attributes({"tea-0": {"price": 50}})
    assert prices(second)["tea-0"]["price"] == 50

    second.export("bundle", bundle := BytesIO())
    copy = service.api.import_vectors("added-copy", bundle.getvalue(), format="bundle")
    copy.set_attributes(changes)
    assert prices(copy) == before | {"tea-2": {"price": 22}}


def test_a_document_of_real_length_is_found_by_words_that_are_new_too(service):
    texts = [
        {"id": f"{name}-{n}", "text": f"about {name} and more {name}, part {n}"}
        for name in shops.AISLES
        for n in range(9)
    ]
    model = service.api.train("added-documents", catalog={"dataset": texts, "key": "id", "features": ["text"]})
    model.set_attributes({"long": {"text": "zeppelin airships over the garden. " * 20_000, "year": 1900}})
    assert model.search("zeppelin airships")[0].key == "long"
    assert keys(model.search("tea", where={"year": 1900})) == ["long"]
    assert aisle(model.neighbors("long")[0].key) == "garden"
    assert model.vectors("long") == pytest.approx(model.embed(model.attributes("long")["long"]["text"]), abs=1e-5)

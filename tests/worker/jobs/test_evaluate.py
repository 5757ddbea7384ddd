"""The evaluate job, over HTTP."""

import gzip

import numpy as np
import pytest

from tests.corpora import planted_topics

PARAMS = {"dim": 16, "sample": 0, "epochs": 5, "threads": 1}
PAIRS = "".join(f"T{a}W1\tt{b}w2\t{int(a == b)}\n" for a in range(8) for b in (a, (a + 1) % 8)) + "cat\tdog\t1\n"
EVENTS = {"item": "item", "group": "order", "time": "day"}


def orders(count, seed=0):
    """Each order is one of 40 products and then one of its three accessories."""
    products, accessories = np.random.default_rng(seed).integers([40, 3], size=(count, 2)).T
    return [
        (f"P{product}", f"P{product}-{accessory}") for product, accessory in zip(products, accessories, strict=True)
    ]


def events(baskets):
    rows = (f"{order},{item},{order // 100}\n" for order, basket in enumerate(baskets) for item in basket)
    return "order,item,day\n" + "".join(rows)


def test_scores_are_stored_with_the_version_and_not_twice(service):
    task = {"kind": "similarity", "dataset": service.upload("scored-pairs.tsv.gz", gzip.compress(PAIRS.encode()))}
    trained = service.train("scored", "\n".join(planted_topics()), params=PARAMS, evaluate=[task])
    other = {"kind": "analogy", "dataset": service.upload("scored-analogies.txt", "man king woman queen\n")}
    pairs, analogies = service.result("evaluate", model="scored", tasks=[task, other])["scores"]
    assert pairs["score"] == pytest.approx(trained["scores"][0]["score"]) and pairs["score"] > 0.85
    assert (pairs["questions"], pairs["covered"], analogies["coverage"], analogies["score"]) == (17, 16, 0, None)
    assert service.client.get("/v1/models/scored").json()["scores"] == [pairs, analogies]
    assert "outcomes" not in pairs

    failed = service.run_job("evaluate", model="scored", tasks=[task | {"kind": "analogy"}])
    assert failed["error"]["code"] == "bad_test_set"
    for bad, status in ({"kind": "spelling"}, 422), ({"restrict": 5}, 422), ({"dataset": "absent.tsv"}, 404):
        reply = service.client.post("/v1/jobs/evaluate", json={"model": "scored", "tasks": [task | bad]})
        assert reply.status_code == status


def test_next_item_uses_only_what_the_version_has_not_seen(service):
    def next_item(model, dataset):
        return service.run_job("evaluate", model=model, tasks=[{"kind": "next_item", "dataset": dataset, "k": 3}])

    baskets = orders(4000)
    log = service.upload("shop.csv", events(baskets))
    body = {"model": "shop", "datasets": [log], "params": PARAMS | {"epochs": 20}}
    service.result("train", **body, reader={"events": EVENTS | {"until": 34}})
    (later,) = next_item("shop", log)["result"]["scores"]
    assert later["questions"] == 500 and later["hit_rate"] > 0.95
    assert later["baselines"]["cooccurrence"]["hit_rate"] == 1 and later["baselines"]["popularity"]["hit_rate"] < 0.1

    separate = service.upload("shop-later.txt", "\n".join(map(" ".join, orders(300, seed=1))))
    assert next_item("shop", separate)["result"]["scores"][0]["score"] > 0.95
    same_again = service.upload("shop-all.txt", "\n".join(map(" ".join, baskets)))
    assert next_item("shop", same_again)["error"]["code"] == "trained_on"

    more = service.upload("shop-more.csv", events(orders(1000, seed=2)))
    service.result("train", **body, reader={"events": EVENTS})
    service.result("train", model="shop", datasets=[more], continue_from="shop@2")
    assert next_item("shop@2", log)["error"]["code"] == next_item("shop@3", log)["error"]["code"] == "trained_on"

    service.client.delete(f"/v1/datasets/{log}").raise_for_status()
    assert next_item("shop@1", separate)["result"]["scores"][0]["baselines"]["cooccurrence"] is None

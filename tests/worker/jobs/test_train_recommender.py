"""Two-tower on events, through a real server."""

import numpy as np
import pytest

from tests.shops import DAY, EVENTS, START, aisle, as_csv, catalog, orders


@pytest.fixture(scope="module")
def shop(service):
    """The body of a job on the shop's log and catalog, and the result of one."""
    body = {
        "datasets": [service.upload("aisles.csv", as_csv(orders()))],
        "reader": EVENTS,
        "catalog": {"dataset": service.upload("aisles-catalog.csv", catalog()), "key": "sku", "features": ["Title"]},
    }
    return body, service.result("train", model="aisles", **body)


def version_of(service, model, number=1):
    return service.client.get(f"/v1/models/{model}@{number}").json()


def test_events_train_a_recommender_that_knows_items_from_their_titles(service, shop):
    version = version_of(service, "aisles")
    assert version["params"]["algorithm"] == "two-tower"
    assert version["size"] == 8 * 27
    for sku in "tea-0", "garden-26":
        assert {aisle(hit.key) for hit in service.api.model("aisles").neighbors(sku, k=5)} == {aisle(sku)}


def test_the_version_is_scored_on_its_last_days_and_then_learns_them(service, shop):
    body, result = shop
    (score,) = result["scores"]
    assert (score["kind"], score["held_out"], score["question"]) == ("recommendation", True, "cart")
    assert score["score"] > 0.5 > 0.3 > score["baselines"]["bestsellers"]["hit_rate"]
    assert version_of(service, "aisles")["scores"] == [score]
    listed = service.client.get("/v1/models/aisles@1/vocabulary?limit=1000").json()["data"]
    assert sum(entry["count"] for entry in listed) == len(orders())
    task = {"kind": "recommendation", "dataset": body["datasets"][0]}
    assert service.result("evaluate", model="aisles@1", tasks=[task])["scores"] == [score]
    assert service.run_job("evaluate", model="aisles@1", tasks=[task | {"k": 3}])["error"]["code"] == "trained_on"


def test_a_split_by_time_asks_about_the_later_events(service, shop):
    reader = {"events": EVENTS["events"] | {"until": START + 25 * DAY - 1}}
    tasks = [{"kind": kind, "dataset": "aisles.csv"} for kind in ("recommendation", "next_item")]
    result = service.result("train", model="aisles-past", datasets=["aisles.csv"], reader=reader, evaluate=tasks)
    asked, next_item, own = result["scores"]
    assert asked["questions"] == 5 * 40 and "held_out" not in asked and own["held_out"]
    assert min(asked["score"], next_item["score"], asked["baselines"]["item_knn"]["hit_rate"]) > 0.5


def nightly(service, model, rows, **body):
    return service.result("train", model=model, datasets=[service.upload(f"{model}.csv", as_csv(rows))], **body)


@pytest.mark.parametrize("params", [{}, {"window": 5, "epochs": 15, "dim": 24}])
def test_a_score_gate_judges_nightly_models_that_have_seen_all_the_data(service, params):
    model, gate = f"nightly{len(params)}", {"max_score_drop": 0.02, "min_scores": {"recommendation": 0.4}}
    body = {"reader": EVENTS, "params": params, "promote": gate}
    assert nightly(service, model, orders(), **body)["live"]
    assert version_of(service, model)["params"]["algorithm"] == ("skipgram" if params else "two-tower")
    moved = orders(first_day=2)
    task = {"kind": "recommendation", "dataset": f"{model}.csv", "k": 20}
    assert nightly(service, model, moved, **body)["gate"]["failed"] == []
    result = nightly(service, model, moved, **body, evaluate=[task])
    assert result["gate"]["failed"] == [] and [score["task"]["k"] for score in result["scores"]] == [20, 10]

    items = np.random.default_rng(0).permutation([sku for _, sku, _ in moved])
    shuffled = [(order, sku, time) for (order, _, time), sku in zip(moved, items, strict=True)]
    failed = nightly(service, model, shuffled, **body)["gate"]["failed"]
    assert {"min_held_out", "max_score_drop", "min_scores"} <= set(failed)


def prices(service, ref):
    return service.client.get(f"/v1/models/{ref}/neighbors?key=tea-0&k=1&include=price").json()["results"][0]


def test_a_catalog_that_fails_the_gate_changes_nothing_that_is_served(service, shop):
    body, _ = shop
    before = prices(service, "aisles")
    assert before["attributes"] == {"price": 3 + int(before["key"].split("-")[1])}
    cut = body["catalog"] | {"dataset": service.upload("aisles-cut.csv", catalog(shelf=15, price=900))}
    result = service.result("train", model="aisles", **body | {"catalog": cut}, promote={})
    assert result["gate"]["failed"] == ["nothing_lost"]
    assert prices(service, "aisles") == before


def test_a_continuation_keeps_its_algorithm_and_catalog_and_learns_new_items(service, shop):
    today = orders(first_day=30, days=2) + [
        (f"new{n}", sku, START + 31 * DAY) for n in range(30) for sku in ("tea-99", f"tea-{n % 9}", f"tea-{9 + n % 7}")
    ]
    result = nightly(service, "aisles-on", today, continue_from="aisles@1")
    version, parent = version_of(service, "aisles-on"), version_of(service, "aisles")
    assert (version["params"]["algorithm"], version["catalog"]) == ("two-tower", parent["catalog"])
    assert result["size"] == parent["size"] + 1 and result["scores"][0]["held_out"]
    for sku in "tea-99", "garden-26":
        assert {aisle(hit.key) for hit in service.api.model("aisles-on").neighbors(sku, k=5)} == {aisle(sku)}
    again = nightly(service, "aisles-again", orders(days=29), continue_from="aisles@1")
    assert "scores" not in again  # its parent has seen the events that it would be asked about


def test_a_sweep_ranks_by_the_held_out_score(service, shop):
    train = {"model": "aisles-swept", **shop[0], "params": {"solver": "least-squares"}}
    result = service.result("sweep", train=train, grid={"dim": [4, 32]})
    assert result["best"]["settings"] == {"dim": 32}
    assert [score["score_on_all"] for score in result["scores"]] == [result["best"]["objective"]]


def test_an_aligned_version_survives_a_bundle_and_can_be_continued(service, shop):
    number = service.result("train", model="aisles", **shop[0], params={"seed": 2})["version"]
    assert version_of(service, "aisles", number)["alignment"]["cosine"] > 0.8
    bundle = service.client.get(f"/v1/models/aisles@{number}/export?format=bundle").content
    service.result("import", model="aisles-copy", dataset=service.upload("aisles.zip", bundle), format="bundle")
    assert prices(service, "aisles-copy") == prices(service, f"aisles@{number}")
    diff = service.client.get("/v1/models/aisles-copy/diff?from=aisles@1&to=1").json()
    assert diff["vocabulary_overlap"] == 1 and diff["neighbor_overlap"] > 0.5
    assert nightly(service, "aisles-copy", orders(30, days=2), continue_from="aisles-copy", promote={})["live"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"params": {"window": 3}}, "Only two-tower learns from a catalog"),
        ({"params": {"algorithm": "two-tower"}, "shards": 2}, "one machine"),
        ({"params": {"algorithm": "two-tower"}, "reader": {}}, "learns from reader.events"),
        ({"catalog": {"dataset": "aisles-catalog.csv", "key": "price"}}, "Set catalog.key"),
    ],
)
def test_what_cannot_be_trained_names_its_cause(service, shop, change, cause):
    assert cause in service.run_job("train", model="aisles-never", **shop[0] | change)["error"]["message"]

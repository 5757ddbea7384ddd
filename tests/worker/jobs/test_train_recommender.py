"""Two-tower on events, through a real server."""

import pytest

from tests.shops import EVENTS, aisle, as_csv, catalog, orders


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

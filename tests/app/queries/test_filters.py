import json

import numpy as np
import pytest

from tests.vectors import directions, import_vectors, ranked

ROWS = np.arange(19_998)


@pytest.fixture(scope="module")
def catalog(service, items):
    """Each category is four whole clusters: 2% of the keys."""
    rows = [f"c{row % 50},k{row},{row % 30}.5,{'yes' if row % 7 else 'no'}" for row in ROWS]
    dataset = service.upload("queried-catalog.csv", "\n".join(["category,sku,price,in_stock", *rows]))
    reply = items.post("attributes", dataset=dataset, key="sku")
    assert reply["columns"] == {"category": "text", "price": "number", "in_stock": "boolean"}
    return items


@pytest.mark.parametrize(
    ("where", "allowed"),
    [
        ({"category": "c31"}, ROWS % 50 == 31),
        ({"in_stock": True}, ROWS % 7 > 0),
        (
            {"category": {"in": ["c1", "c2"]}, "price": {"gt": 2, "lte": 11.5}, "in_stock": False},
            np.isin(ROWS % 50, [1, 2]) & (ROWS % 30 >= 2) & (ROWS % 30 <= 11) & (ROWS % 7 == 0),
        ),
    ],
)
def test_where_gives_the_best_k_of_those_that_qualify(catalog, where, allowed):
    cosines = np.where(allowed, directions(catalog.matrix[:-2]) @ directions(catalog.matrix[7]), -np.inf)
    assert catalog.keys("neighbors", key="k7", where=json.dumps(where)) == [
        f"k{row}" for row in ranked(cosines, 10, [7])
    ]


def test_a_mistaken_where_says_so(catalog):
    assert catalog.get("neighbors", key="k7", where='{"colour": "red"}')["unknown_attributes"] == ["colour"]
    assert "true or false" in catalog.get("neighbors", 422, key="k7", where='{"in_stock": "true"}')["message"]


def test_among_exclude_and_the_minimums(items, words):
    plain = items.get("neighbors", key="k7")["results"]
    keys = [hit["key"] for hit in plain]
    assert items.keys("neighbors", key="k7", k=8, exclude=keys[:2]) == keys[2:]
    assert items.keys("neighbors", key="k7", among=["k8", "zzqx", "pad", "k7", keys[3]]) == [keys[3], "k8"]
    assert items.keys("neighbors", key="k7", min_score=plain[2]["score"]) == keys[:3]
    assert items.post("neighbors", queries=[{"key": "k7"}], among=[])["data"] == [{"results": []}]
    assert set(words.keys("contexts", key="oak", min_count=300)) == {"tree", "elm"}


def test_attributes_merge_take_effect_at_once_and_outlast_versions(service):
    path = "/v1/models/stocked"

    def patch(changes):
        return service.client.patch(f"{path}/attributes", json=changes).json()["changed"]

    def found(**where):
        reply = service.client.post(f"{path}/neighbors", json={"queries": [{"vector": [1, 0]}], "where": where})
        return [hit["key"] for hit in reply.json()["data"][0]["results"]]

    import_vectors(service, "stocked", ["mug", "cup"], [[1, 0], [1, 1]])
    assert patch({key: {"in_stock": True, "tags": ["new", key]} for key in ("mug", "cup", "jug")}) == 3
    assert found(in_stock=True) == ["mug", "cup"]
    assert patch({"mug": {"in_stock": False}, "cup": {"in_stock": True}}) == 1
    assert (found(in_stock=True), found(tags="new")) == (["cup"], ["mug", "cup"])
    assert patch({"mug": {"tags": None}, "cup": None}) == 2
    assert (found(tags="new"), found(in_stock=False)) == ([], ["mug"])
    stored = service.client.get(f"{path}/attributes", params={"key": ["mug", "cup"]}).json()["results"]
    assert [entry["attributes"] for entry in stored] == [{"in_stock": False}, {}]
    import_vectors(service, "stocked", ["jug", "mug"], [[0, 1], [1, 0]], promote=True)
    assert found(in_stock=True) == ["jug"]

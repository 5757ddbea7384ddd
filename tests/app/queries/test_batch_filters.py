"""`include`, and the filters that each query of a batch has to itself."""

import numpy as np
import pytest

from tests.app.queries.conftest import Model
from tests.vectors import clustered, directions, import_vectors, ranked

ROWS = np.arange(300)
MATRIX = clustered(300, 8, clusters=5)


@pytest.fixture(scope="module")
def shop(service):
    import_vectors(service, "batch-filters", [f"k{row}" for row in ROWS], MATRIX)
    model = Model(service, "batch-filters")
    attributes = {f"k{row}": {"size": row % 3, "title": f"item {row}", "tags": ["a"]} for row in range(299)}
    assert model.client.patch(f"{model.path}/attributes", json=attributes).status_code == 200
    return model


def keys_of(entry):
    return [hit["key"] for hit in entry["results"]]


def test_each_query_has_its_own_filters_as_well_as_the_batchs(shop):
    random = np.random.default_rng(0)
    queries, expected = [], []
    for row in range(40):
        cosines = directions(MATRIX) @ directions(MATRIX[row])
        cosines[(ROWS % 3 == 2) | (ROWS == 299)] = -np.inf
        excluded = random.choice(ranked(cosines, 8), random.integers(4), replace=False).tolist()
        queries.append({"key": f"k{row}", "exclude": [*(f"k{other}" for other in excluded), "absent"]})
        if (size := int(random.integers(4))) < 3:
            queries[-1]["where"] = {"size": size}
            cosines[size != ROWS % 3] = -np.inf
        expected.append([f"k{found}" for found in ranked(cosines, 5, [row, 6, *excluded])])
    reply = shop.post("neighbors", queries=queries, k=5, exclude=["k6"], where={"size": {"lt": 2}})
    assert [keys_of(entry) for entry in reply["data"]] == expected


def test_a_single_call_may_exclude_as_many_keys_as_a_batch(shop):
    excluded = [f"k{row}" for row in range(3, 1500)]
    assert sorted(shop.keys("neighbors", key="k0", exclude=excluded)) == ["k1", "k2"]


def test_a_mistaken_where_fails_only_its_own_query(shop):
    wheres = [{"size": 1}, {"size": True}, {"colour": "red"}]
    good, bad, unknown = shop.post(
        "analogy", queries=[{"a": "k1", "b": "k2", "c": "k3", "where": where} for where in wheres]
    )["data"]
    assert len(good["results"]) == 10
    assert bad["error"]["code"] == "wrong_attribute_type"
    assert unknown == {"results": [], "unknown_attributes": ["colour"]}


def test_include_gives_the_attributes_that_each_result_has(shop):
    reply = shop.get("neighbors", key="k1", among=["k5", "k299"], include=["title", "tags", "colour"])
    found = {hit["key"]: hit["attributes"] for hit in reply["results"]}
    assert found == {"k5": {"title": "item 5", "tags": ["a"]}, "k299": {}}
    assert reply["unknown_attributes"] == ["colour"]
    (entry,) = shop.post("neighbors", queries=[{"key": "k1"}], include=["title"])["data"]
    assert entry["results"] == shop.get("neighbors", key="k1", include="title")["results"]
    many = shop.get("neighbors", key="k299", k=299, include="title")["results"]
    assert [hit["attributes"]["title"] for hit in many] == [f"item {hit['key'][1:]}" for hit in many]
    assert "attributes" not in shop.get("neighbors", key="k1")["results"][0]

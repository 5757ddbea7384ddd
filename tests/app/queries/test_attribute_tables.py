import pytest

from tests.vectors import import_vectors

PATH = "/v1/models/furnished"


@pytest.fixture(scope="module")
def imported(service):
    import_vectors(service, "furnished", ["river", "day", "city", "king"], [[1, 0], [1, 1], [0, 1], [1, 2]])

    def post(name, content):
        reply = service.client.post(f"{PATH}/attributes", json={"dataset": service.upload(name, content)})
        assert reply.status_code == 200, reply.text
        return reply.json()

    return post


def stored(service, key):
    return service.client.get(f"{PATH}/attributes", params={"key": key}).json()["results"][0]["attributes"]


def test_a_json_line_changes_only_the_fields_that_it_has(service, imported):
    service.client.patch(f"{PATH}/attributes", json={"city": {"cat": "a"}, "town": {"price": 1}})
    imported("attrs-partial.jsonl", '{"sku":"city","price":9}\n{"sku":"town","cat":"z"}\n')
    assert (stored(service, "city"), stored(service, "town")) == ({"cat": "a", "price": 9}, {"price": 1, "cat": "z"})


def test_the_reply_names_the_keys_column_and_counts_the_live_keys(imported):
    reply = imported("attrs-pandas-index.csv", ",sku,cost2\n0,river,3\n1,Day,4\n2,moon,5\n")
    assert (reply["read_as"]["key"], reply["rows"], reply["keys_in_live"]) == ("sku", 3, 2)


def test_a_key_on_several_rows_is_counted_with_an_example(service, imported):
    reply = imported("attrs-repeated-key.csv", "sku,tag\nday,c\nriver,a\nriver,b\n")
    assert (reply["rows_repeating_key"], reply["repeated_key"], stored(service, "river")["tag"]) == (1, "river", "b")


def test_another_spelling_hides_no_key(service, imported):
    def found(**where):
        reply = service.client.post(f"{PATH}/neighbors", json={"queries": [{"vector": [1, 2]}], "where": where})
        return [hit["key"] for hit in reply.json()["data"][0]["results"]]

    service.client.patch(f"{PATH}/attributes", json={"king": {"in_stock": True}})
    assert found(in_stock=True) == ["king"]
    service.client.patch(f"{PATH}/attributes", json={"King": {"price": 6}})
    assert found(in_stock=True) == found(price=6) == ["king"]
    assert sorted(found(in_stock={"not": True})) == ["city", "day", "river"]

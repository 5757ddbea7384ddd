from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "data" / "cases"


def test_a_table_is_previewed_and_then_trained_with_its_rows_counted(service):
    name = service.upload("preview.csv", "id;Text\n" + "1;Red Oak, elm\n2;elm; \n" * 20 + ";\n")
    path = f"/v1/datasets/{name}/preview"
    assert service.client.post(path).json()["columns"] == ["id", "Text"]

    reader = {"column": "text", "phrases": True}
    found = service.client.post(path, json={"reader": reader}).json()
    assert found["lines"][0] == ["red", "oak", "elm"]
    assert found["frequent"][0] == {"key": "elm", "count": 40}

    tally = service.result("train", model="previewed", datasets=[name], reader=reader, params={"sample": 0})["tally"]
    assert (tally["rows_read"], tally["rows_empty"], tally["tokens"]) == (41, 1, 60)
    assert service.client.get("/v1/models/previewed/vectors", params={"key": "Red Oak"}).status_code == 200


def test_refusals(service):
    assert service.client.post("/v1/datasets/missing.txt/preview").status_code == 404
    reply = service.client.post(f"/v1/datasets/{service.upload('latin.txt', 'café'.encode('cp1252'))}/preview")
    assert (reply.status_code, reply.json()["error"]["code"]) == (422, "wrong_encoding")


@pytest.mark.parametrize(
    ("name", "reader", "key", "notices"),
    [
        ("ratings.dat", {"events": {"group": 1, "item": 2, "time": 4, "where": {"3": {"not": 1}}}}, "106", 0),
        ("clicks.csv", {"header": False, "events": {"group": 1, "item": 3, "time": 2}}, "106", 0),
        ("views-na.csv", {"events": {"group": "user", "item": "item"}}, "103", 1),
        ("two-baskets.csv", {"events": {"group": "user", "item": "item"}}, "a", 0),
    ],
)
def test_published_logs_train_and_say_how_they_were_read(service, name, reader, key, notices):
    dataset, model = service.upload(f"case-{name}", (CASES / name).read_bytes()), name.partition(".")[0]
    sniffed = service.client.post(f"/v1/datasets/{dataset}/preview", json={"reader": reader}).json()["reader"]
    result = service.result("train", model=model, datasets=[dataset], reader=reader)
    assert result["layouts"][0]["delimiter"] == sniffed["delimiter"]
    assert len(result["notices"]) == notices
    assert service.client.get(f"/v1/models/{model}/neighbors", params={"key": key}).json()["results"]

import json
import pickle

import numpy as np
import pytest

import embedloom
from embedloom import queries
from tests.client.stand_ins import answering, relaying


def nearest(vectors, query, k):
    return [str(row) for row in np.argsort(-(vectors @ query) / np.linalg.norm(vectors, axis=1))[:k]]


def keys_of(hits):
    return [hit.key for hit in hits]


def test_arrays_travel_as_bytes_and_arrive_exactly(service, numbers):
    model, vectors = numbers
    seen = []
    with relaying(service, seen.append) as url, embedloom.Client(url) as client:
        found = client.model(model.ref).vectors(np.array([5, 3]))
        hits = client.model(model.ref).neighbors(vector=vectors[7].astype(">f8"), k=3)
    assert (found.dtype, found.flags.writeable, found.tolist()) == (np.float32, True, vectors[[5, 3]].tolist())
    assert (keys_of(hits), hits.version) == (nearest(vectors, vectors[7], 3), 1)
    assert isinstance(seen[0].json()["data"][0]["vector"], str)
    assert isinstance(json.loads(seen[1].request.content)["queries"][0]["vector"], str)


def test_what_no_url_can_say_is_still_one_call(numbers):
    model, vectors = numbers
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert list(model.neighbors(1, among=[])) == []
    assert keys_of(model.neighbors(1, among="22")) == ["22"]
    assert keys_of(model.neighbors(0, exclude=range(1199))) == ["1199"]
    expected = [key for key in nearest(vectors, units[1] + 0.3 * units[2], 7) if key not in ("1", "2")][:5]
    assert keys_of(model.neighbors(positive=[1, ("2", np.float32(0.3))], k=np.int64(5))) == expected
    with pytest.raises(embedloom.UnknownKey):
        model.neighbors(positive=[("absent", 2)])


def test_a_query_that_fails_fails_no_other(numbers):
    model, vectors = numbers
    batch = model.neighbors_batch(["absent", vectors[4], {"key": 4, "negative": 5}], k=1)
    assert (list(batch.errors), batch.or_none()[0], keys_of(batch[1]), len(list(batch[1:]))) == ([0], None, ["4"], 2)
    with pytest.raises(KeyError, match="absent") as raised:
        list(batch)
    assert pickle.loads(pickle.dumps(raised.value)).json == raised.value.json
    with pytest.raises(embedloom.Invalid):
        model.neighbors_batch("123")


def test_a_missing_vector_raises_unless_it_is_to_be_filled(numbers):
    model, vectors = numbers
    with pytest.raises(embedloom.UnknownKey):
        model.vectors(["1", "absent"])
    assert model.vectors(["absent", "1"], missing="zero").tolist() == [[0] * 8, vectors[1].tolist()]
    assert np.isnan(model.embed(["absent"], missing="nan")).tolist() == [[True] * 8]


def test_a_batch_is_split_to_whatever_the_server_accepts(numbers, monkeypatch):
    model, vectors = numbers
    monkeypatch.setattr(queries, "_PART_SIZE", 30_000)  # past the server's limit
    rows = np.random.default_rng(1).integers(len(vectors), size=20_001)
    assert np.array_equal(model.vectors(rows), vectors[rows])
    with pytest.raises(embedloom.TooLarge):
        model.neighbors_batch([1, 2], k=10**6)


@pytest.mark.filterwarnings("ignore::embedloom.JobWarning")
@pytest.mark.parametrize("read", [lambda model: model.vectors(range(1200))[:, 0], lambda model: model.vocabulary()])
def test_all_parts_come_from_one_version_though_the_alias_moves(service, numbers, monkeypatch, read):
    model, _ = numbers
    other = service.api.import_vectors(model.name, b"oak 1 0\nelm 0 1\n", format="text")
    model.promote("moving")
    monkeypatch.setattr(queries, "_PART_SIZE", 500)

    def move(reply):
        service.client.put(f"/v1/models/{model.name}/aliases/moving", json={"version": other.info().version})

    with relaying(service, move) as url, embedloom.Client(url) as client:
        assert list(read(client.model(f"{model.name}@moving"))) == list(read(model))


def test_a_list_is_read_to_its_last_page_or_its_limit(numbers):
    model, vectors = numbers
    assert [entry.key for entry in model.vocabulary()] == list(map(str, range(len(vectors))))
    some = model.vocabulary(limit=1001)
    assert (len(some), bool(some.next)) == (1001, True)


def test_a_field_that_the_client_does_not_know_is_kept():
    reply = {"model": "m", "version": 1, "results": [{"key": "oak", "score": 0.5, "novel": 1}], "newer": 2}
    with answering(b"HTTP/1.1 200 OK\r\n\r\n" + json.dumps(reply).encode()) as url, embedloom.Client(url) as client:
        hits = client.model("m").neighbors("elm")
    assert (dict(hits), hits[0].novel, hits.newer, hits.json) == ({"oak": 0.5}, 1, 2, reply)


def test_an_empty_cell_is_not_a_word(client):
    model = client.import_vectors("client-cells", b"nan 1 0\nnone 0 1\n", format="text")
    assert model.embed(["nan", np.nan, None], missing="zero").tolist() == [[1, 0], [0, 0], [0, 0]]

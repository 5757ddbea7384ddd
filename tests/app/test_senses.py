import pytest

from tests.ambiguous import ambiguous_lines, topic_of
from tests.calls import QUICK, refusal

CORPUS = "\n".join(ambiguous_lines())


@pytest.fixture(scope="module")
def result(service):
    service.train("meanings", CORPUS, params=QUICK)
    return service.result("senses", model="meanings", promote=True)


def get(service, path, **query):
    return service.client.get(f"/v1/models/{path}", params=query).raise_for_status().json()


def test_senses_are_listed_chosen_and_queried(service, result):
    assert (result["version"], result["live"], result["keys"], result["keys_split"]) == (2, True, 98, 2)
    senses = get(service, "meanings/senses", key="Bank", k=5)["senses"]
    assert [sense["id"] for sense in senses] == [0, 1]
    assert sum(sense["share"] for sense in senses) == pytest.approx(1)
    for topic, sense in enumerate(senses):
        assert topic_of(hit["key"] for hit in sense["neighbors"]) == topic
        assert len(sense["examples"]) == 3
        assert all(
            " bank " in f" {example} " and f"t{topic}w" in example and example in CORPUS
            for example in sense["examples"]
        )

    context = "T1w1, t1w2: bank t1w3."
    chosen = service.client.post("/v1/models/meanings/disambiguate", json={"key": "bank", "context": context}).json()
    assert (chosen["model"], chosen["version"], chosen["sense"]) == ("meanings", 2, 1)
    assert chosen["probabilities"][1] > 0.8
    by_vector = {"queries": [{"vector": chosen["vector"]}], "k": 5, "exclude": ["bank"]}
    for results in (
        service.client.post("/v1/models/meanings/neighbors", json=by_vector).json()["data"][0]["results"],
        get(service, "meanings/neighbors", key="bank", sense=1, k=5)["results"],
        get(service, "meanings/neighbors", key="bank", context=context, k=5)["results"],
    ):
        assert [hit["key"] for hit in results] == [hit["key"] for hit in senses[1]["neighbors"]]
    near, far = (get(service, "meanings/similarity", a="bank", a_sense=sense, b="t1w0")["score"] for sense in (1, 0))
    assert near > far + 0.5


def test_the_plain_keys_are_untouched(service, result):
    before, after = (service.client.get(f"/v1/models/meanings@{n}/export?format=word2vec-binary") for n in (1, 2))
    assert before.raise_for_status().content == after.content
    assert get(service, "meanings@2")["parent"] == "meanings@1"


def test_chosen_keys(service, result):
    chosen = service.result("senses", model="meanings@1", keys=["Crane", "zzqx"], max_senses=2)
    assert (chosen["live"], chosen["keys"], chosen["senses"], chosen["unknown_keys"]) == (False, 1, 2, ["zzqx"])
    ref = f"meanings@{chosen['version']}"
    (sole,) = get(service, f"{ref}/senses", key="bank")["senses"]
    assert sole == {
        "id": 0,
        "share": 1,
        "examples": [],
        "neighbors": get(service, f"{ref}/neighbors", key="bank")["results"],
    }
    assert service.run_job("senses", model="meanings", keys=["zzqx"])["error"]["code"] == "unknown_key"


def test_senses_travel_in_a_bundle_and_can_be_learnt_for_an_import(service, result):
    for form in ("bundle", "npz"):
        dataset = service.upload(
            f"meanings.{form}", service.client.get(f"/v1/models/meanings/export?format={form}").content
        )
        service.result("import", model=f"meanings-{form}", dataset=dataset, format=form)
    original = get(service, "meanings/senses", key="crane")["senses"]
    assert get(service, "meanings-bundle/senses", key="crane")["senses"] == original
    assert service.run_job("senses", model="meanings-npz")["error"]["code"] == "no_corpus"
    service.result("senses", model="meanings-npz", datasets=["meanings.txt"], promote=True)
    assert get(service, "meanings-npz/senses", key="crane")["senses"] == original


def test_refusals(service, result):
    client = service.client
    assert refusal(client.get("/v1/models/meanings@1/senses?key=bank"), 422) == "no_senses"
    assert refusal(client.get("/v1/models/meanings/senses?key=bnak"), 404) == "unknown_key"
    assert refusal(client.get("/v1/models/meanings/neighbors?key=bank&sense=2"), 404) == "unknown_sense"
    assert (
        refusal(client.post("/v1/models/meanings/disambiguate", json={"key": "zzqx", "context": "a"}), 404)
        == "unknown_key"
    )
    assert client.post("/v1/jobs/senses", json={"model": "meanings", "keys": ["bank"], "top": 5}).status_code == 422

    service.train("orphan", CORPUS + " t0w0", params=QUICK)
    client.delete("/v1/datasets/orphan.txt")
    assert refusal(client.post("/v1/jobs/senses", json={"model": "orphan"}), 409) == "corpus_deleted"
